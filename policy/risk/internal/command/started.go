package command

import (
	"strings"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// StartedFrom tells how to make a script of a file that the system runs by itself. For any other it gives nil.
func StartedFrom(path string) func(text string) string {
	switch {
	case harm.Among("/etc/crontab /etc/cron.d/*", path):
		return func(text string) string { return Crontab(text, true) }
	case harm.Among("/var/spool/cron/*", path):
		return func(text string) string { return Crontab(text, false) }
	case harm.Among("/etc/cron.*ly/* /etc/rc.local /etc/rc.d/rc.local /etc/profile.d/*", path):
		return func(text string) string { return text }
	case harm.Among("*/systemd/system/*.service */systemd/system/*.conf", path):
		return unitCommands
	}
	return nil
}

// unitCommands makes a script of what a systemd unit starts, line for line.
func unitCommands(text string) string {
	all := strings.Split(text, "\n")
	continued := false
	for i, line := range all {
		key, start, _ := strings.Cut(strings.TrimSpace(line), "=")
		if all[i] = ""; continued {
			all[i] = line
		} else if strings.HasPrefix(key, "ExecStart") {
			all[i] = strings.TrimLeft(start, " -@+!:")
		}
		continued = strings.HasSuffix(all[i], `\`)
	}
	return strings.Join(all, "\n")
}

// Crontab makes a script of a crontab, line for line. The system's name a user.
func Crontab(text string, namesUser bool) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		words, skip := strings.Fields(line), 5
		if len(words) == 0 || words[0][0] == '#' || strings.Contains(words[0], "=") {
			continue
		}
		if words[0][0] == '@' {
			skip = 1
		}
		if namesUser {
			skip++
		}
		lines[i] = strings.Join(words[min(skip, len(words)):], " ")
	}
	return strings.Join(lines, "\n")
}
