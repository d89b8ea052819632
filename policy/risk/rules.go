package risk

import (
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// rule rates a call.
type rule func(*analysis, call)

// row gives a rule to states and execution functions, by globs with spaces
// between. Rules name arguments as [call.all] does.
type row struct {
	functions string
	rule      rule
}

func diskRows() []row {
	return []row{
		{"blockdev.formatted blockdev.format disk.format disk.format_ extfs.mkfs xfs.mkfs btrfs.mkfs btrfs.add partition.mkfs", red("formats the disk")},
		{"disk.wipe blockdev.wipe", red("wipes the disk")},
		{"partition.mklabel partition.mkpart partition.mkpartfs partition.rm partition.cp", red("rewrites the partitions of")},
		{"partition.resize disk.hpa lvm.lvresize", yellow("resizes")},
		{"lvm.lv_absent lvm.vg_absent lvm.pv_absent lvm.lvremove lvm.vgremove lvm.pvremove", red("destroys the volume")},
		{"lvm.pv_present lvm.pvcreate", red("formats for LVM the disk")},
		{"lvm.vg_present lvm.vgcreate lvm.vgextend", yellow("takes disks for the volume group")},
		{"raid.present raid.create raid.absent raid.destroy", red("overwrites the members of the array")},
		{"raid.stop", yellow("stops arrays")},
		{"zpool.present zpool.create zpool.absent zpool.destroy zpool.labelclear zpool.add zpool.attach zpool.replace", red("destroys or overwrites the pool")},
		{"zfs.filesystem_absent zfs.volume_absent btrfs.subvolume_delete*", red("destroys the dataset")},
		{"zfs.destroy", each("0 name", destroysDataset)},
		{"zfs.snapshot_absent zfs.rollback", yellow("drops a snapshot, or all that came after it:")},
	}
}

func fileRows() []row {
	return []row{
		{"file.absent file.remove", each("0 name path", harm.Deleting)},
		{"file.directory file.recurse", given("clean", each("name", harm.Deleting))},
		{"archive.extracted", given("clean_parent", each("name", harm.Deleting))},
		{"archive.extracted", given("clean", yellow("deletes what the archive lacks in"))},
		{"git.latest git.detached", given("force_clone", each("target", harm.Deleting))},
		{"file.rmdir", given("1 recurse", each("0 path", harm.Deleting))},
		{"file.symlink", given("force", each("name", harm.Moving))},
		{"rsync.synchronized", given("delete", each("name", harm.Deleting))},
		{"rsync.rsync", given("2 delete", each("1 dst", harm.Deleting))},
		{"file.retention_schedule file.pruned file.truncate", yellow("deletes files in")},
		{"file.tidied", sweeps("matches age size")},
		{"file.find", given("delete", sweeps("name iname regex iregex owner group size mtime grep"))},
		{"file.find", given("exec", runs("exec", "sh"))},
		{"file.rename file.move", each("0 source src", harm.Moving)},
		{"file.symlink", masksService},
		{"file.managed file.append file.prepend file.blockreplace", writes},
		{"file.write file.seek_write file.decode", each("0 name path", harm.Writing)},
		{"file.copy cp.get_file cp.get_url cp.get_template", each("1 name dst dest", harm.Writing)},
		{"file.recurse", writesFolder},
		{"cp.get_file cp.get_url cp.get_template", fetches},
		{"user.absent user.delete", given("1 purge remove", yellow("deletes the files of the user"))},
		{"*_database.absent postgres_schema.absent postgres_cluster.absent *.db_remove postgres.cluster_remove", yellow("drops the database")},
		{"docker_volume.absent docker.remove_volume docker.prune virt.purge virt.undefine* lxc.absent lxc.destroy", yellow("deletes the data of")},
		{"reg.key_absent reg.delete_key_recursive", yellow("deletes from the registry")},
	}
}

func systemRows() []row {
	return []row{
		{"service.dead service.disabled service.masked service.stop service.disable service.mask service.delete", each("0 name", harm.Stopping)},
		{"service.running", leftDisabled},
		{"supervisord.dead supervisord.stop", each("0 name", harm.Stopping)},
		{"process.absent ps.pkill", each("0 name pattern", harm.Killing)},
		{"agent.upgrade", yellow("replaces the agent")},
		{"minion.kill", red("stops the agent")},
		{"saltutil.regen_keys saltutil.revoke_auth", red("cuts the agent off")},
		{"pkg.removed pkg.purged pkg.remove pkg.purge pip.removed pip.uninstall chocolatey.uninstall* snap.remove*", removesPackages},
		{"system.reboot system.halt system.poweroff system.shutdown* system.init", yellow("reboots or halts the node")},
		{"iptables.flush nftables.flush firewall.disable* win_firewall.disable* ufw.disable* pf.disable pf.flush", yellow("turns off or empties the firewall")},
		{"iptables.set_policy nftables.set_policy", each("2 policy", harm.Firewalling)},
		{"selinux.mode selinux.setenforce", each("0 name mode", relaxesSELinux)},
		{"network.managed", leftDown},
		{"ip.down", yellow("takes down the interface")},
		{"wheel.key.delete* wheel.key.reject* key.delete* key.reject*", yellow("cuts off the nodes")},
	}
}

func commandRows() []row {
	return []row{
		{"cmd.run cmd.wait cmd.watch cmd.mod_watch cmd.run_all cmd.run_std* cmd.run_bg cmd.retcode cmd.shell", runs("0 cmd name", "")},
		{"cmd.powershell cmd.powershell_all", runs("0 cmd", "powershell")},
		{"cmd.run_chroot", runs("1 cmd", "")},
		{"cmd.exec_code cmd.exec_code_all", runsCode},
		{"cmd.script cmd.wait_script cmd.script_retcode", runsScript},
		{"cmd.call cmd.wait_call", unreadable("a Python function")},
		{"cron.present", unless("commented", runs("name", "sh"))},
		{"cron.set_job", runs("6 cmd", "sh")},
		{"cron.set_special", runs("2 cmd", "sh")},
		{"cron.file", installsCrontab},
		{"at.present", runs("job name", "sh")},
		{"at.at", runs("1", "sh")},
		{"task.present task.create_task", runsTask},

		{"module.run module.wait module.watch module.mod_watch", runsModules},
		{"salt.function salt.runner salt.wheel", calls("name", "arg", "kwarg")},
		{"schedule.present schedule.add schedule.modify", calls("function", "job_args", "job_kwargs")},
		{"loop.until_no_eval", calls("name", "args", "kwargs")},
		{"loop.until", calls("name", "m_args", "m_kwargs")},
		{"test.cross_test", calls("0 func", "1 args", "")},
		{"publish.publish publish.full_data saltutil.cmd salt.execute", calls("1 fun", "2 arg", "kwarg")},
		{"saltutil.runner saltutil.wheel publish.runner", calls("0 name fun", "1 arg", "kwarg")},
		{"salt.cmd mine.send", callsWithRest(0, "fun name")},
		{"chroot.call sudo.salt_call", callsWithRest(1, "function fun")},
		{"local.* caller.* runner.*", reacts},

		{"state.apply state.sls state.test state.orch state.orchestrate state.request", applies("0 mods")},
		{"state.sls_id", applies("1 mods")},
		{"state.show_sls state.show_low_sls", applies("0 mods")},
		{"state.highstate state.show_highstate state.show_lowstate state.show_states", applies("")},
		{"salt.state", applies("sls")},
		{"state.top", appliesTop},
		{"state.single state.orchestrate_single state.low", appliesOne},
		{"state.high state.orchestrate_high", appliesData},
		{"state.template state.template_str slsutil.renderer", appliesTemplate},

		{"net.cli napalm.*_commands napalm.junos_cli junos.cli", commandsDevice},
		{"net.load_config net.load_template netconfig.managed napalm.*_config junos.install_config junos.load", configuresDevice},
		{"net.restore net.rollback net.patch net.replace_pattern net.blockreplace netconfig.replace_pattern", unless("test", yellow("replaces configuration of the device"))},
		{"junos.zeroize", red("wipes the device")},
		{"junos.shutdown junos.install_os", yellow("reboots the device")},
	}
}

// byModule holds the rows by the module of each function, and under "" those for several.
var (
	byModuleOnce sync.Once
	byModule     map[string][]row
)

// rulesFor returns a function's rules or, if its name is unknown, those of its whole module.
func rulesFor(function string) (rules []rule) {
	byModuleOnce.Do(func() {
		byModule = map[string][]row{}
		for _, r := range slices.Concat(diskRows(), fileRows(), systemRows(), commandRows()) {
			for pattern := range strings.FieldsSeq(r.functions) {
				module, _, _ := strings.Cut(pattern, ".")
				if strings.Contains(module, "*") {
					module = ""
				}
				byModule[module] = append(byModule[module], row{pattern, r.rule})
			}
		}
	})
	module, _, _ := strings.Cut(function, ".")
	for _, r := range slices.Concat(byModule[module], byModule[""]) {
		if harm.Among(r.functions, function) || harm.IsVague(function) && strings.HasPrefix(r.functions, module+".") {
			rules = append(rules, r.rule)
		}
	}
	return rules
}
