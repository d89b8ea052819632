package states_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/states"
)

// Arguments are inspected on first use, so a faulty declaration would otherwise wait for a user.
func TestEveryStateIsDeclaredInFull(t *testing.T) {
	table := states.Table()
	for _, name := range table.Names() {
		f := table.Lookup(name)
		if !f.Declares("name") || !strings.HasSuffix(f.Doc, ".") {
			t.Errorf("%s must take a name, and be described in a sentence", name)
		}
		if f.Watch != nil && !f.Watch.Declares("name") {
			t.Errorf("the watch handler of %s must take a name", name)
		}
	}
}
