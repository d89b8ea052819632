package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/relay/spool"
)

const (
	// A node is asked about a job after a tenth of its age, within these bounds.
	checkSoonest = 4 * time.Second
	checkLatest  = 30 * time.Second
	checkTimeout = 20 * time.Second
	// An outspoken node is first asked after this long, unless it has reconnected.
	outspokenSoonest = 2 * time.Minute
	// While a job's results come closer together than lull, silence more likely means
	// a queue than a loss, and asking every node would double the load. So a node is
	// not asked, for up to queueLatest.
	lull        = 2 * time.Second
	queueLatest = time.Minute
	// A job that the node is not running is given up after this long. After a
	// reconnection the wait is longer: a stock minion spends half a minute trying
	// to return a result before it keeps a copy.
	goneAfter          = 4 * time.Second
	goneAfterReconnect = 33 * time.Second
)

// Started notes that a node has begun a job.
func (d *Dispatcher) Started(id, jid string) {
	d.update(func(*step) {
		if t := d.find(id, jid); t != nil && t.left() {
			t.state = sitewire.Running
		}
	})
}

// Return puts a node's result on disk. One for a job that is not open here is
// passed on too, for the masters to judge: it may be late, or a sibling's.
func (d *Dispatcher) Return(ctx context.Context, id string, result endpoint.Result) error {
	if result.JID != "" && !endpoint.ValidJID(result.JID) {
		return fmt.Errorf("%w: %.40q is not a job id", endpoint.ErrRefused, result.JID)
	}
	if size := len(result.Return) + len(result.Args); size > sitewire.MaxBody {
		result.Retcode, result.Args = max(result.Retcode, 1), nil
		result.Return, _ = value.Pack(fmt.Sprintf("The result was dropped: it has %d bytes, and the limit is %d.", size, sitewire.MaxBody))
	}
	report := sitewire.ReportOf(id, result)
	var err error
	receipt := d.update(func(s *step) {
		t, class := d.find(id, result.JID), spool.Work
		if t != nil && !t.left() {
			err = fmt.Errorf("%w: %s has not been sent job %s", endpoint.ErrRefused, id, result.JID)
			return
		} else if t != nil {
			class, report.Run = spool.Results, t.Run
		}
		if err = d.spool.Admit(class); err != nil {
			return
		}
		report.Time = s.now
		s.change.Report(report)
		if t != nil {
			t.returned = time.Now()
			s.drop(t)
			s.advance(t.node)
		}
	})
	if err != nil {
		return err
	}
	return receipt.Wait(ctx)
}

// inQueue reports whether a target's result is probably waiting behind others,
// since the job has had one within that long.
func (t *target) inQueue(within time.Duration) bool {
	return time.Since(t.sentAt) < queueLatest && time.Since(t.returned) < within
}

// check is one round of asking a node about the jobs that it was sent.
type check struct {
	node    *node
	link    endpoint.Node
	since   time.Time // when the node attached
	targets []*target
}

// dueCheck begins a check if it is time for one.
func (s *step) dueCheck(n *node) *check {
	if n.checking {
		return nil
	}
	at := s.roster.Find(n.id)
	if at.Node == nil {
		return nil
	}
	_, outspoken := at.Node.(endpoint.Outspoken)
	c, due := &check{node: n, link: at.Node, since: at.Since}, false
	for _, t := range n.targets {
		age := time.Since(t.sentAt)
		if !t.left() || age < checkSoonest || !at.Since.After(t.sentAt) && (t.inQueue(lull) || outspoken && age < outspokenSoonest) {
			continue
		}
		c.targets = append(c.targets, t)
		wait := min(max(age/10, checkSoonest), checkLatest)
		if t.state == sitewire.Sent || !t.missing.IsZero() {
			wait = checkSoonest
		}
		due = due || at.Since.After(n.checked) || time.Since(n.checked) >= wait
	}
	if !due {
		return nil
	}
	n.checking, n.checked = true, time.Now()
	return c
}

func (c *check) run(ctx context.Context, d *Dispatcher) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	defer d.update(func(*step) { c.node.checking = false })
	running, err := c.link.Running(ctx)
	if err != nil {
		d.log.Debug("a node did not say what it runs", "node", c.node.id, "error", err)
		return
	}
	var absent []*target
	d.update(func(*step) {
		for _, t := range c.targets {
			if t.left() && slices.Contains(running, t.Job.JID) {
				t.state, t.missing = sitewire.Running, time.Time{}
			} else if t.left() {
				absent = append(absent, t)
			}
		}
	})
	for _, t := range absent {
		if err := c.settle(ctx, d, t); err != nil {
			d.log.Debug("a lost result could not be fetched", "node", c.node.id, "jid", t.Job.JID, "error", err)
		}
	}
}

// settle looks for the result of a job that the node is not running.
func (c *check) settle(ctx context.Context, d *Dispatcher, t *target) error {
	result, err := c.link.Recover(ctx, t.Job.JID)
	if err != nil {
		return err
	}
	if result != nil {
		result.JID = t.Job.JID
		return d.Return(ctx, c.node.id, *result)
	}
	d.update(func(s *step) {
		patience := goneAfter
		if c.since.After(t.sentAt) {
			patience = goneAfterReconnect
		}
		switch {
		case !t.left():
		case t.missing.Before(c.since):
			t.missing = c.node.checked
		case c.node.checked.Sub(t.missing) >= patience:
			s.end(t, sitewire.Unknown, "the node is not running the job, and has no result for it")
			s.advance(t.node)
		}
	})
	return nil
}
