package remote

import (
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// Outcome is the last word on one target of a job: its result, or why it has none.
type Outcome struct {
	client.Target
	JID string
}

// Code is the target's retcode, or 1 if it gave none that fits an exit status.
func (o Outcome) Code() int {
	if !o.State.Returned() || o.Retcode < 0 || o.Retcode > 255 {
		return 1
	}
	return o.Retcode
}

// Disconnected reports whether the result is missing because the node is out of reach.
func (o Outcome) Disconnected() bool {
	return !o.State.Returned() && (o.Away || o.State == client.Unreachable)
}

// Value returns the result and the outputter that suits it. For a target
// without one, it is a line that starts as Salt's does and says what is known.
func (o Outcome) Value() (data any, out string) {
	if !o.State.Returned() {
		return o.absence(time.Now()), "no_return"
	}
	data, err := value.Packed(o.PackedReturn).Unpack()
	if err != nil {
		return "The minion's return cannot be read: " + err.Error(), "no_return"
	}
	return data, o.Out
}

func (o Outcome) absence(now time.Time) string {
	label, seen := "No response", ""
	if o.Disconnected() {
		label, seen = "Not connected", " Last seen: "+LastSeen(o.LastSeen, now)+"."
	}
	if !o.Away && o.Reason != "" { // the node is there, so its absence explains nothing
		seen = " Cause: " + o.Reason + "."
	}
	lookup := " Look it up later with: salt-run jobs.lookup_jid " + o.JID
	var fate string
	switch o.State {
	case client.Unreachable:
		fate, lookup = "The job was never sent.", ""
	case client.Expired:
		fate, lookup = "The job expired and was never sent.", ""
	case client.Cancelled:
		if seen = ""; o.Reason != "" {
			seen = " Cause: " + o.Reason + "."
		}
		return "Minion did not return. [Cancelled] The job was cancelled before it was sent." + seen
	case client.Queued:
		fate = "The job is queued and has not been sent yet."
	case client.Running:
		fate = "The job started, and its outcome is unknown."
	default:
		fate = "The job may have run; its outcome is unknown."
	}
	return fmt.Sprintf("Minion did not return. [%s] %s%s%s", label, fate, seen, lookup)
}

// Moment gives a past time and its age, or "never".
func Moment(t, now time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return fmt.Sprintf("%s (%s ago)", t.Local().Format(time.DateTime+" MST"), Age(now.Sub(t)))
}

// LastSeen is Moment for a node. A new leader, or a node's new site, knows nothing of its past.
func LastSeen(t, now time.Time) string {
	if t.IsZero() {
		return "not known"
	}
	return Moment(t, now)
}

// Age gives a duration in its largest fitting unit, as in "3m".
func Age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", max(d/time.Second, 0))
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}
