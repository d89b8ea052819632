// Package agent is Brine's own node, which takes a salt-minion's place.
//
// [Run] signs in with the minion's config and key, and runs each job on a
// goroutine. A job is noted in the journal before it begins, so that it never
// runs twice, and its result stays there until a relay has taken it.
// A [Caller] gives salt-call the same node for one function.
package agent

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/journal"
	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/agentshim/schedule"
	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

// firstPillarWait is how long jobs wait for a new agent's pillar.
const firstPillarWait = 20 * time.Second

// Config describes an agent.
type Config struct {
	Conf *saltconf.Minion
	Log  *slog.Logger
}

type agent struct {
	conf    *saltconf.Minion
	log     *slog.Logger
	site    *siteclient.Client
	journal *journal.Journal
	facts   *facts
	jobs    *jobs

	scheduler schedule.Scheduler
	ownJID    atomic.Int64 // the time in that of the latest run that the agent began

	life                        context.Context // of jobs, which outlive a connection
	workers                     sync.WaitGroup
	started, announced, working sync.Once
	finished                    wake.Signal // a result is waiting
}

var errStopping = errors.New("the agent was stopped")

// Run runs an agent until ctx ends, which also ends its jobs. It fails only at
// the start: after that it waits out any trouble with its relays.
func Run(ctx context.Context, config Config) error {
	a := &agent{conf: config.Conf, log: cmp.Or(config.Log, slog.Default())}
	if err := a.conf.CheckAgent(); err != nil {
		return err
	}
	atOnce, ok := a.conf.Opts.Get("process_count_max").(int64)
	if !ok {
		return a.conf.Errorf("process_count_max", "expected a whole number, or -1 for no limit")
	}
	a.jobs = newJobs(atOnce)
	var err error
	// The journal's lock comes first, so that two agents never both make a key.
	if a.journal, err = journal.Open(standing.AgentFolder(a.conf.CacheDir)); err != nil {
		return err
	}
	defer a.journal.Close()
	if a.site, err = siteclient.New(a.conf, a.log); err != nil {
		return err
	}
	host, err := local.Host(ctx, a.conf, a.table(), a.log)
	if err != nil {
		return err
	}
	// Scripts that read pillar from the minion must go on working, whichever release that was.
	host.PlainPillar = !a.conf.IsSet("pillar_mask_output") || a.conf.Opts.Get("pillar_mask_output") == false
	a.site.Show(host.Grains)
	a.facts = newFacts(host, a.conf, a.site)
	if err := a.prepareRoutines(host.NewCall(ctx)); err != nil {
		return err
	}
	var stop context.CancelCauseFunc
	a.life, stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if value.Truthy(host.Opts.Get("scheduler_before_connect")) || value.Truthy(host.Opts.Get("beacons_before_connect")) {
		a.working.Do(a.startRoutines)
	}
	a.site.Run(ctx, a.serve)
	stop(errStopping)
	a.workers.Wait()
	return nil
}

func (a *agent) table() *funcs.Table {
	return local.Table(sitefuncs.All(a.site), a.saltutilFuncs(), a.scheduler.Funcs())
}

// Table tells which functions an agent has. They must not be called.
func Table() *funcs.Table { return new(agent).table() }

// serve uses one connection until it fails.
func (a *agent) serve(ctx context.Context, conn link.Conn) error {
	group, ctx := errgroup.WithContext(ctx) // no loop ever returns nil
	group.Go(func() error {
		return link.Mux{
			agentwire.RunningCall: handle(func(struct{}) ([]string, error) { return a.jobs.ids(), nil }),
			agentwire.RecoverCall: handle(a.journal.Result),
			agentwire.GrainsCall:  handle(func(struct{}) (value.Packed, error) { return value.Pack(a.facts.now().Grains) }),
		}.Serve(ctx, conn)
	})
	group.Go(func() error { return a.sendResults(ctx, conn) })
	group.Go(func() error {
		a.started.Do(func() { a.start(ctx) })
		return a.takeJobs(ctx, conn)
	})
	return group.Wait()
}

func handle[Request, Reply any](answer func(Request) (Reply, error)) link.Handler {
	return link.Handle(func(_ context.Context, _ *x509.Certificate, request Request) (Reply, error) { return answer(request) })
}

// start begins what a minion does once it has first signed in. It waits a while
// for the pillar, whose request also gives the masters this node's grains.
func (a *agent) start(ctx context.Context) {
	waiting, done := context.WithTimeout(ctx, firstPillarWait)
	defer done()
	a.workers.Go(func() {
		for err := a.facts.refreshPillar(a.life); err != nil; err = a.facts.refreshPillar(a.life) {
			if done(); !wake.Sleep(a.life, firstPillarWait) {
				return
			}
			a.log.Warn("this node has no pillar yet", "error", err)
		}
		done()
		a.working.Do(a.startRoutines)
		a.applyStartupStates()
		a.feedMine(a.life)
	})
	<-waiting.Done()
}

func (a *agent) takeJobs(ctx context.Context, conn link.Conn) error {
	stream, err := conn.Open(ctx, agentwire.JobStream)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	// Whatever has started the agent, such as a swap for a minion, can wait for this file.
	if err := os.WriteFile(filepath.Join(standing.AgentFolder(a.conf.CacheDir), "connected"), nil, 0o600); err != nil {
		a.log.Warn("the connection was not noted", "error", err)
	}
	a.announced.Do(func() { a.workers.Go(func() { a.announce(a.life) }) })
	for {
		var job endpoint.Job
		if err := stream.Recv(&job); err != nil {
			return err
		}
		a.take(ctx, conn, &job, func() { _ = stream.Send(agentwire.Started{JID: job.JID}) }) // the relay also asks
	}
}

// announce fires the events by which reactors learn of a minion's start.
func (a *agent) announce(ctx context.Context) {
	tags := []string{"salt/minion/" + a.conf.ID + "/start"}
	if a.conf.Opts.Get("enable_legacy_startup_events") != false {
		tags = append(tags, "minion_start")
	}
	for _, tag := range tags {
		if err := a.site.Event(ctx, tag, "Minion "+a.conf.ID+" started at "+time.Now().Format(time.ANSIC)); err != nil && ctx.Err() == nil {
			a.log.Warn("the start event was not fired", "error", err)
		}
	}
}

// feedMine runs mine.update now, and then every mine_interval minutes.
func (a *agent) feedMine(ctx context.Context) {
	interval := time.Duration(a.conf.MineInterval) * time.Minute
	for again := value.Truthy(a.conf.Opts.Get("mine_enabled")); again; again = wake.Sleep(ctx, interval) {
		if _, err := jobrun.Run(ctx, a.facts.forJob(ctx), funcs.Job{Function: "mine.update"}); err != nil && ctx.Err() == nil {
			a.log.Warn("the mine was not updated in full", "error", err)
		}
	}
}
