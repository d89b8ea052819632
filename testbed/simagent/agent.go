// Package simagent simulates native agents, cheaply enough to run thousands in
// one process. Each signs in and reconnects with the real agent's client, but
// keeps no journal and knows only test.ping and test.echo. Start at [New],
// or at [Lean] for still more of them.
package simagent

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
)

// Agent is one simulated agent. It is safe for concurrent use.
type Agent struct {
	id      string
	grains  value.Packed
	site    *siteclient.Client // nil for a lean one
	stay    func(ctx context.Context, serve func(context.Context, link.Conn) error)
	started atomic.Bool
	results sync.Map // those that the relay has yet to take, by jid
	tasks   sync.WaitGroup
}

// New returns an agent that has not yet connected. The agents of a site may share a pki_dir.
func New(conf *saltconf.Minion, grains *value.Map) (a *Agent, err error) {
	a = &Agent{id: conf.ID}
	if a.grains, err = value.Pack(grains); err == nil {
		a.site, err = siteclient.New(conf, slog.New(slog.DiscardHandler))
		a.stay = a.site.Run
	}
	return a, err
}

// Started reports whether the agent has its pillar and has sent its start event.
func (a *Agent) Started() bool { return a.started.Load() }

// Pillar asks for the agent's pillar.
func (a *Agent) Pillar(ctx context.Context) (*value.Map, error) {
	return a.site.Pillar(ctx, endpoint.PillarRequest{Grains: a.grains})
}

// Fire sends an event.
func (a *Agent) Fire(ctx context.Context, tag string, data any) error {
	return a.site.Event(ctx, tag, data)
}

// Run stays connected until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	defer a.tasks.Wait()
	a.stay(ctx, func(ctx context.Context, conn link.Conn) error {
		group, ctx := errgroup.WithContext(ctx)
		var taken atomic.Uint64
		group.Go(func() error { return a.calls(&taken).Serve(ctx, conn) })
		group.Go(func() error { return a.takeJobs(ctx, conn, &taken) })
		return group.Wait()
	})
}

func (a *Agent) calls(taken *atomic.Uint64) link.Mux {
	return link.Mux{
		agentwire.RunningCall: link.Handle(func(context.Context, *x509.Certificate, struct{}) (agentwire.Running, error) {
			return agentwire.Running{Taken: taken.Load()}, nil
		}),
		agentwire.GrainsCall: link.Handle(func(context.Context, *x509.Certificate, struct{}) (value.Packed, error) { return a.grains, nil }),
		agentwire.RecoverCall: link.Handle(func(_ context.Context, _ *x509.Certificate, jid string) (any, error) {
			result, _ := a.results.LoadAndDelete(jid)
			return result, nil
		}),
	}
}

func (a *Agent) start(ctx context.Context) error {
	if a.site == nil {
		a.started.Store(true)
		return nil
	}
	_, err := a.Pillar(ctx)
	if err == nil {
		err = a.Fire(ctx, "salt/minion/"+a.id+"/start", "Simulated agent "+a.id+" started")
	}
	a.started.Store(err == nil)
	return err
}

func (a *Agent) takeJobs(ctx context.Context, conn link.Conn, taken *atomic.Uint64) error {
	stream, err := conn.Open(ctx, agentwire.JobStream)
	if err != nil {
		return err
	}
	defer stream.Close()
	if !a.Started() {
		if err := a.start(ctx); err != nil {
			return err
		}
	}
	for {
		var job endpoint.Job
		if err := stream.Recv(&job); err != nil {
			return err
		}
		result := execute(job)
		a.results.Store(job.JID, result)
		taken.Add(1)
		a.tasks.Go(func() {
			_ = stream.Send(agentwire.Started{JID: job.JID}) // lost only with the connection
			if _, err := siteclient.Ask(ctx, conn, agentwire.ReturnCall, result); err == nil || errors.Is(err, endpoint.ErrRefused) {
				a.results.Delete(job.JID)
			}
		})
	}
}

func execute(job endpoint.Job) endpoint.Result {
	given, _ := job.Args.Unpack() // a job without arguments has none to unpack
	args, _ := value.Items(given)
	result := endpoint.Result{JID: job.JID, Success: true}
	var answer any
	switch {
	case job.Fun == "test.ping":
		answer = true
	case job.Fun == "test.echo" && len(args) == 1:
		answer = args[0]
	default:
		answer, result.Success, result.Retcode = "'"+job.Fun+"' is not available.", false, 1
	}
	result.Return, _ = value.Pack(answer) // it was unpacked, or is plain
	return result
}
