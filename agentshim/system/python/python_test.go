package python

import (
	"fmt"
	"testing"
)

func TestRequirements(t *testing.T) {
	var got []string
	for _, spec := range specs("Foo_Bar>=1,<2, zope.interface[test],git+file:///srv/x#egg=Baz") {
		got = append(got, project(spec))
	}
	if want := "[foo-bar zope-interface baz]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
