package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

const (
	watchTick = 250 * time.Millisecond
	// keepAlive is the longest that a watcher goes without a line.
	keepAlive = 5 * time.Second
	// startGrace is added to the patience for a node that is there but has not begun.
	startGrace = 10 * time.Second
	// lull is how long results must have stopped coming, since those of a large job queue up.
	lull      = 5 * time.Second
	lineBytes = 1 << 20
)

// Watch sends each target of a job as it stands, and again whenever it changes,
// as [client.Client.WatchJob] describes.
func (s *Store) Watch(ctx context.Context, jid string, patience time.Duration, send func(client.JobProgress) error) error {
	changes, stop := s.changed.Subscribe(jid)
	defer stop()
	w := &watcher{store: s, jid: jid, patience: patience, send: send, open: map[string]waiting{}, stirred: s.config.Fleet.Presence.Changed.Next()}
	kept := false
	if s.config.Group.View(func(tx *consensus.Tx) { _, kept = headers.Get(tx, jid) }); !kept {
		return noSuchJob(jid)
	}
	for page := s.page(jid, ""); len(page) > 0; page = s.page(jid, page[len(page)-1].id) {
		if err := w.note(ctx, page); err != nil {
			return err
		}
	}
	return w.follow(ctx, changes)
}

type watcher struct {
	store    *Store
	jid      string
	patience time.Duration
	send     func(client.JobProgress) error

	open     map[string]waiting
	stirred  <-chan struct{} // closed once any node has come or gone
	looked   time.Time       // at who has
	line     client.JobProgress
	lineSize int
	sent     time.Time
	returned time.Time // when the last result came
}

// waiting is an open target as it was last sent.
type waiting struct {
	running, away bool
	since         time.Time
}

func (w *watcher) follow(ctx context.Context, changes *wake.Set) error {
	ticker := time.NewTicker(watchTick)
	defer ticker.Stop()
	for given := false; ; {
		if w.line.Done = len(w.open) == 0 || given; w.line.Done {
			return w.flush()
		}
		if len(w.line.Targets) > 0 || time.Since(w.sent) > keepAlive {
			if err := w.flush(); err != nil {
				return err
			}
		}
		ticked := false
		select {
		case <-changes.C:
		case <-ticker.C:
			changes.Add(w.moved()...)
			ticked = true
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := w.reread(ctx, changes.Take()); err != nil {
			return err
		}
		given = ticked && w.outOfPatience()
	}
}

// moved lists the open targets whose nodes have come or gone.
func (w *watcher) moved() (ids []string) {
	if !wake.Closed(w.stirred) || time.Since(w.looked) < restAfter(len(w.open)) {
		return nil
	}
	w.stirred, w.looked = w.store.config.Fleet.Presence.Changed.Next(), time.Now()
	for id, was := range w.open {
		if w.store.config.Fleet.Presence.Find(id).Up() == was.away {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w *watcher) outOfPatience() bool {
	flowing := time.Since(w.returned) < lull
	for _, t := range w.open {
		silent := time.Since(t.since)
		if w.patience <= 0 || t.away && silent < w.patience || !t.away && (t.running || flowing || silent < w.patience+startGrace) {
			return false
		}
	}
	return true
}

func (w *watcher) reread(ctx context.Context, ids []string) error {
	for chunk := range slices.Chunk(ids, rowsAtOnce) {
		rows := make([]row, 0, len(chunk))
		w.store.config.Group.View(func(tx *consensus.Tx) {
			for _, id := range chunk {
				if t, kept := targets.Get(tx, w.jid+id); kept {
					rows = append(rows, row{id, t})
				}
			}
		})
		if len(rows) < len(chunk) {
			return noSuchJob(w.jid)
		}
		if err := w.note(ctx, rows); err != nil {
			return err
		}
	}
	return nil
}

// note adds targets to the line, and sends it whenever it has grown long.
func (w *watcher) note(ctx context.Context, rows []row) error {
	for _, r := range rows {
		t, err := w.store.present(ctx, r)
		if err != nil {
			return err
		}
		was, known := w.open[t.ID]
		if now := (waiting{t.State == client.Running, t.Away, was.since}); !t.State.Open() {
			delete(w.open, t.ID)
		} else if !known || now != was {
			now.since = time.Now()
			w.open[t.ID] = now
		}
		if known && t.State.Returned() {
			w.returned = time.Now()
		}
		w.line.Targets = append(w.line.Targets, t)
		if w.lineSize += rowOverhead + len(t.PackedReturn); w.lineSize > lineBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) flush() error {
	line := w.line
	w.line, w.lineSize, w.sent = client.JobProgress{}, 0, time.Now()
	return w.send(line)
}
