package glob_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/glob"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "", true},
		{"", "a", false},
		{"*", "", true},
		{"web", "web1", false},
		{"WEB1", "web1", false},
		{"web?", "webé", true},
		{"*.sls", "a/.b.sls", true},
		{"a*b*c", "abxbc\nc", true},
		{"web[1-3]", "web2", true},
		{"web[!1]", "web1", false},
		{"web[^1]", "web1", true},
		{"[]]", "]", true},
		{"[!]]", "a", true},
		{"[a-]", "-", true},
		{"[a-c-e]", "d", false},
		{"[z-a]", "m", false},
		{"[!z-a]", "m", true},
		{"[é-ü]", "ö", true},
		{"a[", "a[", true},
		{"[]", "[]", true},
		{"[!]", "[!]", true},
		{`a\*`, `a\b`, true},
		{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 500), false},
	} {
		if got := glob.Match(c.pattern, c.name); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.name, got)
		}
	}
}

func TestFilterKeepsOrder(t *testing.T) {
	if got := glob.Filter("w*", []string{"w2", "db", "w1"}); !slices.Equal(got, []string{"w2", "w1"}) {
		t.Errorf("got %q", got)
	}
}

func TestAgreesWithPathMatchOnSharedSyntax(t *testing.T) {
	parts := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "é", "*", "?", "[ab]", "[a-c]"}))
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(parts.Draw(t, "pattern"), "")
		name := rapid.StringMatching("[abcd]{0,6}").Draw(t, "name")
		want, err := path.Match(pattern, name)
		if got := glob.Match(pattern, name); err != nil || got != want {
			t.Fatalf("Match(%q, %q) = %v, want %v (%v)", pattern, name, got, want, err)
		}
	})
}

func FuzzMatch(f *testing.F) {
	f.Add("web[!1-3]*?", "web4.x")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if got := glob.Match(pattern, name); glob.IsLiteral(pattern) && got != (pattern == name) {
			t.Fatalf("Match(%q, %q) = %v", pattern, name, got)
		}
	})
}
