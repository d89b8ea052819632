package effect

import "sync"

// reads gives patterns for a module's functions that change nothing but the node's own caches.
func reads(module string) string { return readTable()[module] }

var readTable = sync.OnceValue(func() map[string]string {
	const packages = "version version_cmp latest_version available_version list_* info* show owner file_list file_dict " +
		"get_repo get_selections upgrade_available search services_need_restart"
	return map[string]string{
		"acl":          "getfacl version",
		"aliases":      "get_target has_target list_aliases",
		"alternatives": "check_* display show_*",
		"beacons":      "list list_available",
		"bgp":          "config neighbors",
		"chocolatey":   "list list_* version",
		"cmd":          "has_exec which which_bin shells",
		"config":       "get items option",
		"cp":           "envs hash_file is_cached list_* stat_file",
		"cron":         "get_entry list_tab ls raw_cron",
		"debconf":      "get_selections show",
		"dig":          "A AAAA CNAME MX NS PTR SPF TXT check_ip",
		"disk":         "blkid dump fstype inodeusage iostat percent usage",
		"dnsutil":      "A AAAA MX NS SPF check_ip parse_hosts",
		"docker":       "exists images info inspect inspect_* list_* logs networks pid port ps state top version volumes",
		"environ":      "get has_value item items",
		"file": "access basename check_hash contains contains_* directory_exists dirname diskusage file_exists get_devmm get_gid get_group " +
			"get_hash get_mode get_sum get_uid get_user gid_to_group grep group_to_gid is_* join list_backups lstat normpath open_files " +
			"path_exists_glob read readdir readlink seek_read stats statvfs uid_to_user user_to_uid",
		"firewalld": "default_zone get_* list_* version",
		"git":       "current_branch describe list_branches list_tags revision status version",
		"grains":    "equals fetch filter_by get has_value item items ls",
		"group":     "getent info",
		"hosts":     "get_alias get_ip has_pair list_hosts",
		"ini":       "get_*",
		"ip":        "get_*",
		"iptables":  "get_policy get_rules get_saved_* version",
		"key":       "finger finger_master",
		"kmod":      "available check_available is_loaded lsmod mod_list",
		"locale":    "avail get_locale list_avail",
		"lvm":       "fullversion lvdisplay pvdisplay version vgdisplay",
		"match":     "*",
		"mine":      "get get_docker update valid",
		"mount":     "active fstab is_mounted swaps",
		"napalm":    "alive",
		"net":       "arp compare_config config config_changed connected environment facts interfaces ipaddrs lldp mac optics ping traceroute",
		"network": "active_tcp arp calc_net convert_cidr default_route dig fqdns get_* hw_addr hwaddr in_subnet interface interface_ip interfaces " +
			"ip_addrs* ip_in_subnet ip_networks* ipaddrs* is_* netstat ping routes subnets* traceroute",
		"ntp":          "peers servers stats",
		"partition":    "exists get_* list",
		"pillar":       "data fetch file_exists filter_by get item items keys ls obfuscate raw",
		"pip":          "freeze list list_* version",
		"pkg":          packages,
		"ps":           "boot_time cpu_* disk_* get_* lsof netstat network_io_counters num_cpus pgrep proc_info psaux ss status *_memory top",
		"reg":          "key_exists list_* read_value value_exists",
		"restartcheck": "restartcheck",
		"route":        "show",
		"saltutil":     "find_cached_job find_job is_running list_extmods pillar_refresh refresh_grains refresh_matchers refresh_pillar running",
		"schedule":     "is_enabled job_status list show_next_fire_time",
		"selinux":      "getconfig getenforce getsebool list_*",
		"service":      "available disabled enabled execs get_* masked missing show status",
		"shadow":       "default_hash gen_password",
		"snmp":         "config",
		"ssh":          "auth_keys check_key get_known_host_entries",
		"state":        "check_request list_disabled running",
		"status":       "all_status *info *stats diskusage loadavg netdev nproc pid procs time uptime version w",
		"sys":          "argspec doc list_* *_argspec *_doc state_schema",
		"sysctl":       "default_config get show",
		"system":       "get_* has_settable_hwclock",
		"test":         "?*",
		"timezone":     "get_* zone_compare",
		"user":         "getent info list_* primary_group",
		"users":        "config",
		"virt":         "freecpu freemem full_info get_* is_* list_* node_info vm_*",
		"win_wua":      "available get get_* installed",
	}
})

// previews gives patterns for the functions that always preview.
func previews(module string) string {
	if module == "state" {
		return "show_* test sls_exists id_exists graph graph_highstate"
	}
	return ""
}

// testable gives the functions that preview when they are given test=True.
func testable(module string) string {
	switch module {
	case "state":
		return "apply sls highstate sls_id single high top"
	case "net":
		return "load_config load_template"
	}
	return ""
}
