package window

import (
	"fmt"
	"time"
	_ "time/tzdata" // a relay may have no zone files, and must agree with the masters

	"github.com/robfig/cron/v3"

	"github.com/brinemesh/brine/internal/cronline"
)

const everyHour = 1<<24 - 1

// Cron is a crontab line in a time zone. A time that daylight saving skips comes
// when the clocks jump, and one that it repeats comes once. A line that names
// every hour goes on through both.
type Cron struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

// ParseCron reads five fields, or a word such as @daily. The zone "" is UTC.
func ParseCron(line, zone string) (*Cron, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return nil, fmt.Errorf("zone %.80q is not a time zone: name one such as Europe/Berlin or UTC", zone)
	}
	parsed, err := cronline.Parse(line)
	if err != nil {
		return nil, fmt.Errorf("%w; write minute, hour, day, month and weekday, as in '0 2 * * sat'", err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("cron '%s' names no time of day: write five fields, as in '0 2 * * sat'", line)
	}
	if spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fmt.Errorf("cron '%s' names a day that never comes", line)
	}
	return &Cron{spec, location}, nil
}

// Next gives the first time of the line that is later than after.
func (c *Cron) Next(after time.Time) time.Time {
	if c.spec.Hour&everyHour == everyHour {
		return c.spec.Next(after.In(c.zone))
	}
	for wall := after.UTC().Add(c.offset(after)); ; {
		if wall = c.spec.Next(wall); wall.IsZero() {
			return wall
		}
		if t := c.firstShowing(wall); t.After(after) {
			return t.In(c.zone)
		}
	}
}

func (c *Cron) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// firstShowing gives the moment when the zone's clocks first reach or pass a
// time, which is written as if in UTC.
func (c *Cron) firstShowing(wall time.Time) time.Time {
	before, after := c.offset(wall.AddDate(0, 0, -1)), c.offset(wall.AddDate(0, 0, 1))
	for _, offset := range []time.Duration{before, after} {
		if t := wall.Add(-offset); c.offset(t) == offset {
			return t
		}
	}
	jump, _ := wall.Add(-before).In(c.zone).ZoneBounds()
	return jump
}
