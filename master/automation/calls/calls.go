// Package calls runs functions on the masters themselves: runners, wheel
// functions and the reactor's caller. Each call is recorded as a job, as in Salt.
//
// [Service.Run] serves a caller who waits. To start a call exactly once, give
// what [Service.Prepare] returns to [Service.Begin], in the raft command that
// records why; the leader then runs it. A call that a leader had begun when it
// was lost ends as unknown, unless it is [Service.Resumable].
package calls

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/reaction"
)

// Limits on the calls that nobody waits for.
const (
	MaxOpen    = 10_000
	maxRunning = 256
)

const (
	open  consensus.Table[pending] = "calls" // by jid
	count consensus.Table[int]     = "calls.count"
)

// pending is a call without a result.
type pending struct {
	Client  string        `cbor:"1,keyasint"`
	Fun     string        `cbor:"2,keyasint"`
	Caller  caller.Caller `cbor:"3,keyasint"`
	Timeout int           `cbor:"4,keyasint,omitempty"`
	Term    uint64        `cbor:"5,keyasint,omitempty"` // raft's, when a leader began to run it
}

// Ready is a call that has been checked. It may be part of a raft command.
type Ready struct {
	Pending pending   `cbor:"1,keyasint"`
	Job     jobs.Call `cbor:"2,keyasint"`
}

// Functions is the functions of one client.
type Functions interface {
	// Check refuses a name that is not among them.
	Check(name string) error
	// Run calls one under a job id, for the caller that ctx carries.
	Run(ctx context.Context, jid string, request client.RunnerRequest) (client.RunnerResult, error)
}

// Config holds a service's collaborators.
type Config struct {
	Group *consensus.Group
	Jobs  *jobs.Store
	// Functions gives a client's functions, and the master's id, under the newest options.
	Functions func(ctx context.Context, client string) (f Functions, master string, err error)
	Renew     caller.Renew
	Log       *slog.Logger
}

// Service is safe for concurrent use. Its methods are for the leader.
type Service struct {
	config    Config
	resumable []string
	changed   wake.Signal

	begin consensus.Command[Ready, string]
	claim consensus.Command[claim, struct{}]
	end   consensus.Command[ending, struct{}]
}

// Open defines the commands on calls, and the leader's work on them.
func Open(config Config) *Service {
	s := &Service{config: config}
	s.begin = consensus.Define(config.Group, "calls.begin", func(tx *consensus.Tx, ready Ready) (string, error) { return s.Begin(tx, ready), nil })
	s.claim = consensus.Define(config.Group, "calls.claim", applyClaim)
	s.end = consensus.Define(config.Group, "calls.end", s.applyEnd)
	config.Group.WhileLeader(s.keepRunning)
	return s
}

// Resumable names runners that the next leader calls again, with the same
// "jid" in their Published, and that outlive their caller. Call it before the group runs.
func (s *Service) Resumable(names ...string) { s.resumable = append(s.resumable, names...) }

func (s *Service) resumes(p pending) bool {
	return p.Client == reaction.Runner && slices.Contains(s.resumable, p.Fun)
}

// Prepare checks a request, whose arguments are in PackedArgs, for the caller that ctx carries.
func (s *Service) Prepare(ctx context.Context, request client.RunnerRequest) (Ready, error) {
	ready, err := s.prepare(ctx, request)
	if err == nil {
		err = s.admit()
	}
	return ready, err
}

func (s *Service) prepare(ctx context.Context, request client.RunnerRequest) (ready Ready, err error) {
	p := pending{Client: cmp.Or(request.Client, reaction.Runner), Fun: request.Function, Timeout: request.TimeoutSeconds}
	args, err := argumentsOf(request.Call)
	if err != nil {
		return ready, err
	}
	who := caller.Of(ctx)
	if p.Caller, err = permit(who, p, args); err != nil {
		return ready, err
	}
	functions, master, err := s.config.Functions(ctx, p.Client)
	if err != nil {
		return ready, err
	}
	if err := functions.Check(p.Fun); err != nil {
		return ready, err
	}
	call := jobs.Call{Fun: p.Client + "." + p.Fun, Master: master, User: who.User, Origin: who.Origin}
	call, err = s.config.Jobs.PrepareCall(ctx, call, request.PackedArgs)
	return Ready{p, call}, err
}

// Check refuses a function that a client lacks.
func (s *Service) Check(ctx context.Context, kind, fun string) error {
	functions, _, err := s.config.Functions(ctx, kind)
	if err != nil {
		return err
	}
	return functions.Check(fun)
}

func argumentsOf(call client.Call) ([]any, error) {
	data, err := value.Packed(call.PackedArgs).Unpack()
	args, isList := value.Items(data)
	if err != nil || !isList && data != nil || len(call.PackedArgs) > sitewire.MaxBody {
		return nil, apierr.Invalid("the arguments of %.80s must be a list, of at most %d MiB", call.Function, sitewire.MaxBody>>20)
	}
	return args, nil
}

func (s *Service) admit() error {
	n := 0
	if s.config.Group.View(func(tx *consensus.Tx) { n, _ = count.Get(tx, "") }); n >= MaxOpen {
		return apierr.Unavailable("%d calls of runners are open, which is the limit: wait for some to end", n)
	}
	return nil
}

// Begin records a call as part of another command, and gives its job id.
func (s *Service) Begin(tx *consensus.Tx, ready Ready) string {
	jid := s.config.Jobs.BeginCall(tx, ready.Job)
	n, _ := count.Get(tx, "")
	count.Put(tx, "", n+1)
	if open.Put(tx, jid, ready.Pending); ready.Pending.Term == 0 {
		tx.After(s.changed.Fire)
	}
	return jid
}

// Run calls a function for the caller that ctx carries, as [client.Client.CallRunner] describes.
func (s *Service) Run(ctx context.Context, request client.RunnerRequest) (result client.RunnerResult, err error) {
	ready, err := s.prepare(ctx, request)
	if err != nil {
		return result, err
	}
	if request.Async || s.resumes(ready.Pending) {
		return s.runApart(ctx, ready, request)
	}
	if ready.Job.Fun == "runner.doc.runner" {
		return s.invoke(ctx, "", ready.Pending, request.PackedArgs)
	}
	ready.Pending.Term, _, _ = s.config.Group.Progress()
	// Were a caller's leaving to cut this short, the call might stay open for good.
	jid, err := s.begin.Submit(context.WithoutCancel(ctx), ready)
	if errors.Is(err, consensus.ErrNoSpace) { // runners are needed most then
		return s.invoke(ctx, "", ready.Pending, request.PackedArgs)
	} else if err != nil {
		return result, err
	}
	result, err = s.invoke(ctx, jid, ready.Pending, request.PackedArgs)
	s.finish(context.WithoutCancel(ctx), outcome{jid, ready.Job.User, ready.Pending, request.PackedArgs, result, err, false})
	return result, err
}

func (s *Service) runApart(ctx context.Context, ready Ready, request client.RunnerRequest) (result client.RunnerResult, err error) {
	if err := s.admit(); err != nil {
		return result, err
	}
	jid, err := s.begin.Submit(ctx, ready)
	result = client.RunnerResult{JID: jid, Tag: jobs.CallTag(ready.Job.Fun, jid), Pending: true}
	if err != nil || request.Async || request.Follow {
		return result, err
	}
	if err := s.config.Jobs.Watch(ctx, jid, 0, func(client.JobProgress) error { return nil }); err != nil {
		return result, err
	}
	return s.Result(ctx, jid)
}
