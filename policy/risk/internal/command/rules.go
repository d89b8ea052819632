package command

import "github.com/brinemesh/brine/policy/risk/internal/harm"

func diskRules() []rule {
	return []rule{
		{"mke2fs mkfs.ext?", "", "-n", formats(harm.Yellow)},
		{"mkfs mkfs.[!e]* mkfs.exfat mkdosfs mkntfs mkexfatfs mkreiserfs newfs newfs_*", "", "", formats(harm.Yellow)},
		{"fallocate truncate", "", "", allocates},
		{"mkswap", "", "", formats(harm.None)},
		{"wipefs", "-a --all -o --offset*", "-n --no-act", red("wipes a disk's signatures")},
		{"blkdiscard nwipe", "", "", red("wipes a disk")},
		{"shred wipe srm scrub", "", "", eachPath(harm.Wiping)},
		{"dd dcfldd dc3dd", "", "", dd},
		{"cp mv install", "", "", lastPath(harm.Writing)},
		{"qemu-img", "convert", "", lastPath(harm.Writing)},
		{"bmaptool", "copy", "", lastPath(harm.Writing)},
		{"openssl", "", "", option("-out", harm.Writing)},
		{"tar", "-c --create c cf c?f c??f", "", option("-f -c*f c*f --file", harm.Writing)},
		{"partclone.*", "", "", option("-o -O --output --overwrite", harm.Writing)},
		{"make-bcache", "", "", red("formats a disk")},
		{"drbdadm", "create-md wipe-md", "", red("overwrites a disk")},
		{"systemd-repart", "--empty=force --factory-reset=yes --dry-run=no", "", red("rewrites a disk's partitions")},
		{"coreos-installer", "install", "", red("overwrites a disk")},
		{"megacli megacli64", "-cfgclr -cfglddel -ldinit -pdclear", "", red("destroys an array")},
		{"storcli storcli64 perccli perccli64 ssacli hpssacli", "del delete erase", "", red("destroys an array")},
		{"ddrescue", "-f --force", "", red("overwrites a disk")},
		{"badblocks", "-w", "", red("overwrites a disk")},
		{"hdparm", "--security-erase* --trim-sector-ranges* --sanitize-*erase --write-sector", "", red("erases a disk")},
		{"nvme", "format sanitize delete-ns write-zeroes", "", red("erases a disk")},
		{"sg_format sg_sanitize", "", "", red("erases a disk")},
		{"parted", "mklabel mktable mkpart mkpartfs mkfs rm mklabel?* mkpart?* rm??", "", red("rewrites a disk's partitions")},
		{"parted", "resizepart resize", "", yellow("resizes a partition")},
		{"sgdisk", "-Z -z -o -d -n -R -l -g --zap* --clear --delete* --new* --largest-new* --replicate* --load-backup*", "-P --pretend", red("rewrites a disk's partitions")},
		{"fdisk gdisk cfdisk cgdisk", "", "-l -s -x -v --list*", partitions},
		{"sfdisk", "", "-l -d -J -s -g -F -V -n -v --list* --dump --json --show* --verify --no-act", red("rewrites a disk's partitions")},
		{"gpart", "destroy delete create", "", red("rewrites a disk's partitions")},
		{"diskutil", "erase* zerodisk randomdisk secureerase partitiondisk reformat deletevolume deletecontainer", "", red("erases a disk")},
		{"lvremove vgremove pvremove", "", "-t --test", red("destroys a volume")},
		{"pvcreate", "", "-t --test", red("formats a disk for LVM")},
		{"vgcreate vgextend", "", "-t --test", yellow("takes disks for a volume group")},
		{"lvreduce", "", "-t --test", red("cuts off the end of a volume")},
		{"lvresize", "-?*g -?*m -?*t --size=-*", "-t --test", yellow("resizes a volume")},
		{"lvm", "", "", wraps("", 0)},
		{"zpool", "destroy create labelclear add attach replace", "-n", red("destroys or overwrites a pool")},
		{"zfs", "destroy", "-n *@*", red("destroys a dataset")},
		{"zfs", "destroy rollback + *@*", "-n", yellow("drops a snapshot, or all that came after it")},
		{"btrfs", "subvolume subvol sub + delete del", "", red("destroys a subvolume")},
		{"btrfs", "device dev replace + add start", "", red("formats a disk")},
		{"mdadm", "--zero-superblock --create -C --build", "", red("overwrites the members of an array")},
		{"mdadm", "--stop -S --fail --remove", "", yellow("stops or degrades an array")},
		{"cryptsetup", "luksformat lukserase erase lukskillslot luksremovekey reencrypt", "", red("formats an encrypted disk, or destroys its keys")},
		{"dmsetup", "remove remove_all wipe_table", "", yellow("removes a mapped device")},
		{"ceph-volume ceph-disk", "zap", "", red("wipes a disk")},
	}
}

