package events_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/master/events"
)

// numbered gives a log of events whose tags and times are their cursors.
func numbered(t *testing.T, entries ...int) (log *events.Log) {
	clustertest.One(t, func(c *cluster.Cluster) { log = events.Open(c.Group) })
	n := 0
	for _, size := range entries {
		var some []events.Event
		for range size {
			n++
			some = append(some, events.New(strconv.Itoa(n), sitewire.Time(n), "n", n))
		}
		if err := log.Fire(t.Context(), some...); err != nil {
			t.Fatal(err)
		}
	}
	return log
}

func cursors(t *testing.T, log *events.Log, after uint64) (all []uint64, _ error) {
	for page, err := range log.Pages(t.Context(), after, false) {
		if err != nil {
			return all, err
		}
		for _, e := range page {
			if all = append(all, e.Cursor); e.Tag != strconv.FormatUint(e.Cursor, 10) {
				t.Fatalf("event %s came at cursor %d", e.Tag, e.Cursor)
			}
		}
	}
	return all, nil
}

func TestAReaderResumesFromAnyCursor(t *testing.T) {
	log := numbered(t, 1, 3, 700, 2)
	for _, after := range []uint64{0, 1, 2, 4, 259, 260, 261, 705, 706} {
		got, err := cursors(t, log, after)
		if err != nil || len(got) != 706-int(after) || !slices.IsSorted(got) {
			t.Errorf("after %d: %d events, %v", after, len(got), err)
		}
	}
	if _, err := cursors(t, log, 707); !client.HasCode(err, client.CodeInvalid) {
		t.Errorf("beyond the end: %v", err)
	}
}

func TestACursorPastRetentionGetsAGapError(t *testing.T) {
	log := numbered(t, 2, 2, 2, 2)
	if err := log.Trim(t.Context(), 5, 1<<20); err != nil {
		t.Fatal(err)
	}
	if got, err := cursors(t, log, 0); !slices.Equal(got, []uint64{5, 6, 7, 8}) || err != nil {
		t.Errorf("trimmed by age: %v, %v", got, err)
	}
	if _, err := cursors(t, log, 3); !client.HasCode(err, client.CodeGap) || !strings.Contains(err.Error(), "resume from 4") {
		t.Errorf("before the oldest: %v", err)
	}
	if err := log.Trim(t.Context(), 0, 50); err != nil {
		t.Fatal(err)
	}
	if got, err := cursors(t, log, 0); !slices.Equal(got, []uint64{7, 8}) || err != nil {
		t.Errorf("trimmed by size: %v, %v", got, err)
	}
}

func TestAFollowerGetsWhatComesLater(t *testing.T) {
	log := numbered(t, 1)
	for page, err := range log.Pages(t.Context(), 0, true) {
		if err != nil {
			t.Fatal(err)
		}
		if page[0].Tag == "later" {
			return
		}
		if err := log.Fire(t.Context(), events.New("later", 2)); err != nil {
			t.Fatal(err)
		}
	}
	t.Error("the stream ended")
}
