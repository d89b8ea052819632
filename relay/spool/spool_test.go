package spool_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/spool"
)

const notes = spool.Table[string]("notes")

// session opens the spool in dir, and closes it when use returns.
func session(t *testing.T, dir string, use func(*spool.Spool)) {
	s, err := spool.Open(dir, 0, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	go func() { _ = s.Run(ctx) }()
	use(s)
	stop()
	synctest.Wait()
	s.Close()
}

func position(t *testing.T, s *spool.Spool) sitewire.Position {
	p, err := s.Position()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhatIsCommittedOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, want := t.TempDir(), sitewire.Position{Order: 7, Acked: 2, Report: 10}
		session(t, dir, func(s *spool.Spool) {
			change := spool.Change{Order: 7}
			for i := range 10 {
				change.Report(sitewire.Report{Node: strconv.Itoa(i + 1)})
			}
			notes.Put(&change, "ab", "kept")
			notes.Put(&change, "a", "dropped")
			notes.Delete(&change, "a")
			<-s.Commit(&change)
			s.Ack(1, 2)
			s.Ack(6, 8)
			time.Sleep(time.Second)
			want.Incarnation = position(t, s).Incarnation
		})
		session(t, dir, func(s *spool.Spool) {
			if got := position(t, s); got != want || s.Health().Backlog != 5 {
				t.Errorf("got %+v with a backlog of %d, want %+v", got, s.Health().Backlog, want)
			}
			kept, _ := notes.Get(s, "ab")
			if _, found := notes.Get(s, "a"); found || kept != "kept" {
				t.Errorf("the notes are %v and %q", found, kept)
			}
			// A batch never spans a gap, since its reports are numbered from its first.
			for from, want := range map[uint64][]string{1: {"3", "4", "5"}, 6: {"9", "10"}, 11: nil} {
				batch, err := s.Read(from, 99)
				var got []string
				for _, r := range batch.Reports {
					got = append(got, r.Node)
				}
				if err != nil || !slices.Equal(got, want) || got != nil && got[0] != strconv.FormatUint(batch.First, 10) {
					t.Errorf("from %d: %v from %d, %v", from, got, batch.First, err)
				}
			}
			<-s.Commit(&spool.Change{Renew: true})
			if got := position(t, s); got.Incarnation == want.Incarnation || got.Order != 0 || got.Report != 10 {
				t.Errorf("renewed: %+v", got)
			}
		})
	})
}
