// Package zoned makes the plan of a schedule resource. It is apart from package
// timing so that the agent need not carry the database of time zones.
package zoned

import (
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/policy/timing"
	"github.com/brinemesh/brine/policy/window"
)

// Plan makes a plan of an interval or of a line of cron. The slots of an interval
// are its multiples, so that all who run it agree on them.
func Plan(every, cron, zone, splay string) (p timing.Plan, err error) {
	switch {
	case (every == "") == (cron == ""):
		return p, errors.New("give either every, such as 30m, or cron, such as '0 2 * * *'")
	case every != "" && zone != "":
		return p, errors.New("zone has no meaning for an interval; remove it, or use cron")
	case every != "":
		p.Aligned = true
		if p.Every, err = length("every", every); err == nil && p.Every < time.Second {
			err = fmt.Errorf("every must be at least 1s, not %s", every)
		}
	default:
		p.Cron, err = window.ParseCron(cron, zone)
	}
	if err != nil {
		return p, err
	}
	if p.MaxSplay, err = length("splay", splay); err == nil && p.Aligned && p.MaxSplay > p.Every {
		err = fmt.Errorf("the splay, %s, is longer than the interval, %s", splay, every)
	}
	return p, err
}

func length(field, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := duration.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", field, err)
	}
	return d, nil
}
