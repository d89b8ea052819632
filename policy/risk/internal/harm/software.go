package harm

import (
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
)

// vital is software that a node should not lose, by the names of its services,
// processes and packages.
var vital = [...]struct {
	level              Level
	what               string
	services, packages string
}{
	{Red, "the agent", "salt-minion salt_minion saltminion venv-salt-minion brine-agent com.saltstack.salt.minion",
		"salt-minion saltminion saltstack.saltminion salt-minion-py3 venv-salt-minion salt salt-common salt3 py311-salt py39-salt python3-salt brine-agent"},
	{Yellow, "the control plane", "salt-master salt-syndic salt-api salt-proxy brine brine-master brine-relay", "salt-master salt-syndic brine"},
	{Yellow, "remote access", "ssh sshd openssh opensshd openssh-server dropbear winrm termservice com.openssh.sshd", "ssh openssh openssh-server dropbear sudo"},
	{Yellow, "the firewall", "ufw firewalld iptables ip6tables nftables netfilter-persistent shorewall pf ipfw mpssvc susefirewall2",
		"ufw firewalld iptables iptables-services iptables-persistent netfilter-persistent nftables shorewall"},
	{Yellow, "a defence", "apparmor auditd fail2ban windefend", "apparmor auditd audit fail2ban selinux-policy"},
	{Yellow, "the network", "network networking networkmanager network-manager systemd-networkd", "networkmanager network-manager ifupdown netplan.io"},
	{Yellow, "the system", "", "systemd libc6 glibc bash coreutils python3 kernel grub2 grub-pc"},
}

// names reports whether a name, which may be a glob, covers one of a list.
func names(pattern, list string) bool {
	for name := range strings.FieldsSeq(list) {
		if glob.Match(pattern, name) {
			return true
		}
	}
	return false
}

func serviceName(service string) string {
	name := strings.ToLower(path.Base(strings.TrimSpace(service)))
	for _, suffix := range []string{".service", ".socket", ".exe", ".plist", ".pid"} {
		name = strings.TrimSuffix(name, suffix)
	}
	name, _, _ = strings.Cut(name, "@")
	return strings.ReplaceAll(name, " ", "-")
}

// Stopping rates stopping, disabling or masking a service.
func Stopping(service string) Harm {
	for _, v := range vital {
		if names(serviceName(service), v.services) {
			return Of(v.level, "stops or disables "+v.what+":", service)
		}
	}
	if IsVague(service) {
		return Unreadable("the name of a service to stop")
	}
	return Harm{}
}

// Killing rates ending the processes whose names match a pattern.
func Killing(pattern string) Harm {
	name := strings.NewReplacer(".*", "*", "[", "", "]", "", "^", "", "$", "").Replace(serviceName(pattern))
	if Among("salt salt- minion brine salt-minio salt?minion salt-minion-*", name) {
		name = "salt-minion"
	}
	if h := Stopping(name); h.Level > None && !IsVague(name) {
		return h
	} else if IsVague(name) {
		return Unreadable("the process to end")
	}
	return Harm{}
}

// Removing rates removing a package, whose name may have a version or an architecture.
func Removing(pkg string) Harm {
	name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(pkg)), " ", "-")
	for i := 1; i < len(name); i++ {
		if strings.IndexByte("=:<>/", name[i]) >= 0 || name[i-1] == '-' && '0' <= name[i] && name[i] <= '9' {
			name = strings.TrimSuffix(name[:i], "-")
		}
	}
	name = strings.NewReplacer(".x86_64", "", ".aarch64", "", ".noarch", "", ".*", "*", "^", "", "$", "", "%", "*").Replace(name)
	for _, v := range vital {
		if names(name, v.packages) {
			return Of(v.level, "removes "+v.what+":", pkg)
		}
	}
	if IsVague(pkg) {
		return Unreadable("the name of a package to remove")
	}
	return Harm{}
}
