package yaml

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

// documents generates lines that look like YAML, and often are.
func documents() *rapid.Generator[string] {
	indent := rapid.SampledFrom([]string{"", "", "", "  ", "  ", "    ", " ", "- ", "  - ", "- - "})
	key := rapid.OneOf(rapid.StringMatching(`[a-z]{2}: `), rapid.SampledFrom([]string{"", "", "1: ", "'k' : ", `"q":`, "k:"}))
	whole := rapid.SampledFrom([]string{
		"", "", "", "word", "two words  ", "0644", "no", "-1", "a:b", "a#b", "x # y", "# y", "é", "'it''s'", `"a\n\"b"`,
		"|", "|-", ">", ">- # y", "[]", "[a, 'b', [1], ]", `{a: 1, "b":2}`, "{a: [x,", "y], b: 2}", "http://h/?a=1",
	})
	soup := oracle.Soup(5, "a", " ", ":", "-", ",", "[", "]", "{", "}", "'", `"`, "#", `\`, "\t", "?", "---", "...", "|", "+", "&x ", "*x")
	line := rapid.Custom(func(t *rapid.T) string {
		return indent.Draw(t, "indent") + key.Draw(t, "key") + rapid.OneOf(whole, whole, soup).Draw(t, "value") + "\n"
	})
	return rapid.Map(rapid.SliceOfN(line, 1, 6), func(lines []string) string { return strings.Join(lines, "") })
}

// checkLoaders holds the three ways of loading to one result.
func checkLoaders(t *testing.T, text string) (quickly bool) {
	t.Helper()
	want, err := loadFull(text)
	if bad, ok := errors.AsType[*Error](err); err != nil && (!ok || bad.Line < 1 || bad.Column < 1) {
		t.Fatalf("%q: error has no position: %v", text, err)
	}
	if doc, parseErr := Parse(text); (err == nil) != (parseErr == nil) || err == nil && value.Repr(doc.Value) != value.Repr(want) {
		t.Fatalf("%q: Parse and Load differ", text)
	}
	got, ok := loadQuick(text)
	if ok && (err != nil || value.Repr(got) != value.Repr(want)) {
		t.Fatalf("%q: the short cut gives %s, the full parser %s, %v", text, value.Repr(got), value.Repr(want), err)
	}
	return ok
}

func TestQuickAgreesWithFullParser(t *testing.T) {
	texts, taken := oracle.Examples(documents(), 10_000), 0
	for _, text := range texts {
		checkLoaders(t, strings.TrimSuffix(text, "\n"))
		if checkLoaders(t, text) {
			taken++
		}
	}
	if taken < len(texts)/10 {
		t.Errorf("the short cut read only %d of %d documents", taken, len(texts))
	}
}

func FuzzLoad(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Add(states(1))
	f.Fuzz(func(t *testing.T, text string) { checkLoaders(t, text) })
}

func states(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, `# Site %d
site-%[1]d:
  file.managed:
    - name: /etc/nginx/sites/%[1]d.conf
    - mode: '0644'
    - context: {port: 80, names: [a, "b"]}
    - contents: |
        server {
          listen 80;
        }
    - require:
      - pkg: nginx
`, i)
	}
	return b.String()
}

func TestStatesTakeFewAllocations(t *testing.T) {
	const count, most = 100, 50
	text := states(count)
	if _, ok := loadQuick(text); !ok {
		t.Fatal("ordinary states need the full parser")
	}
	if n := testing.AllocsPerRun(1, func() { loadQuick(text) }) / count; n > most {
		t.Errorf("%.0f allocations for a state, want at most %d", n, most)
	}
}

func BenchmarkLoad(b *testing.B) {
	text := states(100)
	for name, load := range map[string]func(string) (any, error){"quick": Load, "full": loadFull} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := load(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
