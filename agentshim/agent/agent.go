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
	"github.com/brinemesh/brine/agentshim/successor"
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
	// Release is the program's version, and Argv its command line if it is nothing but this agent.
	Release string
	Argv    []string
}

type agent struct {
	conf    *saltconf.Minion
	log     *slog.Logger
	site    *siteclient.Client
	journal *journal.Journal
	facts   *facts
	jobs    *jobs

	release   string
	argv      []string
	upgrading atomic.Bool
	leaving   atomic.Pointer[upgrade] // set before hangUp
	hangUp    context.CancelFunc

	scheduler schedule.Scheduler
	ownJID    atomic.Int64 // the time in that of the latest run that the agent began

	life                        context.Context // of jobs, which outlive a connection
	workers                     sync.WaitGroup
	started, announced, working sync.Once
	finished                    wake.Signal // a result is waiting
}

var errStopping = errors.New("the agent was stopped")

// Run runs an agent until ctx ends, which also ends its jobs. It fails only at
// the start: after that it waits out any trouble with its relays. An upgrade
// replaces the process.
func Run(ctx context.Context, config Config) error {
	config.Log = cmp.Or(config.Log, slog.Default())
	for {
		a := &agent{conf: config.Conf, log: config.Log, release: config.Release, argv: config.Argv}
		if err := a.run(ctx); err != nil || a.leaving.Load() == nil {
			return err
		}
		if a.leaving.Load().handOver(ctx, config); ctx.Err() != nil {
			return nil
		}
	}
}

func (a *agent) run(ctx context.Context) error {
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
	host.Grains.Set(endpoint.ReleaseGrain, a.release)
	a.site.Show(host.Grains)
	a.facts = newFacts(host, a.conf, a.site)
	if err := a.prepareRoutines(host.NewCall(ctx)); err != nil {
		return err
	}
	if limit := successor.Trial(); limit > 0 {
		return a.standTrial(ctx, limit)
	}
	a.stayInService(ctx, host.Opts)
	return nil
}

// stayInService returns when ctx ends, or a successor is ready.
func (a *agent) stayInService(ctx context.Context, opts *value.Map) {
	var stop context.CancelCauseFunc
	a.life, stop = context.WithCancelCause(context.WithoutCancel(ctx))
	connected, hangUp := context.WithCancel(ctx)
	defer hangUp()
	a.hangUp = hangUp
	if value.Truthy(opts.Get("scheduler_before_connect")) || value.Truthy(opts.Get("beacons_before_connect")) {
		a.working.Do(a.startRoutines)
	}
	a.site.Run(connected, a.serve)
	if u := a.leaving.Load(); u != nil {
		a.awaitOthers(ctx, u.patience) // one may have come just before the end
	}
	stop(errStopping)
	a.workers.Wait()
}

func (a *agent) table() *funcs.Table {
	return local.Table(sitefuncs.All(a.site), a.saltutilFuncs(), a.upgradeFuncs(), a.scheduler.Funcs())
}

// Table tells which functions an agent has. They must not be called.
func Table() *funcs.Table { return new(agent).table() }

// serve uses one connection until it fails.
func (a *agent) serve(ctx context.Context, conn link.Conn) error {
	group, ctx := errgroup.WithContext(ctx) // no loop ever returns nil
	var taken atomic.Uint64
	group.Go(func() error {
		return link.Mux{
			agentwire.RunningCall: handle(func(struct{}) (agentwire.Running, error) {
				return agentwire.Running{Taken: taken.Load(), JIDs: a.jobs.ids()}, nil
			}),
			agentwire.RecoverCall: handle(a.journal.Result),
			agentwire.GrainsCall:  handle(func(struct{}) (value.Packed, error) { return value.Pack(a.facts.now().Grains) }),
		}.Serve(ctx, conn)
	})
	group.Go(func() error { return a.sendResults(ctx, conn) })
	group.Go(func() error {
		a.started.Do(func() { a.start(ctx) })
		return a.takeJobs(ctx, conn, &taken)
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

func (a *agent) takeJobs(ctx context.Context, conn link.Conn, taken *atomic.Uint64) error {
	stream, err := conn.Open(ctx, agentwire.JobStream)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	if err := a.markConnected(); err != nil {
		a.log.Warn("the connection was not noted", "error", err)
	}
	a.announced.Do(func() { a.workers.Go(func() { a.announce(a.life) }) })
	for {
		var job endpoint.Job
		if err := stream.Recv(&job); err != nil {
			return err
		}
		a.take(ctx, conn, &job, func() { _ = stream.Send(agentwire.Started{JID: job.JID}) }) // lost only with the connection
		taken.Add(1)
	}
}

// connectedMark is a file that whatever has started the agent can wait for, such as a swap for a minion.
func connectedMark(cacheDir string) string {
	return filepath.Join(standing.AgentFolder(cacheDir), "connected")
}

func (a *agent) markConnected() error {
	return os.WriteFile(connectedMark(a.conf.CacheDir), nil, 0o600)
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