func fileRules() []rule {
	return []rule{
		{"rm", "", "", remove},
		{"unlink", "", "", eachPath(deletesOne)},
		{"truncate", "0 -s0 --size=0", "", lastPath(harm.Wiping)},
		{"mv", "", "", moves},
		{"rsync", "--delete* --del", "-n --dry-run", lastPath(harm.Deleting)},
		{"rsync", "--remove-source-files", "-n --dry-run", yellow("deletes files")},
		{"tmpwatch tmpreaper", "", "", yellow("deletes files")},
		{"git", "clean + -f --force", "-n", yellow("deletes files")},
		{"chmod chown chgrp", "-R --recursive", "", lastPath(takesOver)},
		{"ln", "/dev/null", "", lastPath(masks)},
		{"userdel deluser", "-r --remove*", "", yellow("deletes a user's files")},
		{"crontab", "-r", "", yellow("deletes a crontab")},
		{"dropdb", "", "", yellow("drops a database")},
		{"mysqladmin", "drop", "", yellow("drops a database")},
		{"psql mysql mariadb sqlite3", "*drop?database* *drop?table* *drop?schema* truncate?*", "", yellow("drops a database or a table")},
		{"redis-cli", "flushall flushdb", "", yellow("empties a database")},
		{"docker podman", "volume system + rm prune", "", yellow("deletes containers' data")},
		{"kubectl helm", "delete uninstall drain", "--dry-run*", yellow("takes workloads away")},
		{"virsh", "undefine vol-delete vol-wipe", "", yellow("deletes a virtual machine or its disk")},
	}
}

func softwareRules() []rule {
	return []rule{
		{"systemctl", "stop disable mask kill", "--user --dry-run *hup", eachAfter("stop disable mask kill", harm.Stopping)},
		{"service invoke-rc.d rc-service update-rc.d chkconfig", "stop force-stop onestop disable remove off --del", "", firstOperand(harm.Stopping)},
		{"rc-update rcctl svcadm initctl launchctl sv supervisorctl snap", "del delete stop disable unload bootout remove down", "", each(harm.Stopping)},
		{"start-stop-daemon", "-K --stop", "-t --test *hup", each(harm.Stopping)},
		{"sysrc", "", "", each(disablesInRC)},
		{"stop", "", "", each(harm.Stopping)},
		{"*", "stop", "", initScript},
		{"pkill killall", "", "-0 -hup -sighup -1 -usr? hup", each(harm.Killing)},
		{"kill", "", "-0 -hup -sighup -l -usr? hup", kill},
		{"apt apt-get aptitude", removals, "-s --simulate --dry-run --just-print", eachAfter(removals, harm.Removing)},
		{"yum dnf microdnf tdnf zypper apk pkg snap brew port opkg choco winget pip pip2* pip3* pipx", removals,
			"--simulate --dry-run --assumeno", eachAfter(removals, harm.Removing)},
		{"apt apt-get", "install + *-", "", each(removesByMinus)},
		{"dpkg", "-r -P --remove --purge", "--dry-run --no-act", each(harm.Removing)},
		{"rpm", "-e --erase", "--test", each(harm.Removing)},
		{"pacman", "-R --remove", "", each(harm.Removing)},
		{"emerge", "-C --unmerge --depclean", "", each(harm.Removing)},
		{"pkg_delete removepkg", "", "", each(harm.Removing)},
		{"salt-key", "-d -D --delete*", "", yellow("deletes the keys of nodes")},
	}
}

const removals = "remove purge erase autoremove autopurge uninstall rm del delete"

