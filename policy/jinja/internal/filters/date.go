package filters

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// dateOf reads the subject as a time: None for now, seconds since 1970, a date,
// or words such as "tomorrow" and "-2 weeks".
func dateOf(c py.Call) time.Time {
	now := func() time.Time {
		if c.Host.Now == nil {
			panic(py.Errorf("%s needs a clock, and there is none to read here", c.Name()))
		}
		return c.Host.Now()
	}
	if c.Args[0] == nil {
		return now()
	}
	defer c.Spend(time.Now())
	s, _ := py.Text(c.Args[0])
	if t, ok := calendarDate(strings.TrimSpace(s)); ok {
		return t
	}
	if seconds, ok := py.ToFloat(strings.TrimPrefix(c.String(0), "@")); ok && math.Abs(seconds) < lastSecond {
		zone := time.UTC
		if c.Host.Now != nil {
			zone = now().Location()
		}
		return time.UnixMicro(int64(math.RoundToEven(seconds * 1e6))).In(zone)
	}
	if t, ok := relativeDate(strings.Fields(strings.ToLower(s)), now); ok {
		return t
	}
	panic(py.Errorf("%s cannot read %s as a date; write it like 2030-12-25 10:00:00", c.Name(), py.Brief(c.Args[0])))
}

const lastSecond = 253402300800 // the year 10000

func calendarDate(s string) (time.Time, bool) {
	for _, day := range [...]string{"2006-1-2", "2006/1/2", "1/2/2006", "20060102", "2.1.2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		for _, clock := range [...]string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", "T15:04:05Z07:00", " 15:04:05Z07:00"} {
			if t, err := time.Parse(day+clock, strings.ReplaceAll(s, ",", "")); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}

// relativeDate counts from now in UTC, as the library that Salt uses does.
func relativeDate(words []string, now func() time.Time) (time.Time, bool) {
	if len(words) == 1 {
		if words[0] == "now" {
			return now().UTC().Truncate(time.Second), true
		} else if i := slices.Index([]string{"yesterday", "today", "tomorrow"}, words[0]); i >= 0 {
			return now().UTC().Truncate(24*time.Hour).AddDate(0, 0, i-1), true
		}
	}
	ago := len(words) == 3 && words[2] == "ago"
	if len(words) != 2 && !ago {
		return time.Time{}, false
	}
	count, err := strconv.ParseInt(cmp.Or(map[string]string{"next": "1", "last": "-1"}[words[0]], words[0]), 10, 24)
	unit := slices.Index([]string{"year", "month", "week", "day", "hour", "minute", "second"}, strings.TrimSuffix(words[1], "s"))
	if err != nil || unit < 0 {
		return time.Time{}, false
	}
	var by [7]int
	if by[unit] = int(count); ago {
		by[unit] = -by[unit]
	}
	t := now().UTC()
	return time.Date(t.Year()+by[0], t.Month()+time.Month(by[1]), t.Day()+7*by[2]+by[3], t.Hour()+by[4], t.Minute()+by[5], t.Second()+by[6], 0, time.UTC), true
}
