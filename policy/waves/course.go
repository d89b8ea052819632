package waves

import (
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// The stages of a course. Only a patch has those between the first and the last.
const (
	StageRun    = "run"
	StageAsk    = "check-reboot"
	StageReboot = "reboot"
	StageReturn = "await-return"
	StageVerify = "verify"
	StageHealth = "health"
)

// A stage that polls does so this often at most, and about ten times in all.
const (
	leastPoll = time.Second
	mostPoll  = 10 * time.Second
)

// Call is a function with Salt's list of arguments.
type Call struct {
	Fun  string       `cbor:"1,keyasint"`
	Args value.Packed `cbor:"2,keyasint,omitempty"`
}

// Course is what each node of a rollout goes through.
type Course struct {
	Main         Call
	Patch        *Patch
	Health       *Call
	HealthWithin time.Duration
}

// Place is how far a node has come. The zero Place is its course's end.
type Place struct {
	Stage string `cbor:"1,keyasint,omitempty"`
	// Since is when the stage began, and Due when its job is to be sent again.
	Since    time.Time `cbor:"2,keyasint,omitzero"`
	Due      time.Time `cbor:"3,keyasint,omitzero"`
	Rebooted time.Time `cbor:"4,keyasint,omitzero"` // when that was decided
}

// Outcome is what came of a stage's job.
type Outcome struct {
	// Missing says why there is no result, and Unsent that the job surely did not run.
	Missing string
	Unsent  bool
	Retcode int
	Value   any
}

// fault says why the job did not succeed, or "" if it did.
func (o Outcome) fault() string {
	if text, isText := o.Value.(string); o.Retcode != 0 && isText && text != "" {
		return fmt.Sprintf("retcode %d: %.200s", o.Retcode, text)
	} else if o.Retcode != 0 {
		return fmt.Sprintf("retcode %d", o.Retcode)
	}
	return o.Missing
}

// Calls lists each call that nodes of some OS families may be sent, Main first.
func (c Course) Calls(families []string) []Call {
	calls := []Call{c.Main}
	if c.Patch != nil {
		calls = append(calls, c.Patch.calls(families)...)
	}
	if c.Health != nil {
		calls = append(calls, *c.Health)
	}
	return calls
}

// Call gives the job of a stage, for a node of an OS family.
func (c Course) Call(stage, family string) Call {
	switch stage {
	case StageRun:
		return c.Main
	case StageHealth:
		return *c.Health
	}
	return patchCall(stage, family)
}

// After gives a node's next place or, if it has failed where it is, the reason.
func (c Course) After(at Place, family string, o Outcome, now time.Time) (next Place, failure string) {
	switch {
	case at.Stage == StageHealth:
		fault := o.fault()
		if fault == "" && o.Value == false {
			fault = "it gave False"
		}
		if fault == "" {
			return Place{}, ""
		}
		return at.again(now, c.HealthWithin, "the health check did not pass", fault)
	case c.Patch != nil:
		next, failure = c.Patch.after(at, family, o, now)
	default:
		failure = o.fault()
	}
	if next.Stage == "" && failure == "" && c.Health != nil {
		next = at.enter(StageHealth, now)
	}
	return next, failure
}

func (p Place) enter(stage string, now time.Time) Place {
	return Place{Stage: stage, Since: now, Rebooted: p.Rebooted}
}

// again repeats a stage, unless its time is up.
func (p Place) again(now time.Time, within time.Duration, what, why string) (Place, string) {
	if now.Sub(p.Since) >= within {
		return Place{}, fmt.Sprintf("%s within %v: %s", what, within, why)
	}
	p.Due = now.Add(min(max(within/10, leastPoll), mostPoll))
	return p, ""
}
