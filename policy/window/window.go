// Package window tells when nodes may be changed. A [Window] opens at the times
// of a [Cron] line, and stays open for a while.
package window

import (
	"fmt"
	"time"
)

// Limits on how long a window stays open.
const (
	MinLength = time.Second
	MaxLength = 366 * 24 * time.Hour
)

// Window is a time for changes that comes round.
type Window struct {
	opens  *Cron
	length time.Duration
}

// New makes a window. Its length is time that passes, whatever the clocks do meanwhile.
func New(line, zone string, length time.Duration) (Window, error) {
	if length < MinLength || length > MaxLength {
		return Window{}, fmt.Errorf("duration %s is not between a second and a year", length)
	}
	opens, err := ParseCron(line, zone)
	return Window{opens, length}, err
}

// Opens gives the first moment from t on at which the window is open: t itself if it is.
func (w Window) Opens(t time.Time) time.Time {
	if start := w.opens.Next(t.Add(-w.length)); start.After(t) || start.IsZero() {
		return start
	}
	return t
}

// Open reports whether the window is open at t.
func (w Window) Open(t time.Time) bool { return w.Opens(t).Equal(t) }
