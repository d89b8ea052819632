package spool

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"

	"go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	trimEvery    = 250 * time.Millisecond // acknowledged reports go with the next commit, or after this
	retryEvery   = time.Second
	reserveBytes = 4 << 20
	releaseEvery = 4 << 20 // bytes written or trimmed between releases of mapped pages
)

// Change is a set of writes that reach the disk together or not at all.
type Change struct {
	// Order, if set, is the last order that the change takes care of.
	Order uint64
	// Renew gives the spool a new incarnation, which has seen no orders.
	Renew bool

	writes  []write
	reports [][]byte
}

type write struct {
	table, key string
	data       []byte // nil removes the key
}

// Report adds a report to the outbox.
func (c *Change) Report(r sitewire.Report) { c.reports = append(c.reports, encode(r)) }

// Empty reports whether there is nothing to commit.
func (c *Change) Empty() bool { return len(c.writes)+len(c.reports) == 0 && c.Order == 0 && !c.Renew }

func (c *Change) size() (n int64) {
	for _, w := range c.writes {
		n += int64(len(w.data))
	}
	for _, r := range c.reports {
		n += int64(len(r))
	}
	return n
}

// Receipt is closed when a change is on disk.
type Receipt <-chan struct{}

// Wait waits for the change to be on disk.
func (r Receipt) Wait(ctx context.Context) error {
	select {
	case <-r:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// group is the changes that share one sync.
type group struct {
	changes []*Change
	bytes   int64
	done    chan struct{}
}

func newGroup() *group { return &group{done: make(chan struct{})} }

// Commit queues a change and returns at once.
func (s *Spool) Commit(c *Change) Receipt {
	size := c.size()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending.changes = append(s.pending.changes, c)
	s.pending.bytes += size
	s.queued += size
	s.nudge()
	return s.pending.done
}

func (s *Spool) nudge() {
	wake.Nudge(s.work)
}

// Run writes changes until ctx ends or the file proves damaged.
func (s *Spool) Run(ctx context.Context) error {
	var moved int64
	for {
		select {
		case <-s.work:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.mu.Lock()
		g, before := s.pending, s.usage.bytes
		s.pending = newGroup()
		s.mu.Unlock()
		if err := s.persist(ctx, g); err != nil {
			return err
		}
		close(g.done)
		s.Grown.Fire()
		if moved += g.bytes + max(0, before-s.usage.bytes); moved > releaseEvery {
			moved = 0
			s.releasePages()
		}
	}
}

// persist tries a group until it is on disk.
func (s *Spool) persist(ctx context.Context, g *group) error {
	for failures := 0; ; failures++ {
		s.mu.Lock()
		acked := s.acked[:len(s.acked):len(s.acked)]
		s.mu.Unlock()
		if len(g.changes)+len(acked) == 0 {
			return nil
		}
		err := s.write(g, acked)
		s.mu.Lock()
		s.stalled = err
		s.mu.Unlock()
		switch {
		case err == nil && failures > 0:
			s.log.Info("the spool can be written again")
			return nil
		case err == nil || errors.Is(err, ErrDamaged):
			return err
		case failures == 0:
			s.log.Error("cannot write the spool; new work is refused until that works", "error", err)
			_ = os.Remove(s.reservePath()) // it may be gone already
			continue
		case len(acked) > 0:
			_ = s.write(newGroup(), acked) // trimming alone may free the room
		}
		if !wake.Sleep(ctx, retryEvery) {
			return ctx.Err()
		}
	}
}

func (s *Spool) reservePath() string { return s.path + ".reserve" }

// keepReserve sets disk space aside. It is given up when the disk fills, so
// that the spool can still be trimmed.
func (s *Spool) keepReserve() {
	if info, err := os.Stat(s.reservePath()); err == nil && info.Size() == reserveBytes {
		return
	}
	if err := allocate(s.reservePath(), reserveBytes); err != nil {
		s.log.Warn("cannot reserve disk space for the spool", "error", err)
		_ = os.Remove(s.reservePath()) // a part of it is of no use
	}
}

// write commits a group, and trims the oldest len(acked) spans of s.acked.
func (s *Spool) write(g *group, acked []span) error {
	s.mu.Lock()
	w := writer{head: s.head, usage: s.usage}
	w.head.Shed = s.shed
	s.mu.Unlock()
	err := s.guard(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			w.tx = tx
			for _, span := range acked {
				w.trim(span)
			}
			for _, c := range g.changes {
				w.apply(c)
			}
			w.set(string(headTable), []byte("head"), encode(w.head))
			return w.err
		})
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head, s.usage, s.acked = w.head, w.usage, s.acked[len(acked):]
	s.queued -= g.bytes
	return nil
}

// writer is one transaction, with the totals as they will be after it.
type writer struct {
	tx    *bbolt.Tx
	head  head
	usage usage
	err   error
}

func (w *writer) apply(c *Change) {
	if c.Renew {
		w.head.Incarnation, w.head.Order = rand.Text(), 0
	}
	w.head.Order = max(w.head.Order, c.Order)
	for _, op := range c.writes {
		w.set(op.table, []byte(op.key), op.data)
	}
	for _, report := range c.reports {
		w.head.Report++
		w.usage.reports++
		w.set(outbox, reportKey(w.head.Report), report)
	}
}

func (w *writer) trim(s span) {
	for seq := s.first; seq <= s.last; seq++ {
		if w.set(outbox, reportKey(seq), nil) {
			w.usage.reports--
		}
	}
}

// set writes or removes a record, and reports whether there was one.
func (w *writer) set(table string, key, data []byte) (existed bool) {
	if w.err != nil {
		return false
	}
	b := w.tx.Bucket([]byte(table))
	if b == nil {
		if b, w.err = w.tx.CreateBucket([]byte(table)); w.err != nil {
			return false
		}
	}
	b.FillPercent = 0.9 // keys mostly rise
	old := b.Get(key)
	if old != nil {
		w.usage.bytes -= int64(len(key) + len(old))
	}
	if data == nil {
		w.err = b.Delete(key)
	} else {
		record := wrap(key, data)
		w.usage.bytes += int64(len(key) + len(record))
		w.err = b.Put(key, record)
	}
	return old != nil
}
