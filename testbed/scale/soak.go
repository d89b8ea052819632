//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

const (
	soakRelays = 3
	// A soak has at least minRounds rounds, which begin roundEvery apart unless it is short.
	roundEvery = 5 * time.Second
	minRounds  = 8
	// In each round this many nodes leave, as many are replaced, and as many chatter.
	churn        = 4
	minSoakNodes = 4 * churn
	// publishEvery is how many rounds pass between edits of the pillar.
	publishEvery = 12
)

// soak keeps a cluster at steady work while its nodes come and go, and judges whether its servers grow.
func soak(ctx context.Context, s *settings, r *report) error {
	every := min(roundEvery, s.soakFor/minRounds)
	r.heading("Soak: %d agents and minions on %d relays, for %v", s.soakNodes, soakRelays, s.soakFor)
	// History must stop growing well within the first quarter, which is not judged.
	return withCluster(ctx, s, []any{"keep_jobs_seconds", max(60, int(s.soakFor.Seconds()/12))}, func(c *cluster) error {
		w := &workload{cluster: c}
		if err := w.seat(ctx, s.soakNodes); err != nil {
			return err
		}
		watched := watch(slices.Concat(c.masters, c.relays))
		for end := time.Now().Add(s.soakFor); w.round < minRounds || time.Now().Before(end); w.round++ {
			began := time.Now()
			if err := w.work(ctx); err != nil {
				return fmt.Errorf("round %d: %w", w.round, err)
			}
			wake.Sleep(ctx, every-time.Since(began))
			if err := watched.sample(ctx, c.root.Join("samples.csv")); err != nil {
				return err
			}
		}
		r.note("Work, all of it checked", "%d jobs; %d each of absences, replaced nodes, pillars and events", w.round, w.round*churn)
		watched.judge(r)
		return c.noteElections(ctx, r)
	})
}

// workload is a soak's steady work.
type workload struct {
	*cluster
	seats  []Node
	away   []Node
	round  int
	cursor int64 // of the events
}

func (w *workload) seat(ctx context.Context, nodes int) error {
	if err := w.addRelays(ctx, soakRelays); err != nil {
		return err
	}
	w.perHost = (nodes + 1) / 2
	for i := range nodes {
		w.seats = append(w.seats, Node{ID: w.newID(), Seat: i, Relay: w.relays[i%soakRelays].address, Kind: []Kind{Agent, Minion}[i%2], Pause: 200 * time.Millisecond})
	}
	return w.admit(ctx, w.seats...)
}

// turn gives the seats that are due for the nth kind of work in this round.
func (w *workload) turn(n int) (seats []Node) {
	for i := range churn {
		seats = append(seats, w.seats[((w.round+n)*churn+i)%len(w.seats)])
	}
	return seats
}

func (w *workload) work(ctx context.Context) error {
	returning := w.away
	w.away = w.turn(2)
	if err := errors.Join(w.enter(ctx, returning...), w.leave(ctx, w.away...)); err != nil {
		return err
	}
	if err := w.replace(ctx, w.turn(0)); err != nil {
		return err
	}
	if err := w.awaitWhole(ctx); err != nil {
		return err
	}
	if w.round%publishEvery == 0 {
		if err := w.writePillar(w.round / publishEvery); err != nil {
			return err
		}
	}
	if _, err := w.run(ctx, echo(fmt.Sprint("round ", w.round))); err != nil {
		return err
	}
	return w.chatter(ctx, w.turn(3))
}

// replace deletes the keys of nodes while they are connected, and seats new nodes in their place.
func (w *workload) replace(ctx context.Context, old []Node) error {
	if _, err := w.changeKeys(ctx, "delete", func(k client.Key) bool {
		return slices.ContainsFunc(old, func(n Node) bool { return n.ID == k.ID })
	}); err != nil {
		return err
	}
	if err := w.leave(ctx, old...); err != nil {
		return err
	}
	fresh := slices.Clone(old)
	for i := range fresh {
		fresh[i].ID = w.newID()
		w.seats[fresh[i].Seat] = fresh[i]
	}
	return w.admit(ctx, fresh...)
}

// admit starts new nodes and accepts their keys. It deletes those that departed nodes have left pending.
func (w *workload) admit(ctx context.Context, nodes ...Node) error {
	awaited := map[string]bool{}
	for _, n := range nodes {
		awaited[n.ID] = true
	}
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error { return w.enter(both, nodes...) })
	group.Go(func() error {
		return retry(both, func() error {
			wake.Sleep(both, 100*time.Millisecond) // a list of keys is the dearest request of a round
			accepted, err := w.changeKeys(both, "accept", func(k client.Key) bool { return awaited[k.ID] })
			for _, k := range accepted {
				delete(awaited, k.ID)
			}
			if len(awaited) > 0 {
				return errors.Join(fmt.Errorf("%v showed no key", slices.Sorted(maps.Keys(awaited))), err)
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := w.changeKeys(ctx, "delete", func(k client.Key) bool { return k.State == client.KeyPending })
	return err
}

func (w *workload) changeKeys(ctx context.Context, action string, chosen func(client.Key) bool) ([]client.Key, error) {
	all, err := w.api.Keys(ctx)
	keys := slices.DeleteFunc(all.Nodes, func(k client.Key) bool { return !chosen(k) })
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	return w.api.ChangeKeys(ctx, client.KeysRequest{Action: action, Keys: keys})
}

// chatter has nodes check their pillar and fire an event, and finds the events in the masters' log.
func (w *workload) chatter(ctx context.Context, nodes []Node) error {
	tag := fmt.Sprint("soak/", w.round)
	if err := w.tell(ctx, "Chatter", Order{Nodes: nodes, Edition: w.round / publishEvery, Tag: tag}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for event, err := range w.api.Events(ctx, w.cursor, true) {
		if err != nil {
			return err
		}
		if w.cursor = int64(event.Cursor); event.Tag == tag {
			nodes = slices.DeleteFunc(nodes, func(n Node) bool { return n.ID == event.Node })
		}
		if len(nodes) == 0 {
			return nil
		}
	}
	return fmt.Errorf("the event of %s is missing", nodes[0].ID)
}
