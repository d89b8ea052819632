package harm

import (
	"path"
	"strings"
)

// Paths as [Clean] gives them.
const (
	systemFolders = "/bin /boot /dev /etc /home /lib /lib64 /sbin /usr /usr/bin /usr/lib /var /var/lib ?:/windows ?:/windows/system32 ?:/users"
	agentFiles    = `/etc/salt /etc/salt/pki /etc/salt/pki/minion /etc/salt/pki/minion/minion.pem /opt/saltstack /opt/saltstack/salt
		/*bin/salt-minion /*bin/brine-agent /*lib/systemd/system/salt-minion.service /*/systemd/system/brine-agent.service
		?:/salt ?:/program?files/salt?project ?:/program?files/salt?project/salt ?:/programdata/salt?project ?:/programdata/salt?project/salt`
	// notDisks are the devices and folders in /dev that hold no lasting data.
	notDisks = `null zero full *random std* fd/* tty* pts/* ptmx console kmsg log shm shm/* mqueue/* hugepages/* tcp/* udp/*
		watchdog* net/* input/* snd/* dri/* bus/* serial/* rtc* kvm fuse cpu* lp* usb/* gpio* i2c* fb* video*`
)

// HasDrive reports whether a path starts with a Windows drive.
func HasDrive(p string) bool {
	return len(p) >= 2 && p[1] == ':' && 'a' <= p[0]|0x20 && p[0]|0x20 <= 'z' && (len(p) == 2 || p[2] == '/' || p[2] == '\\')
}

// Clean gives each path one spelling. Those of Windows get slashes and small letters.
func Clean(p string) string {
	p = strings.TrimPrefix(strings.TrimSpace(p), `\\?\`)
	if HasDrive(p) {
		p = strings.ToLower(strings.ReplaceAll(p, `\`, "/"))
		return p[:2] + path.Clean("/"+p[2:])
	}
	return path.Clean(strings.ReplaceAll(p, `\`, "/"))
}

// IsDisk reports whether a path is a block device.
func IsDisk(p string) bool {
	name, inDev := strings.CutPrefix(Clean(p), "/dev/")
	return inDev && !Among(notDisks, name) || Among(`\\.\physicaldrive* \\.\?:`, strings.ToLower(p))
}

// Deleting rates deleting a path, or all that is in it.
func Deleting(p string) Harm {
	const maxPath = 4096
	whole := Clean(p[:min(len(p), maxPath)])
	for base := path.Base(whole); base == "*" || base == "*.*" || base == "**"; base = path.Base(whole) {
		whole = Clean(strings.TrimSuffix(whole, base))
	}
	switch {
	case whole == "/" || len(whole) == 3 && HasDrive(whole):
		return Of(Red, "deletes the whole drive", p)
	case Among(systemFolders, whole) || coversOne(whole, systemFolders):
		return Of(Red, "deletes the system's folder", p)
	case Among(agentFiles, whole):
		return Of(Red, "removes the agent's", p)
	}
	return Of(Yellow, "deletes", p)
}

// coversOne reports whether a shell's glob matches one of some paths.
func coversOne(pattern, paths string) bool {
	for p := range strings.FieldsSeq(paths) {
		if matches, _ := path.Match(pattern, p); matches { // a bad pattern matches nothing
			return true
		}
	}
	return false
}

// Moving rates taking a path away from its place.
func Moving(p string) Harm {
	if Deleting(p).Level == Red {
		return Of(Red, "moves away", p)
	}
	return Harm{}
}

// Writing rates writing to a path.
func Writing(p string) Harm {
	switch {
	case IsDisk(p):
		return Of(Red, "overwrites the disk", p)
	case Among("/proc/sysrq-trigger /sys/block/*/device/delete", Clean(p)):
		return Of(Yellow, "can halt the node or drop a disk through", p)
	}
	return Harm{}
}

// Wiping rates overwriting a file or a disk in order to destroy its data.
func Wiping(p string) Harm {
	if IsDisk(p) {
		return Of(Red, "wipes the disk", p)
	}
	return Deleting(p)
}

// Firewalling rates setting a chain's policy.
func Firewalling(policy string) Harm {
	return Of(Yellow, "sets the firewall's policy to", policy)
}
