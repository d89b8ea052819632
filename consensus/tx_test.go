package consensus

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// txModel runs a store beside a map that should agree with it.
type txModel struct {
	tx          *Tx
	rows, saved map[string]string
}

const modelBucket = "bucket"

func drawKey(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "~", "\x00", "\xff"}), 0, 3).Draw(t, "key"), "")
}

func (m *txModel) Put(t *rapid.T) {
	// Long values spread the keys over many pages.
	key, value := drawKey(t), strings.Repeat("v", rapid.SampledFrom([]int{0, 1, 3000}).Draw(t, "size"))
	m.tx.Put(modelBucket, key, []byte(value))
	m.rows[key] = value
}

func (m *txModel) Get(t *rapid.T) {
	key := drawKey(t)
	want, present := m.rows[key]
	if got := m.tx.Get(modelBucket, key); string(got) != want || (got != nil) != present {
		t.Fatalf("%q has %d bytes (nil: %v), want %d", key, len(got), got == nil, len(want))
	}
}

// Scan goes either way, and may delete as it goes.
func (m *txModel) Scan(t *rapid.T) {
	prefix, bound := drawKey(t), drawKey(t)
	prefix = prefix[:len(prefix)/2]
	back, deleting := rapid.Bool().Draw(t, "back"), rapid.IntRange(0, 3).Draw(t, "deleting") == 3
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(m.rows)), func(key string) bool {
		return !strings.HasPrefix(key, prefix) || (bound != "" && back != (key < bound))
	})
	scan := m.tx.Scan
	if back {
		scan = m.tx.ScanBack
		slices.Reverse(want)
	}
	var got []string
	for key := range scan(modelBucket, prefix, bound) {
		if got = append(got, key); deleting {
			m.tx.Delete(modelBucket, key)
			delete(m.rows, key)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (m *txModel) Refuse(t *rapid.T) {
	before := len(m.tx.store.changes)
	m.tx.Put(modelBucket, drawKey(t), []byte("undone"))
	m.tx.Delete(modelBucket, drawKey(t))
	if err := m.tx.store.rewind(before); err != nil {
		t.Fatal(err)
	}
}

func (m *txModel) Commit(t *rapid.T) {
	m.tx.store.applied.Index++
	if err := m.tx.store.commit(); err != nil {
		t.Fatal(err)
	}
	m.saved = maps.Clone(m.rows)
}

func (m *txModel) Crash(t *rapid.T) {
	m.tx.store.close()
	if err := m.tx.store.open(); err != nil {
		t.Fatal(err)
	}
	m.rows = maps.Clone(m.saved)
}

func (m *txModel) Check(t *rapid.T) {
	got := map[string]string{}
	for key, value := range m.tx.Scan(modelBucket, "", "") {
		got[key] = string(value)
	}
	if !maps.Equal(got, m.rows) {
		t.Fatalf("the store has %q, want %q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(m.rows)))
	}
}

func TestATxIsAnOrderedMap(t *testing.T) {
	t.Parallel()
	tempDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		s := &store{path: filepath.Join(tempDir(), stateFile)}
		if err := s.open(); err != nil {
			t.Fatal(err)
		}
		defer s.close()
		m := &txModel{tx: &Tx{store: s, writable: true}, rows: map[string]string{}, saved: map[string]string{}}
		for range 30 {
			m.Put(t)
		}
		t.Repeat(rapid.StateMachineActions(m))
	})
}