func systemRules() []rule {
	return []rule{
		{"reboot halt poweroff", "", "", yellow(reboots)},
		{"shutdown", "", "-c -k /a", yellow(reboots)},
		{"init telinit", "0 1 6 s", "", yellow(reboots)},
		{"kexec", "-e --exec", "", yellow(reboots)},
		{"systemctl", "reboot soft-reboot poweroff halt kexec rescue emergency isolate suspend hibernate", "", yellow(reboots)},
		{"killall5", "", "", red("ends every process, the agent too")},
		{"ufw", "disable reset", "--dry-run", yellow(opensFirewall)},
		{"ufw", "default + allow", "outgoing", yellow(opensFirewall)},
		{"iptables ip6tables iptables-* ip6tables-* ebtables", "-F --flush", "", yellow(opensFirewall)},
		{"iptables ip6tables iptables-* ip6tables-*", "-P --policy", "", lastOperand(harm.Firewalling)},
		{"nft", "flush flush?* delete", "", yellow(opensFirewall)},
		{"pfctl", "-d -F", "", yellow(opensFirewall)},
		{"firewall-cmd", "--panic-on --set-default-zone=trusted", "", yellow("opens or closes the whole firewall")},
		{"setenforce", "0 permissive", "", yellow("turns SELinux off")},
		{"ifdown", "", "", yellow(cutsNetwork)},
		{"ifconfig ip", "down flush", "neigh cache", yellow(cutsNetwork)},
		{"nmcli", "down off disconnect", "modify mod add", yellow(cutsNetwork)},
		{"ip", "route r + del delete + default", "", yellow(cutsNetwork)},
		{"vtysh", "", "", eachLine(harm.OnDevice)},
	}
}

// Reasons that several rules give.
const (
	reboots       = "reboots or halts the node"
	opensFirewall = "turns off or empties the firewall"
	cutsNetwork   = "takes the network down"
)

func windowsRules() []rule {
	return []rule{
		{"format-volume new-volume clear-disk initialize-disk remove-partition remove-virtualdisk remove-storagepool reset-physicaldisk", "", "", red("formats or wipes a disk")},
		{"format", "?: ?:? /q /fs:*", "", red("formats a drive")},
		{"diskpart", "", "", diskpart},
		{"cipher", "/w*", "", yellow("wipes a drive's free space")},
		{"vssadmin wbadmin", "delete", "", yellow("deletes backups")},
		{"remove-item ri del erase rd", "", "", remove},
		{"rmdir", "/s -recurse", "", remove},
		{"clear-content", "", "", eachPath(deletesOne)},
		{"clear-recyclebin", "", "", yellow("deletes files")},
		{"robocopy", "/mir /purge", "", yellow("deletes files")},
		{"stop-service spsv suspend-service remove-service .stop .stopservice", "", "", each(harm.Stopping)},
		{"set-service", "disabled stopped", "", each(harm.Stopping)},
		{"sc net net1 nssm ssm", "stop delete remove disabled start=disabled", "", each(harm.Stopping)},
		{"stop-process spps taskkill .kill", "", "", each(harm.Killing)},
		{"uninstall-package .uninstall", "", "", each(removesProduct)},
		{"msiexec", "/x /uninstall", "", each(removesProduct)},
		{"wmic", "uninstall stopservice terminate delete", "", each(removesProduct)},
		{"invoke-cimmethod invoke-wmimethod", "uninstall stopservice terminate delete", "", func(c *invocation) { c.add(removesProduct(c.stdin)) }},
		{"uninst", "", "", func(c *invocation) { c.add(removesProduct(c.words[0])) }},
		{"restart-computer stop-computer", "", "", yellow(reboots)},
		{"netsh", "advfirewall firewall + off disable mode=disable reset", "", yellow(opensFirewall)},
		{"set-netfirewallprofile", "false 0 -enabled:false", "", yellow(opensFirewall)},
		{"set-mppreference", "-disable* + true 1", "", yellow("turns a defence off")},
		{"disable-netadapter disable-psremoting", "", "", yellow(cutsNetwork)},
		{"reg", "add + start + 4", "", eachAfter("add", func(key string) harm.Harm { return harm.Stopping(BaseName(key)) })},
		{"reg", "delete", "", yellow("deletes from the registry")},
	}
}
