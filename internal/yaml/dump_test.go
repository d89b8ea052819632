package yaml

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestDump(t *testing.T) {
	shared := value.NewList(int64(1))
	twice := value.MapOf("b", shared, "a", value.MapOf("c", shared))
	for _, c := range []struct {
		v    any
		o    Options
		want string
	}{
		{"yes", Options{}, "'yes'\n"},
		{[]any{"0644", "a: b", "x\ny", 1e20, nil}, Options{}, "['0644', 'a: b', 'x\n\n    y', 1.0e+20, null]\n"},
		{twice, Options{}, "b: &id001 [1]\na:\n  c: *id001\n"},
		{twice, Options{Flow: FlowNever, SortKeys: true}, "a:\n  c: &id001\n  - 1\nb: *id001\n"},
		{twice, Options{Flow: FlowAlways, NoAliases: true}, "{b: [1], a: {c: [1]}}\n"},
		{[]any{struct{}{}}, Options{}, "[NULL]\n"},
		{[]any{struct{}{}}, Options{Default: func(any) (any, error) { return "é", nil }, EscapeUnicode: true}, "[\"\\xE9\"]\n"},
	} {
		if got, err := Dump(c.v, c.o); err != nil || got != c.want {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

func TestDumpLimits(t *testing.T) {
	loop := value.NewList()
	loop.Items = append(loop.Items, loop)
	if _, err := Dump(loop, Options{NoAliases: true}); !errors.Is(err, value.ErrTooDeep) {
		t.Errorf("a list inside itself: %v", err)
	}
	long, bomb := strings.Repeat("x", 1<<20), value.NewList()
	for range 100 {
		bomb.Items = append(bomb.Items, long)
	}
	if _, err := Dump(bomb, Options{}); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("100 MiB of text: %v", err)
	}
}

func checkRoundTrip(t *testing.T, v any) {
	t.Helper()
	for _, flow := range []Flow{FlowLeaves, FlowNever, FlowAlways} {
		text, err := Dump(v, Options{Flow: flow, Width: 30})
		if err != nil {
			t.Fatal(err)
		}
		if back, err := Load(text); err != nil || value.Repr(back) != value.Repr(v) {
			t.Fatalf("%s was written as %q and read as %s, %v", value.Repr(v), text, value.Repr(back), err)
		}
	}
}

func TestLoadUndoesDump(t *testing.T) {
	for _, v := range oracle.Examples(oracle.Data(3, oracle.Scalar()), 500) {
		checkRoundTrip(t, v)
	}
}

func FuzzDump(f *testing.F) {
	f.Add("a: 'b'\n  #c ")
	f.Fuzz(func(t *testing.T, s string) {
		if utf8.ValidString(s) {
			checkRoundTrip(t, value.MapOf(s, value.NewList(s)))
		}
	})
}
