package netfuncs

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
)

// maxDelay is how far ahead a commit or a revert may be set.
const maxDelay = 30 * 24 * time.Hour

// when reads a pair such as revert_in and revert_at, whose names begin with name. It gives 0 if neither is set.
func when(name string, in, at any, now time.Time) (sitewire.Time, error) {
	var t time.Time
	switch {
	case value.Truthy(in) && value.Truthy(at):
		return 0, fmt.Errorf("give %s_in or %[1]s_at, not both", name)
	case value.Truthy(in):
		delay, ok := readDelay(value.Str(in))
		if !ok {
			return 0, fmt.Errorf("%s_in must be a number of minutes, or a time such as 90s, 2m or 5h30m, not %.40q", name, value.Str(in))
		}
		t = now.Add(delay)
	case value.Truthy(at):
		var ok bool
		if t, ok = readMoment(at, now); !ok {
			return 0, fmt.Errorf("%s_at must be a time of day such as 13h20, '13:20' or 1am, or a Unix time, not %.40q", name, value.Str(at))
		}
	default:
		return 0, nil
	}
	if delay := t.Sub(now); delay < time.Second || delay > maxDelay {
		return 0, fmt.Errorf("the time of the %s must be from 1 second to %d days ahead", name, maxDelay/(24*time.Hour))
	}
	return sitewire.At(t), nil
}

func readDelay(text string) (time.Duration, bool) {
	text = strings.Replace(text, ":", "h", 1)
	if text != "" && text[len(text)-1] >= '0' && text[len(text)-1] <= '9' {
		text += "m"
	}
	delay, err := time.ParseDuration(text)
	return delay, err == nil
}

// readMoment takes a time of day as its next occurrence in now's zone.
func readMoment(v any, now time.Time) (time.Time, bool) {
	text, isText := v.(string)
	if !isText {
		// A small number may be 1320, or what YAML makes of 13:20.
		seconds, err := strconv.ParseFloat(value.Str(v), 64)
		return time.Unix(int64(seconds), 0), err == nil && seconds > 1e9 && seconds < 1e11
	}
	for _, layout := range []string{"15:04", "1504", "15h04", "3pm", "3:04pm", "3:04 pm"} {
		if clock, err := time.Parse(layout, strings.ToLower(text)); err == nil {
			t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
			if !t.After(now) {
				t = t.AddDate(0, 0, 1)
			}
			return t, true
		}
	}
	return time.Time{}, false
}

func (v visit) when(name string, in, at any) (sitewire.Time, error) {
	now, _ := v.Store.Now()
	return when(name, in, at, now.Std().Local())
}

func showTime(t sitewire.Time) string { return t.Std().Local().Format(time.RFC3339) }
