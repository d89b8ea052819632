// Package syslogs writes lines to a syslog, as Salt's returner of that name does.
package syslogs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The names of levels and facilities, in the order of their numbers.
const (
	levels     = "EMERG ALERT CRIT ERR WARNING NOTICE INFO DEBUG"
	facilities = `KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP NTP AUDIT CONSOLE CLOCK
		LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7`
)

// Log is a syslog, and how to mark what is written there.
type Log struct {
	network, address, tag string
	priority              int
}

// New opens nothing. The address is udp://HOST:PORT, tcp://HOST:PORT, or "" for this machine's log.
func New(address, level, facility, tag string) (Log, error) {
	l := slices.Index(strings.Fields(levels), strings.TrimPrefix(level, "LOG_"))
	f := slices.Index(strings.Fields(facilities), strings.TrimPrefix(facility, "LOG_"))
	if l < 0 || f < 0 {
		return Log{}, fmt.Errorf("'%s' and '%s' must be a level and a facility, such as LOG_INFO and LOG_USER", level, facility)
	}
	network, place, _ := strings.Cut(address, "://")
	if address != "" && (network != "udp" && network != "tcp" || !strings.Contains(place, ":")) {
		return Log{}, fmt.Errorf("'%s' must be a syslog's address, such as udp://logs.example.com:514", address)
	}
	return Log{network, place, tag, f<<3 | l}, nil
}

// Write sends each line as one message.
func (l Log) Write(lines ...string) error {
	w, err := l.dial()
	if err != nil {
		return err
	}
	for _, line := range lines {
		if _, err = w.Write([]byte(line)); err != nil {
			break
		}
	}
	return errors.Join(err, w.Close())
}
