package blobs_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/consensus/internal/grouptest"
)

// fleet is three masters with a store each, whose grace is over at the second repair.
type fleet struct {
	*grouptest.Fleet
	t      *testing.T
	stores map[string]*blobs.Store
	kept   []string
}

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	f := &fleet{t: t, stores: map[string]*blobs.Store{}}
	f.Fleet = grouptest.New(t, grouptest.Options{Size: 3, Setup: func(n *grouptest.Node) {
		s, err := blobs.Open(blobs.Config{Dir: filepath.Join(n.Dir, "blobs"), Group: n.Group, Grace: time.Nanosecond})
		if err != nil {
			t.Fatal(err)
		}
		s.Keep(func(yield func(string)) {
			for _, hash := range f.kept {
				yield(hash)
			}
		})
		for name, handler := range s.Streams() {
			n.Streams[name] = handler
		}
		f.stores[n.Name()] = s
	}})
	return f
}

func (f *fleet) store(i int) *blobs.Store { return f.stores[grouptest.Name(i)] }

func (f *fleet) path(i int, hash string) string { return filepath.Join(f.Dir(i), "blobs", hash) }

func (f *fleet) holds(i int, data []byte) bool {
	got, err := os.ReadFile(f.path(i, blobs.Hash(data)))
	return err == nil && bytes.Equal(got, data)
}

// plant gives a blob to one master alone.
func (f *fleet) plant(i int, data []byte) string {
	hash, err := f.store(i).PutLocal(data)
	if err != nil {
		f.t.Fatal(err)
	}
	return hash
}

func (f *fleet) repair(i int) (lost []string) {
	f.Insist(func(ctx context.Context) (err error) {
		lost, err = f.store(i).Repair(ctx)
		return err
	})
	return lost
}

func TestPutNeedsAMajority(t *testing.T) {
	f := newFleet(t)
	f.Kill(2)
	for _, data := range [][]byte{{}, []byte("small"), bytes.Repeat([]byte("large"), 1<<18)} {
		for range 2 {
			hash, err := f.store(0).Put(t.Context(), data)
			if err != nil || hash != blobs.Hash(data) || !f.holds(0, data) || !f.holds(1, data) {
				t.Errorf("%d bytes are not on both masters: %v", len(data), err)
			}
		}
	}
	f.Kill(1)
	if _, err := f.store(0).Put(t.Context(), []byte("alone")); !errors.Is(err, consensus.ErrNoLeader) {
		t.Errorf("without a majority: %v", err)
	}
}

func TestGetMendsAMissingOrDamagedCopy(t *testing.T) {
	f := newFleet(t)
	data := []byte("a pack")
	hash := f.plant(2, data)
	if err := os.WriteFile(f.path(1, hash), []byte("a pock"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i := range 2 {
		if got, err := f.store(i).Get(t.Context(), hash); !bytes.Equal(got, data) || !f.holds(i, data) {
			t.Errorf("m%d got %q: %v", i, got, err)
		}
	}
	if _, err := f.store(0).Get(t.Context(), blobs.Hash(nil)); !errors.Is(err, blobs.ErrNotFound) {
		t.Errorf("a blob that nobody has: %v", err)
	}
	if _, err := f.store(0).Get(t.Context(), "../log.db"); err == nil || !strings.Contains(err.Error(), "not the hash") {
		t.Errorf("a path: %v", err)
	}
}

func TestRepairFetchesAndCollects(t *testing.T) {
	f := newFleet(t)
	wanted, unwanted, renewed := []byte("wanted"), []byte("unwanted"), []byte("renewed")
	f.kept = []string{f.plant(1, wanted), blobs.Hash([]byte("lost"))}
	f.plant(0, unwanted)
	f.plant(0, renewed)
	if lost := f.repair(0); !slices.Equal(lost, f.kept[1:]) || !f.holds(0, wanted) || !f.holds(0, unwanted) {
		t.Fatalf("the first repair must fetch, and remove nothing; it lost %v", lost)
	}
	f.plant(0, renewed)
	f.repair(0)
	if !f.holds(0, wanted) || f.holds(0, unwanted) || !f.holds(0, renewed) {
		t.Error("the second repair must remove the unwanted blob, and no other")
	}
}
