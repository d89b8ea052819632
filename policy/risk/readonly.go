package risk

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

// readers holds globs of the functions that change nothing, but for a node's caches.
const readers = `
	test.ping test.echo test.version* test.arg* test.kwarg test.true test.false test.fib test.collatz test.sleep test.rand_sleep
	test.retcode test.conf_test test.get_opts test.provider* test.outputter test.random_hash test.exception test.not_loaded
	sys.doc sys.list_* sys.*argspec sys.*_doc match.* salt_version.* status.* mine.get mine.valid minion.list
	grains.get grains.item grains.items grains.ls grains.has_value grains.equals grains.filter_by grains.fetch
	pillar.* config.get config.items config.option config.dot_vals defaults.get environ.get environ.item* environ.has_value
	state.show_* state.test state.sls_exists state.id_exists state.running state.list_disabled state.check_request state.get_pauses
	saltutil.find_job saltutil.find_cached_job saltutil.running saltutil.is_running saltutil.list_extmods
	saltutil.refresh_pillar saltutil.pillar_refresh saltutil.refresh_grains
	cp.list_* cp.envs cp.hash_file cp.stat_file cp.is_cached cp.get_file_str cmd.which cmd.which_bin cmd.has_exec cmd.shells
	disk.usage disk.percent disk.inodeusage disk.blkid disk.dump disk.fstype disk.iostat partition.list partition.exists
	lvm.*display raid.list raid.detail zfs.list zfs.get zfs.exists zpool.list zpool.status zpool.get zpool.healthy zpool.exists
	mount.active mount.fstab mount.swaps mount.is_mounted
	file.*_exists file.access file.read file.readdir file.readlink file.stats file.lstat file.statvfs file.get_* file.is_*
	file.check_hash file.contains* file.grep file.search file.seek_read file.diskusage file.list_backups file.?id_to_* file.*_to_?id
	pkg.version pkg.version_cmp pkg.latest_version pkg.available_version pkg.upgrade_available pkg.list_* pkg.info_* pkg.file_list
	pkg.file_dict pkg.owner pkg.get_repo pkg.get_selections pkg.search pkg.show pip.list* pip.freeze pip.version
	service.status service.available service.missing service.enabled service.disabled service.get_* service.show service.masked
	user.info user.getent user.list_* user.primary_group group.info group.getent shadow.info ssh.auth_keys ssh.get_known_host_entries
	cron.list_tab cron.ls cron.raw_cron schedule.list schedule.is_enabled schedule.show_next_fire_time beacons.list*
	network.interface* network.ip_addrs* network.ipaddrs* network.hw_addr network.hwaddr network.subnets* network.*in_subnet
	network.arp network.routes network.default_route network.get_* network.netstat network.active_tcp network.ping
	network.traceroute network.dig network.connect network.calc_net network.convert_cidr network.is_* dig.* dnsutil.A dnsutil.AAAA
	hosts.list_hosts hosts.get_* hosts.has_pair aliases.list_aliases aliases.get_target aliases.has_target ini.get_*
	sysctl.get sysctl.show kmod.is_loaded kmod.mod_list kmod.lsmod kmod.available timezone.get_* timezone.zone_compare
	locale.get_locale locale.list_avail locale.avail alternatives.display alternatives.show_* alternatives.check_* system.get_*
	ps.pgrep ps.top ps.psaux ps.get_* ps.cpu_* ps.disk_* ps.*_memory ps.boot_time ps.proc_info ps.num_cpus
	iptables.get_* iptables.check* iptables.version firewalld.get_* firewalld.list_* reg.read_value reg.list_*
	git.status git.revision git.current_branch git.list_* git.version git.config_get* archive.list postgres.version postgres.*_exists
	hashutil.digest* hashutil.*_digest hashutil.base64_b64* random.*
	docker.ps docker.images docker.info docker.version docker.inspect* docker.list_* docker.logs docker.exists docker.state
	virt.list_* virt.vm_info virt.vm_state virt.node_info virt.full_info virt.get_*
	net.connected net.facts net.environment net.arp net.mac net.lldp net.interfaces net.ipaddrs net.optics net.vlans net.config
	net.ping net.traceroute net.compare_config net.config_changed napalm.alive bgp.config bgp.neighbors ntp.peers ntp.servers
	ntp.stats route.show snmp.config snmp.get snmp.walk users.config textfsm.*`

// previewers holds globs of the functions that honour test=True.
const previewers = `state.apply state.highstate state.sls state.sls_id state.single state.high state.top state.template
	state.template_str net.load_config net.load_template net.replace_pattern net.blockreplace net.patch`

func listed(globs, name string) bool {
	for pattern := range strings.FieldsSeq(globs) {
		if pattern == name || strings.ContainsAny(pattern, "*?") && name != "" && pattern[0] == name[0] && glob.Match(pattern, name) {
			return true
		}
	}
	return false
}

// ReadsOnly reports whether a job only reads or previews. A function that is not
// known to do so changes things.
func ReadsOnly(job Job) bool {
	return !slices.ContainsFunc(job.calls(), func(c call) bool { return !c.reads() && !c.previews() })
}

// call is one function with its arguments.
type call struct {
	function string
	args     []any
	kwargs   *value.Map
}

func (j Job) calls() (calls []call) {
	functions := strings.Split(j.Function, ",")
	for i, function := range functions {
		list := j.Args
		if len(functions) > 1 && i < len(j.Args) {
			list, _ = value.Items(j.Args[i])
		}
		args, kwargs := saltargs.Split(list)
		calls = append(calls, call{strings.TrimSpace(function), args, kwargs})
	}
	return calls
}

func (c call) reads() bool {
	if c.function == "net.cli" {
		return !slices.ContainsFunc(c.args, func(command any) bool { return !isShow(value.Str(command)) })
	}
	return listed(readers, c.function)
}

// previews takes only a true boolean, as a node may read other values either way.
func (c call) previews() bool { return c.kwargs.Get("test") == true && listed(previewers, c.function) }

// isShow reports whether a device's command only displays something.
func isShow(command string) bool {
	words := strings.Fields(strings.ToLower(command))
	writes := func(word string) bool { return listed("redirect tee append save", strings.TrimPrefix(word, "|")) }
	return len(words) > 0 && listed("sh sho show display ping traceroute dir", words[0]) &&
		!strings.ContainsAny(command, "\n\r;>") && !slices.ContainsFunc(words, writes)
}
