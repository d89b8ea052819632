package audit

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
)

// filled gives a log whose entry n is by "one" or "two" in turn, at second n. Every hundredth is a refusal.
func filled(t *testing.T, entries int, maxBytes int64) (log *Log) {
	var fill consensus.Command[int, int]
	clustertest.One(t, func(c *cluster.Cluster) {
		log = Open(c.Group, slog.Default())
		fill = consensus.Define(c.Group, "fill", func(tx *consensus.Tx, count int) (int, error) {
			for n := 1; n <= count; n++ {
				e := Actor{Time: sitewire.At(time.Unix(int64(n), 0)), User: []string{"two", "one"}[n%2]}.Did("job.submit", fmt.Sprint(n), "args", "\xff")
				if n%100 == 0 {
					e = e.Refused(errors.New("no"))
				}
				appendWithin(tx, e, maxBytes)
			}
			return count, nil
		})
	})
	if _, err := fill.Submit(t.Context(), entries); err != nil {
		t.Fatal(err)
	}
	return log
}

func read(t *testing.T, log *Log, q client.AuditQuery) (all []client.AuditEntry) {
	if err := log.Read(t.Context(), q, func(page []client.AuditEntry) error { all = append(all, page...); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

func verify(entries []client.AuditEntry) error {
	var before client.AuditEntry
	for _, e := range entries {
		if err := e.Follows(before); err != nil {
			return err
		}
		before = e
	}
	return nil
}

func TestFilters(t *testing.T) {
	log := filled(t, 1100, MaxBytes)
	for want, q := range map[string]client.AuditQuery{
		"[900 1000 1100]": {Refused: true, Limit: 3},
		"[100 200]":       {Refused: true, Limit: 9, Before: 300},
		"[511 513]":       {User: "o*", Since: time.Unix(511, 0), Until: time.Unix(515, 0)},
		"[7]":             {Object: "7", Action: "job.*"},
		"[]":              {Action: "key.*"},
	} {
		var got []uint64
		for _, e := range read(t, log, q) {
			got = append(got, e.Seq)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%+v gave %v, not %s", q, got, want)
		}
	}
}

func TestTamperingBreaksTheChain(t *testing.T) {
	entries := read(t, filled(t, 5, MaxBytes), client.AuditQuery{})
	if err := verify(entries); err != nil || len(entries) != 5 {
		t.Fatal(len(entries), err)
	}
	for want, tamper := range map[string]func([]client.AuditEntry) []client.AuditEntry{
		"entry 3 has been altered":    func(e []client.AuditEntry) []client.AuditEntry { e[2].User = "two"; return e },
		"entry 3 has been replaced":   func(e []client.AuditEntry) []client.AuditEntry { e[2].Detail = nil; e[2].Hash = e[2].Sum(); return e },
		"entry 4 comes after entry 2": func(e []client.AuditEntry) []client.AuditEntry { return slices.Delete(e, 2, 3) },
	} {
		if err := verify(tamper(slices.Clone(entries))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAFullLogDropsItsOldestAndStillVerifies(t *testing.T) {
	entries := read(t, filled(t, 90, 10*(rowOverhead+22)), client.AuditQuery{})
	if err := verify(entries); err != nil || len(entries) != 10 || entries[0].Seq != 81 {
		t.Fatalf("%d entries from %d: %v", len(entries), entries[0].Seq, err)
	}
}
