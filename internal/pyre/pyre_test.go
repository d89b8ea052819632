package pyre

import (
	"errors"
	"strings"
	"testing"
)

func mustCompile(t *testing.T, pattern string) *Regexp {
	t.Helper()
	re, err := Compile(pattern, 0)
	if err != nil {
		t.Fatal(err)
	}
	return re
}

func TestSubAgreesWithPython(t *testing.T) {
	for _, c := range [][4]string{
		{`(?P<a>\w+)-(\d+)`, `\2\g<a>\g<1>\n`, "wéb-01!", "01wébwéb\n!"},
		{`(?<=a)b(?!c)`, "X", "ab abc", "aX abc"},
		{`x*`, "-", "axb", "-a--b-"},
		{`.*?`, "-", "ab", "-----"},
		{`a\Z`, "X", "a\n", "a\n"},
		{`a$`, "X", "a\n", "X\n"},
		{`(?m)^`, "#", "a\nb", "#a\n#b"},
		{`a{,2}b{x}`, "X", "aaab{x}", "aX"},
		{`[]a-c[-]`, "", "]b[-d", "d"},
		{`[a-z-[b]]`, "X", "b] -]", "X X"},
		{`a*+a`, "X", "aaa", "aaa"},
		{"(?x) a \\  b # note\n [ ]", "X", "a b ", "X"},
		{`(?a)\w+\W`, "X", "abéc", "Xc"},
		{`(?i:a)b`, "X", "Ab AB", "X AB"},
		{`(?P<q>['"]).*?(?P=q)`, "S", `'a"' "b"`, "S S"},
		{`(<)?a(?(1)>|!)`, `[\1]`, "<a> a!", "[<] []"},
		{`\101\x42\u0043\_`, `\.\\\0`, "ABC_", "\\.\\\x00"},
	} {
		got, _, err := mustCompile(t, c[0]).Sub(c[1], c[2], 0)
		if err != nil || got != c[3] {
			t.Errorf("sub(%q, %q, %q) = %q, %v; want %q", c[0], c[1], c[2], got, err, c[3])
		}
	}
}

func TestAnchoredForms(t *testing.T) {
	re := mustCompile(t, `a|(ab)`)
	if m, _ := re.Match("ba"); m != nil {
		t.Error("Match found a match after the start")
	}
	if m, _ := re.Search("ba"); m == nil || m.Groups()[0] != nil {
		t.Errorf("Search = %v, want a match without group 1", m)
	}
	if m, _ := re.FullMatch("ab"); m == nil || m.Groups()[0] != "ab" {
		t.Errorf("FullMatch = %v, want the second branch", m)
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{
		`(`, `)`, `[a`, `*a`, `a**`, `\q`, `\1`, `[z-a]`, `(?P<1>a)`, `(?<n>a)`, `a\`, `a{9999999999}`, strings.Repeat("(", 1000),
	} {
		if _, err := Compile(pattern, 0); err == nil {
			t.Errorf("Compile(%.20q) succeeded", pattern)
		}
	}
}

func TestBacktrackingMeetsTheTimeLimit(t *testing.T) {
	t.Parallel()
	if _, err := mustCompile(t, `(a+)+$`).Search(strings.Repeat("a", 80) + "!"); !errors.Is(err, ErrTimeout) {
		t.Errorf("err = %v, want a timeout", err)
	}
}

func FuzzEscapedTextMatchesItself(f *testing.F) {
	f.Add(`a.b*[c] \d{2}(?P<x>é)#`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Compile(text, 0) // any pattern may be refused, but none may panic
		if len(text) > MaxPattern/2 {
			return
		}
		if m, err := mustCompile(t, Escape(text)).FullMatch(text); m == nil {
			t.Errorf("%q does not match itself: %v", text, err)
		}
	})
}
