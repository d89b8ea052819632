package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
)

func jid(n int) string { return fmt.Sprintf("%020d", n) }

func open(t rapid.TB, dir string) *Journal {
	j, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestAJournalMatchesItsModelAcrossRestarts(t *testing.T) {
	dirs := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(dirs, "")
		j, begun, waiting := open(t, dir), map[string]bool{}, map[string]*endpoint.Result{}
		defer func() { j.Close() }()
		for _, action := range rapid.SliceOfN(rapid.IntRange(0, 3), 0, 12).Draw(t, "actions") {
			switch id := jid(rapid.IntRange(0, 2).Draw(t, "job")); {
			case action == 0:
				j.Close()
				j = open(t, dir)
			case action == 1 && begun[id]:
				waiting[id] = &endpoint.Result{JID: id, Return: rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "return")}
				if err := j.Finish(*waiting[id]); err != nil {
					t.Fatal(err)
				}
			case action == 2:
				j.Forget(id)
				delete(waiting, id)
			default:
				if err := j.Begin(id); errors.Is(err, ErrRepeat) != begun[id] {
					t.Fatalf("Begin(%s): %v", id, err)
				}
				begun[id] = true
			}
			for n := range 3 {
				if got, err := j.Result(jid(n)); err != nil || !reflect.DeepEqual(got, waiting[jid(n)]) {
					t.Fatalf("Result(%d) = %v, %v", n, got, err)
				}
			}
		}
	})
}

func TestDamageCostsOnlyWhatIsDamaged(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	if _, err := Open(dir); !errors.Is(err, datadir.ErrLocked) {
		t.Errorf("a second agent: %v", err)
	}
	err := errors.Join(j.Begin(jid(1)), j.Finish(endpoint.Result{JID: jid(2)}), j.Finish(endpoint.Result{JID: jid(3)}))
	_, torn := j.log.WriteString("00000")
	if err = errors.Join(err, torn, j.Close(), os.Truncate(filepath.Join(dir, jid(2)+resultSuffix), 9)); err != nil {
		t.Fatal(err)
	}
	j = open(t, dir)
	if _, err := j.Result(jid(2)); !errors.Is(err, errDamaged) || !slices.Equal(j.Waiting(), []string{jid(3)}) {
		t.Errorf("%v, and %q wait", err, j.Waiting())
	}
	if err := errors.Join(j.Begin(jid(4)), j.Close()); err != nil {
		t.Fatal(err)
	}
	j = open(t, dir)
	defer j.Close()
	for _, n := range []int{1, 4} {
		if err := j.Begin(jid(n)); !errors.Is(err, ErrRepeat) {
			t.Errorf("job %d: %v", n, err)
		}
	}
}

func TestWithoutADiskResultsWaitInMemoryUpToALimit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	j := open(t, dir)
	defer j.Close()
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if j.Begin(jid(1)) == nil || j.Finish(endpoint.Result{JID: jid(1), Return: make([]byte, maxUnwritten)}) == nil {
		t.Error("the lost disk is not reported")
	}
	if result, err := j.Result(jid(1)); result == nil || len(result.Return) != maxUnwritten {
		t.Errorf("the result is gone: %v", err)
	}
	if err := j.Begin(jid(2)); !errors.Is(err, ErrFull) {
		t.Errorf("a full journal: %v", err)
	}
	j.Forget(jid(1))
	if err := j.Begin(jid(2)); errors.Is(err, ErrFull) || errors.Is(err, ErrRepeat) {
		t.Errorf("an emptied journal: %v", err)
	}
}
