package timing

import (
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// moment is a local time of day, on every day, on one day of the week or on one date.
type moment struct {
	date    time.Time // or zero
	weekday int       // or -1
	clock   time.Time
}

var (
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "1/2/2006", "1-2-2006"}
	clockLayouts = []string{"15:04", "15:04:05", "3PM", "3:04PM", "3:04:05PM"}
	glueMeridiem = strings.NewReplacer(" AM", "AM", " PM", "PM", ",", " ")
)

func parseMoment(v any) (moment, error) {
	m := moment{weekday: -1}
	text := strings.ToUpper(value.Str(v))
	if len(text) > len(time.DateOnly) && text[4] == '-' && text[len(time.DateOnly)] == 'T' {
		text = strings.Replace(text, "T", " ", 1)
	}
	words := strings.Fields(glueMeridiem.Replace(text))
	if len(words) > 0 {
		if m.date, _ = parseAny(dateLayouts, words[0]); m.date.IsZero() {
			m.weekday = weekdayOf(words[0])
		}
		if m.weekday >= 0 || !m.date.IsZero() {
			if words = words[1:]; len(words) == 0 {
				return m, nil
			}
		}
	}
	var ok bool
	if m.clock, ok = parseAny(clockLayouts, strings.Join(words, " ")); !ok {
		return m, fmt.Errorf("%s is no time; write one in quotes, such as '17:00', 'Monday 5:00pm' or '2030-01-31 17:00'", value.Repr(v))
	}
	return m, nil
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func weekdayOf(word string) int {
	for day := range 7 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToUpper(time.Weekday(day).String()), word) {
			return day
		}
	}
	return -1
}

// from places m on its date, or else on the first day from now's that fits.
func (m moment) from(now time.Time) time.Time {
	year, month, day := now.Date()
	if !m.date.IsZero() {
		year, month, day = m.date.Date()
	} else if m.weekday >= 0 {
		day += (m.weekday - int(now.Weekday()) + 7) % 7
	}
	return time.Date(year, month, day, m.clock.Hour(), m.clock.Minute(), m.clock.Second(), 0, now.Location())
}

// after is m's first time later than now, or zero.
func (m moment) after(now time.Time) time.Time {
	for _, day := range []time.Time{now, now.AddDate(0, 0, 1)} {
		if t := m.from(day); t.After(now) {
			return t
		}
	}
	return time.Time{}
}

// span is the time between two moments.
type span struct {
	start, end moment
	invert     bool
}

func parseSpan(m *value.Map) (s span, err error) {
	for key := range m.All() {
		if key != "start" && key != "end" && key != "invert" {
			return s, fmt.Errorf("'%v' is not supported; a range has start, end and invert", key)
		}
	}
	if s.start, err = parseMoment(m.Get("start")); err == nil {
		s.end, err = parseMoment(m.Get("end"))
	}
	s.invert = value.Truthy(m.Get("invert"))
	return s, err
}

// holds also serves a span that runs past midnight or the end of the week.
func (s span) holds(now time.Time) bool {
	start, end := s.start.from(now), s.end.from(now)
	begun, ended := !now.Before(start), now.After(end)
	if end.Before(start) && s.end.date.IsZero() {
		return (begun || !ended) != s.invert
	}
	return (begun && !ended) != s.invert
}

var goLayout = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%H", "15", "%I", "3",
	"%M", "04", "%S", "05", "%p", "PM", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday")

// parseOnce reads a date and time in a format of Python's strptime.
func parseOnce(text, format string) (moment, error) {
	t, err := time.Parse(goLayout.Replace(format), text)
	if err != nil {
		return moment{}, fmt.Errorf("'%s' does not have the form %s", text, format)
	}
	return moment{date: t, weekday: -1, clock: t}, nil
}
