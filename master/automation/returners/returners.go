// Package returners gives events and jobs to places outside the cluster: those of
// Salt's event_return and master_job_cache, and the returner resources.
// Start at [Open].
//
// The leader feeds each from a cursor of its own in the event log, which moves only
// once the place has the records. So an outage of the place loses nothing and holds
// nothing else up, and after the loss of a leader some records may be sent again.
package returners

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/plugins"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
)

const positions consensus.Table[position] = "returners" // by name

type position struct {
	Cursor uint64 `cbor:"1,keyasint"`
	// Stream tells this reader from every other, also of another cluster.
	Stream string `cbor:"2,keyasint"`
	Lost   uint64 `cbor:"3,keyasint,omitempty"` // events that passed retention, or that the place rejected
}

// Config holds the collaborators.
type Config struct {
	Group     *consensus.Group
	Events    *events.Log
	Resources *resource.Store
	Revisions *revision.Store
	Plugins   *plugins.Plugins
	// Generation changes when the cluster is restored, and its cursors with it.
	Generation string
	Log        *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	config Config
	kind   resource.Kind[client.ReturnerSpec]
	move   consensus.Command[move, struct{}]

	mu       sync.Mutex
	troubles map[string]string // by name, on the leader
}

// Open defines the kind returner, the command on cursors, and the leader's work.
func Open(config Config) *Service {
	s := &Service{config: config, troubles: map[string]string{}}
	s.defineReturners()
	s.move = consensus.Define(config.Group, "returners.move", applyMove)
	config.Group.WhileLeader(s.keepFeeding)
	return s
}

// move replaces a position, if it is still that of the same stream. The zero one stands for none.
type move struct {
	Name string   `cbor:"1,keyasint"`
	From string   `cbor:"2,keyasint,omitempty"`
	To   position `cbor:"3,keyasint,omitzero"`
}

func applyMove(tx *consensus.Tx, m move) (none struct{}, _ error) {
	switch at, _ := positions.Get(tx, m.Name); {
	case at.Stream != m.From:
	case m.To.Stream == "":
		positions.Delete(tx, m.Name)
	default:
		positions.Put(tx, m.Name, m.To)
	}
	return none, nil
}

func (s *Service) positions() (all map[string]position) {
	s.config.Group.View(func(tx *consensus.Tx) { all = maps.Collect(positions.Scan(tx, "", "")) })
	return all
}

// keepFeeding runs a feed for each returner, and starts them anew when any is changed.
func (s *Service) keepFeeding(ctx context.Context) {
	first := s.config.Events.Last()
	_, _ = s.config.Revisions.Refresh(ctx) // so that a restart's new config holds; the store logs a failure
	var running []target
	stop := func() {}
	defer func() { stop() }()
	for ; ctx.Err() == nil; first = s.config.Events.Last() {
		changed, revised := s.kind.Changed(), s.config.Revisions.Changed()
		var retry <-chan time.Time
		wanted, err := s.targets(ctx)
		if err == nil {
			err = s.place(ctx, wanted, first)
		}
		if err != nil {
			retry = time.After(firstRetry)
		} else if !slices.EqualFunc(running, wanted, target.same) {
			stop()
			running, stop = wanted, s.startFeeds(ctx, wanted)
		}
		select {
		case <-changed:
		case <-revised:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// place gives each new returner of the config a position, and drops those of the ones that are gone.
func (s *Service) place(ctx context.Context, wanted []target, first uint64) error {
	var moves []move
	known := s.positions()
	for _, t := range wanted {
		if _, placed := known[t.name]; !placed && inConfig(t.name) {
			moves = append(moves, move{Name: t.name, To: position{Cursor: first, Stream: rand.Text()}})
		}
		delete(known, t.name)
	}
	for name, at := range known {
		if inConfig(name) {
			moves = append(moves, move{Name: name, From: at.Stream})
		}
	}
	for _, m := range moves {
		if _, err := s.move.Submit(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) startFeeds(ctx context.Context, targets []target) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var feeds sync.WaitGroup
	for _, t := range targets {
		feeds.Go(func() { (&feed{Service: s, target: t}).run(ctx) })
	}
	return func() { cancel(); feeds.Wait() }
}

// note records how a returner fares, and logs a change.
func (s *Service) note(name string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, failing := s.troubles[name]
	if err == nil {
		delete(s.troubles, name)
	} else if s.troubles[name] = err.Error(); !failing {
		s.config.Log.Warn("a returner waits, and will go on from the same event", "returner", name, "error", err)
	}
}

// Waiting is how old the oldest event is that a returner has yet to be given. Retention by age waits for it.
func (s *Service) Waiting() (age time.Duration) {
	for _, at := range s.positions() {
		if next := s.config.Events.TimeAfter(at.Cursor); !next.IsZero() {
			age = max(age, time.Since(next))
		}
	}
	return age
}

// List describes the returners.
func (s *Service) List(context.Context) ([]client.Returner, error) {
	all, list := s.positions(), []client.Returner{}
	last := s.config.Events.Last()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, client.Returner{Name: name, Behind: last - all[name].Cursor, Lost: all[name].Lost, Problem: s.troubles[name]})
	}
	return list, nil
}

// Warnings names the returners that cannot be written to.
func (s *Service) Warnings(ctx context.Context) (warnings []string) {
	list, _ := s.List(ctx)
	for _, r := range list {
		if r.Problem != "" {
			warnings = append(warnings, fmt.Sprintf("the returner %s is %d events behind: %s", r.Name, r.Behind, r.Problem))
		}
	}
	return warnings
}
