//go:build linux

package chaos

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
)

const (
	// callTimeout is how long an operator waits for an answer.
	callTimeout = 20 * time.Second
	// settleTimeout allows for every node to work off its queue.
	settleTimeout = 4 * time.Minute
)

// The published trees. A node that has the grain "breaking" gets no pillar.
const (
	probeFile  = "probe.sls"
	probeText  = "version: %d\nowner: {{ pillar.owner }}\n"
	pillarText = "{%% if grains.get('breaking') %%}{{ no.such.thing }}{%% endif %%}\nversion: %d\nowner: {{ grains.id }}\n"
)

var jobName = regexp.MustCompile(`job\d{3}`)

func (r *run) publish(master string, version int) error {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := w.AddFS(fstest.MapFS{
		"states/" + probeFile: {Data: fmt.Appendf(nil, probeText, version), Mode: 0o644},
		"pillar/top.sls":      {Data: []byte("base: {'*': [data]}\n"), Mode: 0o644},
		"pillar/data.sls":     {Data: fmt.Appendf(nil, pillarText, version), Mode: 0o644},
	})
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	_, err = r.fleet.client(master).Publish(ctx, client.PublishRequest{}, &archive)
	return err
}

// work submits a job, and later reads or cancels it.
func (r *run) work(master string, j job) {
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout+j.revisit)
	defer cancel()
	c := r.fleet.client(master)
	noted := history.Job{Name: j.name, Nodes: j.nodes, Queue: j.queue, Asked: r.now(), Answer: history.Accepted, Last: j.name == lastJob, Change: j.change, Red: j.red}
	defer r.note(func(h *history.History) { h.Jobs = append(h.Jobs, noted) })
	accepted, err := c.SubmitJob(ctx, client.JobRequest{
		Selector: client.Selector{Target: strings.Join(j.nodes, ","), TargetType: "list"}, Call: r.fleet.call(j), QueueSeconds: j.queue.Seconds(),
	})
	if noted.Answered = r.now(); err != nil {
		if noted.Answer = history.Uncertain; client.HasCode(err, client.CodeUnavailable) || j.change && client.HasCode(err, client.CodeHeld) {
			noted.Answer = history.Refused
		}
		if noted.Last || errors.As(err, new(*client.Error)) && noted.Answer != history.Refused && !client.HasCode(err, client.CodeUncertain) {
			r.trouble("%s was answered with %v", j.name, err)
		}
		return
	}
	r.jids.Store(j.name, accepted.JID)
	time.Sleep(j.revisit)
	revisit := c.Job
	if noted.Withdrawn = j.withdraw; j.withdraw {
		revisit = c.CancelJob
	}
	if seen, err := revisit(ctx, accepted.JID); err == nil {
		noted.Glimpse = outcomes(seen)
	}
}

func outcomes(j client.Job) map[string]history.Outcome {
	all := map[string]history.Outcome{}
	for id, t := range j.Targets {
		all[id] = history.Outcome{State: t.State, Reason: t.Reason, Return: text(t.PackedReturn)}
	}
	return all
}

// text unpacks a result.
func text(packed value.Packed) string {
	if len(packed) == 0 {
		return ""
	}
	v, err := packed.Unpack()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(v)
}

// lastJob goes to every node once all has settled.
const lastJob = "job999"

func (r *run) settle() error {
	if err := r.await(r.quiet); err != nil {
		return err
	}
	r.work(r.anyMaster(0), job{name: lastJob, nodes: r.nodesOf(""), size: largeResult})
	return r.await(r.quiet)
}

// await waits until the cluster's status shows nothing to complain of.
func (r *run) await(complain func(*client.Client, client.Status) error) (err error) {
	for deadline := time.Now().Add(settleTimeout); time.Now().Before(deadline); {
		time.Sleep(time.Second)
		r.tend()
		c := r.fleet.client(r.anyMaster(0))
		var status client.Status
		if status, err = c.Status(r.Context()); err == nil {
			if err = complain(c, status); err == nil {
				return nil
			}
		}
	}
	return err
}

func (r *run) holdsRevision(_ *client.Client, status client.Status) error {
	holders := 0
	for _, site := range status.Sites {
		for _, relay := range site.Relays {
			if relay.Up && relay.Revision == status.Revision && relay.Backlog == 0 && relay.Problem == "" && site.NodesUp == len(r.nodesOf(site.Name)) {
				holders++
			}
		}
	}
	if holders < len(r.relays) || slices.ContainsFunc(status.Masters, func(m client.Master) bool { return !m.Up }) {
		return fmt.Errorf("the status is %+v", status)
	}
	return nil
}

func (r *run) quiet(c *client.Client, status client.Status) error {
	if err := r.holdsRevision(c, status); err != nil {
		return err
	}
	for _, state := range []client.State{client.AwaitingApproval, client.Running} {
		if open, err := c.Jobs(r.Context(), client.JobQuery{State: state}); err != nil || len(open) > 0 {
			return cmp.Or(err, fmt.Errorf("%d jobs are %s", len(open), state))
		}
	}
	return r.seriesEnded(c)
}

// readRecords adds the masters' side to the history.
func (r *run) readRecords(c *client.Client, _ client.Status) error {
	h := &r.history
	for i := range h.Jobs {
		h.Jobs[i].Records = nil // of an attempt that a change of leader cut short
	}
	list, err := c.Jobs(r.Context(), client.JobQuery{Limit: 1000})
	if err == nil {
		err = r.readParts(c, list)
	}
	if err != nil {
		return err
	}
	for _, summary := range list {
		name := string(jobName.Find(summary.PackedArgs))
		if i := slices.IndexFunc(h.Jobs, func(j history.Job) bool { return j.Name == name }); i >= 0 {
			whole, err := c.Job(r.Context(), summary.JID)
			if err != nil {
				return err
			}
			h.Jobs[i].Records = append(h.Jobs[i].Records, history.Record{JID: whole.JID, Targets: outcomes(whole)})
		}
	}
	recorded := map[string]int{}
	for event, err := range c.Events(r.Context(), 0, false) {
		if err != nil {
			return err
		}
		recorded[event.Tag]++
	}
	for i, e := range h.Events {
		h.Events[i].Recorded = recorded[e.Tag]
	}
	h.End = r.now()
	return nil
}
