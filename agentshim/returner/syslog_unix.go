//go:build unix

package returner

import (
	"errors"
	"fmt"
	"log/syslog"
	"slices"
	"strings"
)

// The names of levels and facilities, in the order of their numbers.
var (
	levels     = strings.Fields("EMERG ALERT CRIT ERR WARNING NOTICE INFO DEBUG")
	facilities = strings.Fields(`KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP NTP AUDIT CONSOLE CLOCK
		LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7`)
)

func newSyslog(option func(string) any) (writer, error) {
	level, facility := text(option("level"), "LOG_INFO"), text(option("facility"), "LOG_USER")
	l, f := slices.Index(levels, strings.TrimPrefix(level, "LOG_")), slices.Index(facilities, strings.TrimPrefix(facility, "LOG_"))
	if l < 0 || f < 0 {
		return nil, fmt.Errorf("'%s' and '%s' must be a level and a facility, such as LOG_INFO and LOG_USER", level, facility)
	}
	return func(line string) error {
		log, err := syslog.New(syslog.Priority(f<<3|l), text(option("tag"), "salt-minion"))
		if err != nil {
			return err
		}
		_, err = log.Write([]byte(line))
		return errors.Join(err, log.Close())
	}, nil
}
