package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/master/client"
)

// target is one node's part in a job, from both sides.
type target struct {
	Outcome
	job    Job
	record Record
	node   string
	run    *Run // nil if the node was never handed it
}

func (t target) String() string {
	return fmt.Sprintf("%s (%s) on %s is %s %q", t.job.Name, t.record.JID, t.node, t.State, t.Reason)
}

func (c *checker) jobs() {
	runs := map[[2]string]*Run{}
	for _, run := range c.Runs {
		key := [2]string{run.Job, run.Node}
		if first := runs[key]; first != nil {
			c.fail(AtMostOnce, "%s was handed to %s at %v, and again at %v", run.Job, run.Node, first.Began, run.Began)
		}
		runs[key] = &run
		if job := c.job(run.Job); !slices.Contains(job.Nodes, run.Node) {
			c.fail(SitesApart, "%s was handed %s, which is for %v", run.Node, run.Job, job.Nodes)
		} else if len(job.Records) == 0 {
			c.fail(NothingLost, "%s ran %s, of which the masters have no record", run.Node, run.Job)
		}
	}
	for _, job := range c.Jobs {
		switch held := len(job.Records); {
		case held == 0 && job.Answer == Accepted:
			c.fail(NothingLost, "%s was accepted, and the masters have no record of it", job.Name)
		case held > 1 || held == 1 && job.Answer == Refused:
			c.fail(AtMostOnce, "%s was asked for once and %s, and the masters have it %d times", job.Name, job.Answer, held)
		case held == 1:
			for _, node := range job.Nodes {
				record := job.Records[0]
				c.target(target{record.Targets[node], job, record, node, runs[[2]string{job.Name, node}]})
			}
		}
	}
}

func (c *checker) job(name string) Job {
	if i := slices.IndexFunc(c.Jobs, func(job Job) bool { return job.Name == name }); i >= 0 {
		return c.Jobs[i]
	}
	return Job{}
}

func (c *checker) target(t target) {
	if seen := t.job.Glimpse[t.node]; final(seen.State) && seen != t.Outcome {
		c.fail(NothingLost, "%v, but was once read as %s", t, seen.State)
	}
	if t.run != nil {
		c.permitted(t)
	}
	from, known := t.job.released()
	if expiry := from + t.job.lifetime(); t.run != nil && t.run.Began > expiry+c.StartDelay && known && !c.mastersMisled(t.run.Began) {
		c.fail(NothingExpired, "%v: it expired at %v, and began at %v", t, expiry, t.run.Began)
	}
	switch {
	case t.State == "":
		c.fail(NothingLost, "%s has no record for %s", t.job.Name, t.node)
	case t.State.Open() || t.job.Last && !t.State.Returned():
		c.fail(Healing, "%v after all was mended", t)
	case t.State.Returned():
		if t.run == nil || t.run.Return != t.Return {
			c.fail(NothingLost, "%v, with a result that the node did not give: %.80q", t, t.Return)
		}
	case t.State == client.Unknown:
		c.unknown(t)
	case t.run != nil:
		c.fail(AtMostOnce, "%v, but it was handed over at %v", t, t.run.Began)
	default:
		c.withheld(t)
	}
}

// final reports whether a target in that state may never change.
func final(s client.State) bool { return s != "" && !s.Open() && s != client.Unknown }

// unknown accepts that state only where nothing better could be known.
func (c *checker) unknown(t target) {
	switch {
	case c.spoolLost(t.node):
	case t.run == nil && !c.struck(t.node, t.job.Asked, restarts...):
		c.fail(NothingLost, "%v: it was never handed over, and no crash explains that", t)
	case t.run != nil && t.run.Acknowledged:
		c.fail(NothingLost, "%v, though its result was acknowledged", t)
	case t.run != nil && t.run.Kept:
		c.fail(NothingLost, "%v, though the node has its result", t)
	}
}

// withheld accepts that a job never reached a node only for a reason.
func (c *checker) withheld(t target) {
	_, released := t.job.released()
	switch {
	case t.State == client.Expired && t.job.Red && !released:
	case t.State == client.Cancelled && t.job.Change && t.job.Queue == 0 && slices.Contains(c.Window.Nodes, t.node):
	case t.State == client.Cancelled && !t.job.Withdrawn:
		c.fail(NothingLost, "%v, which nobody asked for", t)
	case t.State == client.Unreachable && t.job.Queue > 0 && !c.struck(t.node, 0, FullDisk, Flood):
		c.fail(NothingLost, "%v, though it was queued and the relay had room", t)
	case t.State == client.Expired && t.job.Asked+t.job.lifetime() > c.End && !c.struck(t.node, 0, ClockStep) && !c.mastersMisled(c.End):
		c.fail(NothingLost, "%v, though it had %v", t, t.job.lifetime())
	}
}

// queues checks that each node began its queued jobs in order, each after the one before had ended.
// A red job joins the queue only when it is approved.
func (c *checker) queues() {
	jid := func(run Run) string { return c.job(run.Job).Records[0].JID }
	queued := slices.DeleteFunc(slices.Clone(c.Runs), func(run Run) bool {
		job := c.job(run.Job)
		return job.Queue == 0 || job.Red || len(job.Records) == 0 || c.spoolLost(run.Node)
	})
	slices.SortStableFunc(queued, func(a, b Run) int { return cmp.Compare(jid(a), jid(b)) })
	before := map[string]Run{}
	for _, run := range queued {
		if last, ok := before[run.Node]; ok && last.Job != run.Job && run.Began < last.Ended {
			c.fail(QueueOrder, "%s began %s at %v, but %s was before it and ended at %v", run.Node, run.Job, run.Began, last.Job, last.Ended)
		}
		before[run.Node] = run
	}
}
