package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/risk"
)

// Limits on a list of jobs.
const (
	DefaultPage = 50
	MaxPage     = 1000
)

// rowsAtOnce is how many rows are read under the state's lock.
const rowsAtOnce = 512

func noSuchJob(jid string) error {
	if !endpoint.ValidJID(jid) {
		return apierr.Invalid("%.40q is not a job id: those have 20 digits, and `brine job list` shows them", jid)
	}
	return apierr.NotFound("there is no job %s: it may be past retention; `brine job list` shows the newest", jid)
}

// summary is a job without its arguments and targets.
func summary(h header, r request) client.Job {
	job := client.Job{
		JID: h.JID, Selector: r.selector(), Call: client.Call{Function: h.Fun},
		User: r.User, Origin: r.Origin, Revision: h.Revision, Created: h.Created.Std(), Expires: h.Expires.Std(), Queued: h.Queue, OnMasters: h.Call,
		State: h.state(), Cancelling: h.Cancelled && h.Counts[sitewire.Queued] > 0, Counts: map[client.State]int{},
		Findings: Hazards(r.Rating), Override: r.Override, Approval: r.Permit,
	}
	if r.Rating.Level > risk.None {
		job.Risk = r.Rating.Level.String()
	}
	if h.Approval != "" {
		job.Approval = h.JID
	}
	if len(r.Options) > 0 {
		job.Options = pyjson.Strict(r.Options)
	}
	for state, n := range h.Counts {
		job.Counts[client.State(state)] = n
	}
	return job
}

func (h header) state() client.State {
	if h.Approval == client.AwaitingApproval || h.Approval == client.Rejected {
		return h.Approval
	}
	worst := client.Succeeded
	for state := range h.Counts {
		switch {
		case state.Open():
			return client.Running
		case state == sitewire.Cancelled && worst == client.Succeeded:
			worst = client.Cancelled
		case state != sitewire.Cancelled && state != sitewire.Succeeded:
			worst = client.Failed
		}
	}
	return worst
}

// Summary gives a job with its arguments, and without its targets.
func (s *Store) Summary(ctx context.Context, jid string) (job client.Job, err error) {
	var r request
	kept := false
	s.config.Group.View(func(tx *consensus.Tx) {
		var h header
		h, kept = headers.Get(tx, jid)
		r, _ = requests.Get(tx, jid)
		job = summary(h, r)
	})
	if !kept {
		return job, noSuchJob(jid)
	}
	job.PackedArgs, err = s.fetch(ctx, r.Args)
	return job, err
}

// Job gives a job with all its targets and their results.
func (s *Store) Job(ctx context.Context, jid string) (client.Job, error) {
	job, err := s.Summary(ctx, jid)
	if err != nil {
		return job, err
	}
	// The targets are read after the header, so count them afresh.
	now := header{Approval: job.State, Counts: map[sitewire.State]int{}}
	job.Targets, job.Counts = map[string]client.Target{}, map[client.State]int{}
	for page := s.page(jid, ""); len(page) > 0; page = s.page(jid, page[len(page)-1].id) {
		for _, row := range page {
			if job.Targets[row.id], err = s.present(ctx, row); err != nil {
				return job, err
			}
			now.Counts[row.shown()]++
			job.Counts[client.State(row.shown())]++
		}
	}
	job.State = now.state()
	return job, nil
}

type row struct {
	id string
	target
}

// page gives some of a job's targets, from the first after an id.
func (s *Store) page(jid, after string) (page []row) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for key, t := range targets.Scan(tx, jid, jid+after+"\x00") {
			if page = append(page, row{key[jidLength:], t}); len(page) == rowsAtOnce {
				break
			}
		}
	})
	return page
}

// present gives a target as clients see it.
func (s *Store) present(ctx context.Context, r row) (t client.Target, err error) {
	t = client.Target{
		ID: r.id, Site: r.Site, State: client.State(r.shown()), Updated: r.Updated.Std(), Reason: r.Reason,
		Retcode: r.Retcode, Success: r.Success, Out: r.Out,
	}
	if !r.State.Returned() {
		if at := s.config.Fleet.Presence.Find(r.id); !at.Up() && r.Owner != onMasters {
			t.Away, t.LastSeen = true, at.LastSeen.Std()
		}
		return t, nil
	}
	if t.PackedReturn, err = s.fetch(ctx, r.Return); err != nil && ctx.Err() == nil {
		// One result that is damaged must not hide the others.
		t.PackedReturn, err = value.Pack(fmt.Sprintf("The result cannot be read: %v", err))
	}
	return t, err
}

// Jobs lists jobs, newest first. Arguments of over 32 KiB, compressed, are left out.
func (s *Store) Jobs(ctx context.Context, q client.JobQuery) ([]client.Job, error) {
	if err := checkQuery(&q); err != nil {
		return nil, err
	}
	list := []client.Job{}
	for more := true; more && len(list) < q.Limit && ctx.Err() == nil; {
		s.config.Group.View(func(tx *consensus.Tx) {
			read := 0
			for jid, h := range headers.ScanBack(tx, "", q.Before) {
				if (q.Calls || !h.Call) && (q.Function == "" || glob.Match(q.Function, h.Fun)) && (q.State == "" || q.State == h.state()) {
					r, _ := requests.Get(tx, jid)
					job := summary(h, r)
					job.PackedArgs, _ = r.Args.Body.Value() // those in a blob stay out
					list = append(list, job)
				}
				if q.Before, read = jid, read+1; read == rowsAtOnce || len(list) == q.Limit {
					return
				}
			}
			more = false
		})
	}
	return list, ctx.Err()
}

func checkQuery(q *client.JobQuery) error {
	if q.Limit == 0 {
		q.Limit = DefaultPage
	}
	switch {
	case q.Limit < 0 || q.Limit > MaxPage:
		return apierr.Invalid("a page holds 1 to %d jobs, not %d: ask for the next with before", MaxPage, q.Limit)
	case q.Before != "" && !endpoint.ValidJID(q.Before):
		return noSuchJob(q.Before)
	case !slices.Contains([]client.State{"", client.Running, client.Succeeded, client.Failed, client.Cancelled, client.AwaitingApproval, client.Rejected}, q.State):
		return apierr.Invalid("%.40q is not a job's state: use running, succeeded, failed, cancelled, awaiting-approval or rejected", q.State)
	}
	return nil
}
