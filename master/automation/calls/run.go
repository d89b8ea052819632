package calls

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/reaction"
)

const retryAfter = time.Second

// permit gives the caller that a function works as, if who may call it.
func permit(who caller.Caller, p pending, args []any) (caller.Caller, error) {
	who.Origin = jobs.FromRunner
	switch p.Client {
	case reaction.Runner:
		return who.ForRunner(p.Fun, args)
	case reaction.Wheel:
		return who.ForWheel(p.Fun, args)
	}
	return who, who.Need(access.Admin, "run a function on a master")
}

func (s *Service) invoke(ctx context.Context, jid string, p pending, args value.Packed) (client.RunnerResult, error) {
	who, err := s.config.Renew(ctx, p.Caller) // the call may have waited, or be part of a long one
	if err != nil {
		return client.RunnerResult{}, err
	}
	ctx = caller.With(ctx, who)
	functions, _, err := s.config.Functions(ctx, p.Client)
	if err != nil {
		return client.RunnerResult{}, err
	}
	request := client.RunnerRequest{Call: client.Call{Function: p.Fun, PackedArgs: args}, TimeoutSeconds: p.Timeout}
	result, err := functions.Run(ctx, jid, request)
	if jid != "" {
		result.Tag = jobs.CallTag(p.Client+"."+p.Fun, jid)
	}
	return result, err
}

// claim says that a leader is about to run some calls.
type claim struct {
	JIDs []string `cbor:"1,keyasint"`
	Term uint64   `cbor:"2,keyasint"`
}

func applyClaim(tx *consensus.Tx, in claim) (none struct{}, _ error) {
	for _, jid := range in.JIDs {
		if p, ok := open.Get(tx, jid); ok {
			p.Term = in.Term
			open.Put(tx, jid, p)
		}
	}
	return none, nil
}

// keepRunning runs the calls that nobody waits for, oldest first.
func (s *Service) keepRunning(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	var running atomic.Int64
	term, _, _ := s.config.Group.Progress()
	for {
		changed := s.changed.Next()
		next, calls := s.unclaimed(term, maxRunning-int(running.Load()))
		if len(calls) == 0 {
			select {
			case <-changed:
				continue
			case <-ctx.Done():
				return
			}
		}
		if !s.commit(ctx, func() error { _, err := s.claim.Submit(ctx, next); return err }) {
			return
		}
		running.Add(int64(len(calls)))
		for i, p := range calls {
			workers.Go(func() {
				s.work(ctx, next.JIDs[i], p)
				running.Add(-1)
				s.changed.Fire()
			})
		}
	}
}

// unclaimed lists up to n open calls that have not been begun in a term.
func (s *Service) unclaimed(term uint64, n int) (next claim, calls []pending) {
	next.Term = term
	s.config.Group.View(func(tx *consensus.Tx) {
		for jid, p := range open.Scan(tx, "", "") {
			if len(calls) >= n {
				return
			}
			if p.Term < term {
				next.JIDs, calls = append(next.JIDs, jid), append(calls, p)
			}
		}
	})
	return next, calls
}

func (s *Service) work(ctx context.Context, jid string, p pending) {
	o := outcome{jid: jid, call: p, apart: true}
	if p.Term != 0 && !s.resumes(p) {
		s.record(ctx, jid, jobs.CallResult{Lost: "the master that ran it stopped leading before it had a result"}, nil)
		return
	}
	job, err := s.config.Jobs.Summary(ctx, jid)
	if o.user, o.args, o.err = job.User, job.PackedArgs, err; err == nil {
		o.result, o.err = s.invoke(ctx, jid, p, job.PackedArgs)
	}
	if ctx.Err() == nil {
		s.finish(ctx, o)
	}
}

// commit tries until it succeeds, and reports false if this master stops leading first.
func (s *Service) commit(ctx context.Context, submit func() error) bool {
	for {
		err := submit()
		if err == nil || ctx.Err() != nil || !s.config.Group.IsLeader() {
			return err == nil
		}
		s.config.Log.Warn("cannot record the call of a runner", "error", err)
		if !wake.Sleep(ctx, retryAfter) {
			return false
		}
	}
}
