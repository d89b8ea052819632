package outputter_test

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestFormats(t *testing.T) {
	disks := value.MapOf("web1", []any{value.MapOf("name", "sda", "size_gb", 20)})
	for _, c := range []struct {
		name    string
		data    any
		options outputter.Options
		want    string
	}{
		{"", disks, outputter.Options{}, "web1:\n    |_\n      ----------\n      name:\n          sda\n      size_gb:\n          20"},
		{"json", disks, outputter.Options{Indent: new(-1)}, `{"web1": [{"name": "sda", "size_gb": 20}]}`},
		{"yaml", disks, outputter.Options{Indent: new(-1)}, "{web1: [{name: sda, size_gb: 20}]}"},
		{"table", disks, outputter.Options{}, "web1:\n----------\n    ------------------\n    | Name | Size Gb |\n    ------------------\n    | sda  |    20   |\n    ------------------"},
		{"key", value.MapOf("minions_pre", []string{"b", "a"}), outputter.Options{}, "Unaccepted Keys:\na\nb"},
		{"key", value.MapOf("other", 1), outputter.Options{}, "other:\n    1"},
		{"highstate", value.MapOf("web1", value.MapOf("x", value.MapOf("result", true))), outputter.Options{}, "web1:\n    ----------\n    x:\n        ----------\n        result:\n            True"},
		{"nested", value.MapOf("web1", "no"), outputter.Options{Color: true, Failed: true}, "\x1b[0;31mweb1\x1b[0;0m:\n    \x1b[0;32mno\x1b[0;0m"},
		{"quiet", disks, outputter.Options{}, ""},
	} {
		if got, err := outputter.Format(c.name, c.data, c.options); got != c.want || err != nil {
			t.Errorf("%s of %s:\n got %q, %v\nwant %q", c.name, value.Repr(c.data), got, err, c.want)
		}
	}
}

func TestNoNodeCanCommandTheTerminal(t *testing.T) {
	keys := rapid.OneOf(oracle.Text(), rapid.SampledFrom([]string{"result", "changes", "comment", "a_|-b_|-c_|-d", "minions"})).AsAny()
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.OneOf(oracle.Data(3, keys), rapid.Just[any]([]byte("\a\x1b[2J"))).Draw(t, "data")
		for _, name := range outputter.Names() {
			text, err := outputter.Format(name, value.MapOf("web1", data), outputter.Options{Terminal: true})
			commands := func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }
			if err != nil || strings.ContainsFunc(text, commands) {
				t.Fatalf("%s gave %q, %v", name, text, err)
			}
		}
	})
}

func TestUnknownNamesAreRefused(t *testing.T) {
	if err := outputter.Check("jsno"); err == nil || !strings.Contains(err.Error(), "did you mean 'json'?") {
		t.Errorf("jsno: %v", err)
	}
	if outputter.CheckStateOutput("brief") == nil || outputter.CheckStateOutput("Terse_id") != nil {
		t.Error("want brief refused, and Terse_id taken")
	}
}
