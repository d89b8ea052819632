package standing

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

var book = Book{Option: "orders", File: "orders.conf"}

func newNode(t *testing.T) *funcs.Node {
	dir := t.TempDir()
	if err := os.Mkdir(AgentFolder(dir), 0o700); err != nil {
		t.Fatal(err)
	}
	return &funcs.Node{
		Opts:   value.MapOf("cachedir", dir, "config_dir", dir, "orders", value.MapOf("own", 1, "gone", 2)),
		Pillar: value.MapOf("orders", value.MapOf("given", 3)),
	}
}

func TestEditsLastUntilTheirSourceIsReadAgain(t *testing.T) {
	n := newNode(t)
	want := func(entries string) {
		t.Helper()
		if got, err := book.Read(n); err != nil || value.Str(got.All()) != entries {
			t.Errorf("got %s (%v), want %s", value.Str(got.All()), err, entries)
		}
	}
	err := book.Edit(n.Copy().NewCall(t.Context()), true, func(e Entries) {
		e.holderOf("given").Set("given", int64(4))
		e.Own.Delete("gone")
	})
	if saved := value.Str(book.Saved(n)); err != nil || saved != "{'own': 1}" {
		t.Errorf("saved %s: %v", saved, err)
	}
	want("{'given': 4, 'own': 1}")
	n.Pillar = value.MapOf("orders", value.MapOf("given", 5))
	want("{'given': 5, 'own': 1}")
	if err := book.Reset(n); err != nil {
		t.Fatal(err)
	}
	want("{'given': 5, 'own': 1, 'gone': 2}")
}

func TestNoEditIsLostToAnother(t *testing.T) {
	n := newNode(t)
	var editors sync.WaitGroup
	for i := range 4 {
		c := n.Copy().NewCall(t.Context())
		editors.Go(func() {
			if err := book.Edit(c, false, func(e Entries) { e.Own.Set(fmt.Sprint(i), true) }); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	if got, _ := book.Read(n); got.Own.Len() != 6 {
		t.Errorf("got %s", value.Str(got.Own))
	}
}
