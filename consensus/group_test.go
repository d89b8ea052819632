package consensus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/internal/grouptest"
)

const counters consensus.Table[int] = "counters"

var errNegative = errors.New("a counter cannot be negative")

type addition struct {
	Key string
	N   int
}

// bank is a group that keeps counters.
type bank struct {
	*grouptest.Fleet
	t    testing.TB
	adds sync.Map // each node's command
}

func newBank(t testing.TB, options grouptest.Options) *bank {
	b, setup := &bank{t: t}, options.Setup
	options.Setup = func(n *grouptest.Node) {
		b.adds.Store(n, consensus.Define(n.Group, "add", applyAddition))
		if setup != nil {
			setup(n)
		}
	}
	b.Fleet = grouptest.New(t, options)
	return b
}

// applyAddition writes before it checks, so that refusals have something to undo.
func applyAddition(tx *consensus.Tx, in addition) (int, error) {
	sum, _ := counters.Get(tx, in.Key)
	sum += in.N
	counters.Put(tx, in.Key, sum)
	switch {
	case in.Key == "panic":
		panic("planted")
	case sum < 0:
		return 0, errNegative
	}
	return sum, nil
}

func (b *bank) submit(ctx context.Context, n *grouptest.Node, key string, amount int) (int, error) {
	command, _ := b.adds.Load(n)
	return command.(consensus.Command[addition, int]).Submit(ctx, addition{key, amount})
}

// add adds one through master i, and checks the sum.
func (b *bank) add(i int, key string, want int) {
	b.t.Helper()
	b.Insist(func(ctx context.Context) error {
		got, err := b.submit(ctx, b.Node(i), key, 1)
		if !errors.Is(err, consensus.ErrNoLeader) && (err != nil || got != want) {
			b.t.Fatalf("%s on m%d is %d, want %d: %v", key, i, got, want, err)
		}
		return err
	})
}

func (b *bank) want(i int, key string, want int) {
	b.t.Helper()
	b.Insist(b.Node(i).Sync)
	b.Node(i).View(func(tx *consensus.Tx) {
		if got, _ := counters.Get(tx, key); got != want {
			b.t.Errorf("%s on m%d is %d, want %d", key, i, got, want)
		}
	})
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestAnyMasterSubmits(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 3})
	for i := range 9 {
		b.add(i%3, "a", i+1)
	}
	for i := range 3 {
		b.want(i, "a", 9)
	}
}

func TestARefusedCommandChangesNothing(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 1})
	b.add(0, "a", 1)
	if _, err := b.submit(t.Context(), b.Node(0), "a", -5); !errors.Is(err, errNegative) {
		t.Errorf("got %v", err)
	}
	_, err := b.submit(t.Context(), b.Node(0), "panic", 1)
	wantError(t, err, "internal error in add: planted")
	_, err = b.submit(t.Context(), b.Node(0), strings.Repeat("k", consensus.MaxCommand), 1)
	wantError(t, err, "too large to record")
	b.want(0, "panic", 0)
	b.add(0, "a", 2)
}

func TestTheLogMakesUpForACrash(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 1})
	for round := range 3 {
		for i := range 10 {
			b.add(0, "a", 10*round+i+1)
		}
		b.Crash(0)
		b.Start(0)
	}
	b.want(0, "a", 30)
}

func TestTheLeaderIsReplaced(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 3})
	for round, end := range []func(int){b.Kill, b.Stop, b.Crash} {
		leader := b.Leader()
		end(leader)
		b.add((leader+1)%3, "a", round+1)
		b.Start(leader)
		b.want(leader, "a", round+1)
	}
}

func TestALaggardCatchesUpFromASnapshot(t *testing.T) {
	t.Parallel()
	loaded := make(chan int, 100)
	b := newBank(t, grouptest.Options{Size: 3, Config: consensus.Config{SnapshotEvery: 2}, Setup: func(n *grouptest.Node) {
		n.OnLoad(func(tx *consensus.Tx) {
			if sum, ok := counters.Get(tx, "a"); ok && n.Name() == "m2" {
				loaded <- sum
			}
		})
	}})
	b.Kill(2)
	for i := range 80 {
		b.add(0, "a", i+1)
	}
	b.Start(2)
	b.want(2, "a", 80)
	if len(loaded) == 0 {
		t.Fatal("OnLoad saw no snapshot")
	}
	b.add(2, "a", 81)
	b.Stop(2)
	b.Start(2)
	b.want(2, "a", 81)
}

func TestLostQuorumIsNamedAndRecovered(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 3})
	b.add(0, "a", 1)
	b.Kill(1)
	b.Kill(2)
	b.Insist(func(ctx context.Context) error {
		if err := b.Node(0).Sync(ctx); !errors.Is(err, consensus.ErrNoLeader) {
			return fmt.Errorf("without a quorum: %w", err)
		}
		return nil
	})
	_, err := b.submit(t.Context(), b.Node(0), "a", 1)
	wantError(t, err, "2 of 3 masters cannot be reached: m1 (m1.test), m2 (m2.test)")
	b.Stop(0)
	b.StartAlone(0)
	b.add(0, "a", 2)
	b.Join(3)
	b.add(3, "a", 3)
}

