package jobs

import (
	"context"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	trimEvery = time.Minute
	trimGap   = time.Second
	// dropRows bounds the work of one raft entry.
	dropRows = 20_000
	// eventShare is the part of Retention.Bytes that the event log may take besides.
	eventShare = 8
)

// Retention says how much history to keep. Open jobs are always kept.
type Retention struct {
	Age   time.Duration // since a job's last change; 0 for no limit
	Bytes int64
}

// Bytes is the size of the history.
func (s *Store) Bytes() (size int64) {
	s.config.Group.View(func(tx *consensus.Tx) {
		t, _ := totals.Get(tx, "")
		size = t.Bytes
	})
	return size
}

func (s *Store) keepTrimming(ctx context.Context) {
	for {
		grown := s.grown.Next()
		if err := s.trim(ctx); err != nil && ctx.Err() == nil {
			s.config.Log.Warn("cannot drop old jobs and events", "error", err)
		}
		if !wake.Sleep(ctx, trimGap) {
			return
		}
		select {
		case <-grown:
		case <-time.After(trimEvery):
		case <-ctx.Done():
		}
	}
}

func (s *Store) trim(ctx context.Context) error {
	if err := s.trimPermits(ctx); err != nil {
		return err
	}
	keep, err := s.config.Retention(ctx)
	if err != nil {
		return err
	}
	var before sitewire.Time
	if keep.Age > 0 {
		// Whole minutes, so that a busy cluster does not write an entry each second.
		before = sitewire.At(s.config.Wall().Add(-keep.Age).Truncate(min(trimEvery, keep.Age/10)))
	}
	for {
		var due dropping
		if s.config.Group.View(func(tx *consensus.Tx) { due = dueJobs(tx, before, keep.Bytes) }); len(due.JIDs) == 0 {
			return s.config.Events.Trim(ctx, before, keep.Bytes/eventShare)
		}
		if _, err := s.drop.Submit(ctx, due); err != nil {
			return err
		}
	}
}

type dropping struct {
	JIDs []string `cbor:"1,keyasint"`
}

// dueJobs lists the oldest jobs that are too old, or do not fit.
func dueJobs(tx *consensus.Tx, before sitewire.Time, maxBytes int64) (due dropping) {
	t, _ := totals.Get(tx, "")
	rows := 0
	for jid, h := range headers.Scan(tx, "", "") {
		if rows >= dropRows || t.Bytes <= maxBytes && h.Created >= before {
			break
		}
		if h.Open == 0 && (t.Bytes > maxBytes || h.Updated < before) {
			due.JIDs, t.Bytes = append(due.JIDs, jid), t.Bytes-h.Bytes
			for _, n := range h.Counts {
				rows += n + 2
			}
		}
	}
	return due
}

func (s *Store) applyDrop(tx *consensus.Tx, in dropping) (dropped int, _ error) {
	t, _ := totals.Get(tx, "")
	for _, jid := range in.JIDs {
		h, kept := headers.Get(tx, jid)
		if !kept || h.Open > 0 {
			continue
		}
		for _, table := range []string{string(headers), string(requests), string(targets), string(troubles), string(blobIndex), string(approvals)} {
			for key := range tx.Scan(table, jid, "") {
				tx.Delete(table, key)
			}
		}
		t.Bytes -= h.Bytes
		dropped++
	}
	totals.Put(tx, "", t)
	return dropped, nil
}
