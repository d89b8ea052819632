package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

// DefaultTimeout is the default of [Config.Timeout].
const DefaultTimeout = 300 * time.Millisecond

const (
	logFile, stateFile = "log.db", "state.db"
	// tick is how often lost connections are dialled again.
	tick         = 250 * time.Millisecond
	commitPeriod = time.Second
	// diskReserve is the space that commands leave free, for elections and the state file.
	diskReserve = 1 << 20
)

// Network reaches the other masters, by name.
type Network interface {
	// Dial connects to a master, which may be this one, and makes sure of who it is.
	Dial(ctx context.Context, name string) (link.Conn, error)
	// Address says where a master is, for people to read.
	Address(name string) string
}

// Config describes one master of a group.
type Config struct {
	// Dir holds the log and the state.
	Dir     string
	Name    string
	Network Network
	// Timeout is how long a leader may be silent before the others elect a new one.
	// It should be several times the round trip between masters.
	Timeout time.Duration
	// SnapshotEvery is the most entries between two snapshots. The default is 4096.
	SnapshotEvery int
	Log           *slog.Logger
}

// Group is one master's part in a raft group.
type Group struct {
	dir, name string
	timeout   time.Duration
	network   Network
	log       *slog.Logger

	// Set before Run.
	commands map[string]func(tx *Tx, in []byte) (any, error)
	loaders  []func(*Tx)
	duties   []func(context.Context)

	store     store
	unsaved   atomic.Pointer[error] // why the last commit of the store failed
	logs      *logStore
	snapshots *snapshots
	compactor compactor
	waiters   waiters
	peers     *peers
	streams   *streamLayer

	raft     atomic.Pointer[raft.Raft] // nil before Run
	leading  atomic.Uint64             // the term in which this master leads and has caught up, or 0
	lastLed  atomic.Pointer[time.Time] // when the leader last changed, or raft started
	changed  wake.Signal               // of leader, term or connections
	changing sync.Mutex                // held during a change of members
	ready    chan struct{}
	life     context.Context // ends when the group stops, with the reason
	end      context.CancelCauseFunc
}

