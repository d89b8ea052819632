package pkgrepo

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

func TestSourcesOfBothKinds(t *testing.T) {
	for file, text := range map[string]string{
		"a.list":    "# a remark\ndeb\t[ arch=amd64,arm64  signed-by=/k ] http://h/  stable main extra\r\ndeb broken\n",
		"a.sources": "# a remark\n\nTypes: deb\nuris: http://h/\nSuites: stable\nX-Note: kept\nComponents: main extra\nSigned-By: /k\nArchitectures: amd64 arm64\n",
	} {
		all := parseSources(file, strings.Split(text, "\n"))
		if want := "deb [arch=amd64,arm64 signed-by=/k] http://h/ stable main extra"; len(all) != 1 || all[0].line() != want {
			t.Fatalf("%s: got %v", file, all)
		}
		all[0].disabled = true
		lines := all[0].render()
		if again := parseSources(file, lines); !again[0].disabled || slices.Contains(lines, "X-Note: kept") != isParagraphs(file) {
			t.Errorf("%s became %q", file, lines)
		}
	}
}

func TestSections(t *testing.T) {
	all := parseSections("f", strings.Split("# top\n[a]\nname = A\ngpgkey=k1\n  k2\n# note\n\n[b]\n", "\n"))
	want := `{'name': 'A', 'gpgkey': 'k1\nk2', 'comments': ['note'], 'file': 'f'}`
	if len(all) != 2 || value.Repr(all[0].describe()) != want || all[0].from != 1 || all[0].to != 6 {
		t.Errorf("got %v", all)
	}
}

func FuzzLinesSurviveRewriting(f *testing.F) {
	f.Add("# deb-src [a=b] cdrom:[Disc 1]/ x y #z")
	f.Fuzz(func(t *testing.T, text string) {
		parseSections("f", strings.Split(text, "\n"))
		for _, s := range parseSources("a.list", strings.Split(text, "\n")) {
			if _, ok := parseLine(s.line()); !ok {
				t.Errorf("%q became %q", text, s.line())
			}
		}
	})
}