func TestRemovalKeepsAQuorum(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 3})
	b.Kill(2)
	b.Insist(func(context.Context) error {
		if b.Node(b.Leader()).Members()[2].Reachable {
			return errors.New("m2 still looks reachable")
		}
		return nil
	})
	wantError(t, b.Node(0).Remove(t.Context(), "m1"), "which is no quorum")
	b.Insist(func(ctx context.Context) error { return b.Node(0).Remove(ctx, "m2") })
	leader := b.Leader()
	other := b.Node(1 - leader)
	b.Insist(func(ctx context.Context) error { return other.Remove(ctx, grouptest.Name(leader)) })
	b.add(1-leader, "a", 1)
	wantError(t, other.Remove(t.Context(), other.Name()), "the last master")
}

func TestADeposedLeaderCannotWrite(t *testing.T) {
	t.Parallel()
	var tenures sync.Map
	b := newBank(t, grouptest.Options{Size: 3, Setup: func(n *grouptest.Node) {
		n.WhileLeader(func(ctx context.Context) { tenures.Store(n, ctx) })
	}})
	var old int
	var tenure context.Context
	b.Insist(func(context.Context) error {
		old = b.Leader()
		ctx, _ := tenures.Load(b.Node(old))
		if tenure, _ = ctx.(context.Context); tenure == nil {
			return errors.New("the leader's duty has not begun")
		}
		return nil
	})
	b.Isolate(old)
	<-tenure.Done()
	b.Leader()
	b.Isolate()
	b.add(old, "a", 1)
	_, err := b.submit(context.WithoutCancel(tenure), b.Node(old), "a", 1)
	wantError(t, err, "has stopped leading")
	b.want(old, "a", 1)
}

func TestAnOlderReleaseStopsAtAnUnknownCommand(t *testing.T) {
	t.Parallel()
	novelty, upgraded := map[string]consensus.Command[int, int]{}, false
	b := newBank(t, grouptest.Options{Size: 3, Setup: func(n *grouptest.Node) {
		if n.Name() != "m2" || upgraded {
			novelty[n.Name()] = consensus.Define(n.Group, "novelty", func(*consensus.Tx, int) (int, error) { return 0, nil })
		}
	}})
	old := b.Node(2)
	b.Insist(func(ctx context.Context) error {
		_, err := novelty["m0"].Submit(ctx, 1)
		return err
	})
	wantError(t, old.Wait(), `m2 does not know the command "novelty": upgrade it`)
	b.add(0, "a", 1) // the others go on

	b.Stop(2)
	upgraded = true
	b.Start(2)
	b.want(2, "a", 1)
}

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 1})
	b.add(0, "a", 1)
	state, _, err := b.Node(0).Export()
	if err != nil {
		t.Fatal(err)
	}
	load := func(i int, state io.Reader) error {
		path := filepath.Join(t.TempDir(), "state")
		data, err := io.ReadAll(state)
		return errors.Join(err, os.WriteFile(path, data, 0o600), consensus.Import(consensus.Config{Dir: b.Dir(i), Name: grouptest.Name(i)}, path))
	}
	if err := errors.Join(load(1, state), state.Close()); err != nil {
		t.Fatal(err)
	}
	b.add(0, "a", 2)
	b.Stop(0)
	b.Start(1)
	b.add(1, "a", 2)
	b.Join(2)
	b.want(2, "a", 2)

	wantError(t, load(0, io.MultiReader()), "holds a state already")
	wantError(t, load(3, strings.NewReader(strings.Repeat("x", 1<<16))), "state is damaged (meta page 0")
}

func TestALostOrDamagedFileIsNamed(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 1})
	b.add(0, "a", 1)
	b.Stop(0)
	metaPages := 2 * os.Getpagesize()
	cut := func(data []byte) []byte { return data[:metaPages] }
	garble := func(data []byte) []byte { return append(cut(data), bytes.Repeat([]byte{0x55}, len(data))...) }
	// bbolt itself would use the other meta page, and so lose a commit.
	secondMeta := func(data []byte) []byte { clear(data[metaPages/2 : metaPages]); return data }
	for _, c := range []struct {
		file  string
		spoil func([]byte) []byte
		want  string
	}{
		{"log.db", func([]byte) []byte { return nil }, "log.db has been lost"},
		{"log.db", cut, "log.db is damaged"},
		{"log.db", garble, "log.db is damaged"},
		{"log.db", secondMeta, "log.db is damaged"},
		{"state.db", secondMeta, "state.db is damaged"},
		{"state.db", cut, "state.db is damaged"},
		{"state.db", garble, "state.db is damaged"},
	} {
		dir := t.TempDir()
		data, err := os.ReadFile(filepath.Join(b.Dir(0), c.file))
		if err := errors.Join(err, os.CopyFS(dir, os.DirFS(b.Dir(0))), os.WriteFile(filepath.Join(dir, c.file), c.spoil(data), 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err = consensus.Open(consensus.Config{Dir: dir, Name: "m0"})
		wantError(t, err, c.want)
	}
}

func TestAMasterStopsAtADamagedPage(t *testing.T) {
	t.Parallel()
	b := newBank(t, grouptest.Options{Size: 1})
	key := strings.Repeat("k", 2000) // too long for the table to share a page with another
	b.add(0, key, 1)
	b.Stop(0)
	path := filepath.Join(b.Dir(0), "state.db")
	data, err := os.ReadFile(path)
	for page := range slices.Chunk(data, os.Getpagesize()) {
		if bytes.Contains(page, []byte(key)) {
			clear(page)
		}
	}
	if err := errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	n := b.Start(0)
	b.Leader()
	if _, err := b.submit(t.Context(), n, key, 1); !errors.Is(err, consensus.ErrUncertain) {
		t.Errorf("got %v", err)
	}
	wantError(t, n.Wait(), "state.db is damaged")
}