// Open opens the log and the state in config.Dir, creating them if need be. A new
// group waits to be added to another, unless [Group.StandAlone] is called.
func Open(config Config) (*Group, error) {
	g := &Group{
		dir: config.Dir, name: config.Name, network: config.Network,
		timeout:   cmp.Or(config.Timeout, DefaultTimeout),
		log:       cmp.Or(config.Log, slog.Default()),
		commands:  map[string]func(*Tx, []byte) (any, error){"": func(*Tx, []byte) (any, error) { return nil, nil }},
		store:     store{path: filepath.Join(config.Dir, stateFile)},
		compactor: compactor{maxEntries: cmp.Or(config.SnapshotEvery, segmentEntries), due: make(chan struct{}, 1)},
		ready:     make(chan struct{}),
	}
	g.life, g.end = context.WithCancelCause(context.Background())
	g.peers = newPeers(g.network, &g.changed, g.log)
	g.streams = newStreamLayer(g)
	err := datadir.MkdirAll(g.dir)
	if err == nil {
		err = g.store.open() // first, since it has the version, and opening the log writes to that
	}
	if err != nil {
		return nil, err
	}
	if g.logs, err = openLog(filepath.Join(g.dir, logFile), g.log, g.life.Done(), g.fail); err != nil {
		g.store.close()
		return nil, err
	}
	datadir.RemovePartial(g.dir)
	g.snapshots = &snapshots{dir: g.dir, logs: g.logs, store: &g.store}
	if err := g.checkFiles(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// checkFiles refuses a log and a state that do not belong together, as when one was deleted.
func (g *Group) checkFiles() error {
	snapshot, err := g.snapshots.last()
	if err != nil {
		return err
	}
	term, _ := g.logs.GetUint64([]byte(termKey))
	var lost string
	switch applied := g.applied(); {
	case snapshot.Index > 0 && applied.Index == 0:
		lost = stateFile
	case term == 0 && applied.Index > 0:
		lost = logFile
	default:
		return nil
	}
	return fmt.Errorf("%s has been lost: %s", filepath.Join(g.dir, lost), replaceCure)
}

// Close releases the files of a group that will not Run. Run does so itself.
func (g *Group) Close() error {
	g.end(errStopped)
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	g.store.close()
	return g.logs.Close()
}

// OnLoad has fn called with the whole state, to build an index in memory: when Run
// starts, and after each snapshot is installed. Call it before Run.
func (g *Group) OnLoad(fn func(*Tx)) { g.loaders = append(g.loaders, fn) }

// load needs the store's lock held.
func (g *Group) load() {
	for _, fn := range g.loaders {
		fn(&Tx{store: &g.store, index: g.store.applied.Index})
	}
}

// View calls fn with the state as this master has it, which on a follower may lag;
// see [Group.Sync]. Commands and other views wait meanwhile, so fn must be brief,
// and must call neither View nor Submit.
func (g *Group) View(fn func(*Tx)) {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	defer g.stopAtDamage()
	fn(&Tx{store: &g.store, index: g.store.applied.Index})
}

// Name is this master's name.
func (g *Group) Name() string { return g.name }

// Ready is closed once Run has called the OnLoad functions and started raft.
func (g *Group) Ready() <-chan struct{} { return g.ready }

// Run takes part in the group until ctx ends, when it returns nil, or until this
// master cannot go on. A leader first hands over, if the network is still there.
func (g *Group) Run(ctx context.Context) error {
	defer g.Close()
	g.View(func(*Tx) { g.load() })
	r, err := g.startRaft()
	if err != nil {
		return err
	}
	close(g.ready)
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){g.lead, g.compact, g.keepConnected, g.keepSaved} {
		loops.Go(func() { loop(g.life) })
	}
	select {
	case <-ctx.Done():
		g.handOver()
		g.end(errStopped)
	case <-g.life.Done():
	}
	stopped := r.Shutdown()
	g.peers.close() // wakes raft's calls to other masters
	err = stopped.Error()
	loops.Wait()
	if failure := g.failure(); failure != nil {
		return failure
	}
	_ = g.save() // the log holds whatever this does not write
	return err
}

// fail stops the group for good.
func (g *Group) fail(err error) { g.end(err) }

// failure is what fail was called with, if it was.
func (g *Group) failure() error {
	if cause := context.Cause(g.life); !errors.Is(cause, errStopped) {
		return cause
	}
	return nil
}

func (g *Group) applied() mark {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	return g.store.applied
}

func (g *Group) save() error {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	return g.commit()
}

// commit needs the store's lock held.
func (g *Group) commit() error {
	err := g.store.commit()
	switch {
	case err == nil:
		g.unsaved.Store(nil)
	case g.store.tx == nil:
		g.fail(err)
	case g.unsaved.Swap(&err) == nil:
		g.log.Error("cannot save the state; commands are refused until that works", "error", err)
	}
	return err
}

func (g *Group) keepSaved(ctx context.Context) {
	var handedOver time.Time
	every(ctx, commitPeriod, func() {
		_ = g.save() // recorded for checkDisk
		if g.IsLeader() && g.checkDisk(0) != nil && time.Since(handedOver) > time.Minute {
			handedOver = time.Now()
			g.handOver() // another master may have room
		}
	})
}

// Check says, without asking the others, why a command would be refused here: [ErrNoSpace] or [ErrNoLeader].
func (g *Group) Check() error {
	if _, _, ok := g.findLeader(); !ok {
		return fmt.Errorf("%w: %s", ErrNoLeader, g.diagnose())
	}
	return g.checkDisk(0)
}

// checkDisk reports whether this master can store an entry of the given size.
func (g *Group) checkDisk(size int) error {
	if free, ok := datadir.Free(g.dir); ok && free < diskReserve+2*uint64(size) {
		return fmt.Errorf("%w: %s has %d KiB left for %s; free some space there", ErrNoSpace, g.name, free>>10, g.dir)
	}
	if err := g.unsaved.Load(); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrNoSpace, g.name, *err)
	}
	return nil
}

func every(ctx context.Context, period time.Duration, fn func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		fn()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
