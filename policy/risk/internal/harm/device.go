package harm

import "strings"

// deviceLines rates the commands and configuration of switches and routers. In
// each glob, _ stands for a space. The first row to match counts.
var deviceLines = [...]struct {
	lines string
	harm  Harm
}{
	{"wr*_er* erase erase_* delete_*startup-config* factory-reset* load_factory-default", Harm{Red, "erases the device's configuration"}},
	{"format_* request_system_zeroize* request_vmhost_zeroize* delete_*/recursive*: delete_*:?", Harm{Red, "wipes the device's storage"}},
	{"crypto_key_zeroize* no_ip_ssh no_ip_ssh_server no_feature_ssh no_management_ssh transport_input_none no_netconf-yang",
		Harm{Red, "takes away the way in to the device"}},
	{"delete delete_system delete_system_services delete_system_services_ssh delete_system_services_netconf delete_system_login",
		Harm{Red, "takes away the way in to the device"}},
	{"reload* reboot* request_system_reboot* request_system_halt* request_system_power-off*", Harm{Yellow, "reboots the device"}},
	{"install_* request_system_software_* boot_system_*", Harm{Yellow, "changes the device's software"}},
	{"no_shut* no_description* no_ip_domain?lookup no_ip_http_* no_ip_redirects no_ip_proxy-arp", Harm{}},
	{"shut shutdown neighbor_*_shutdown set_interfaces_*_disable disable; deactivate_*", Harm{Yellow, "shuts down an interface or a session"}},
	{"no_* delete_* delete: default_interface_* *operation=?delete* *operation=?remove*", Harm{Yellow, "removes configuration or files from the device"}},
	{"aaa_* username_* enable_secret* line_vty* *access-group_* access-class_* set_system_login_* set_firewall_*", Harm{Yellow, "changes who can reach the device"}},
	{"clear_*bgp* clear_*ospf* restart_*", Harm{Yellow, "resets the device's sessions"}},
	{Unknown, Harm{Yellow, "a line for the device cannot be read ahead"}},
}

// OnDevice rates one command or line of configuration.
func OnDevice(line string) Harm {
	line = strings.TrimPrefix(strings.ToLower(strings.Join(strings.Fields(line), "_")), "do_")
	for _, row := range deviceLines {
		if Among(row.lines, line) {
			return row.harm
		}
	}
	return Harm{}
}
