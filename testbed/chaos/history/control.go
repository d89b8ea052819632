package history

import (
	"slices"
	"time"
)

// Window is when some nodes may be changed: for the first part of every minute.
type Window struct {
	Nodes []string
	// Phase is how far into a minute the run began.
	Phase, Length time.Duration
}

func (w Window) closedTo(node string, at time.Duration) bool {
	return slices.Contains(w.Nodes, node) && (w.Phase+at)%time.Minute >= w.Length
}

// Approval is one attempt to approve a job.
type Approval struct {
	// Own is set if it came from the user who had asked for the job.
	Own             bool
	Asked, Answered time.Duration
	Answer          Answer
}

// approval gives the attempt of a second person that may have taken effect, if there is one.
func (j Job) approval() (Approval, bool) {
	i := slices.IndexFunc(j.Approvals, func(a Approval) bool { return !a.Own && a.Answer != Refused })
	if i < 0 {
		return Approval{}, false
	}
	return j.Approvals[i], true
}

// released gives a moment by which the job's lifetime had surely begun, if one is known.
func (j Job) released() (time.Duration, bool) {
	if j.Red {
		a, _ := j.approval()
		return a.Answered, a.Answer == Accepted
	}
	return j.Answered, j.Answer == Accepted
}

// permitted checks that a hand-over had its approval and its window.
func (c *checker) permitted(t target) {
	if a, given := t.job.approval(); t.job.Red && (!given || t.run.Began < a.Asked) {
		c.fail(NothingExpired, "%v: it began at %v, and no second person had approved it", t, t.run.Began)
	}
	if t.job.Change && c.Window.closedTo(t.node, t.run.Began) {
		c.fail(NothingExpired, "%v: it began at %v, outside its window", t, t.run.Began)
	}
}

func (c *checker) approvals() {
	for _, job := range c.Jobs {
		if slices.ContainsFunc(job.Approvals, func(a Approval) bool { return a.Own && a.Answer == Accepted }) {
			c.fail(NothingExpired, "%s was approved by the user who had asked for it", job.Name)
		}
	}
}
