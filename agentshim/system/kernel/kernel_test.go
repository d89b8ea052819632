package kernel

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

func TestParametersInAFile(t *testing.T) {
	got := value.Repr(parameters(strings.Split("# a = 1\n; b = 1\n  c=1\nc = 2\t3\r\nremark\nd = |x a=b", "\n")))
	if want := `{'c': '2\t3', 'd': '|x a=b'}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
