package textedit

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
)

// The transcripts in testbed/conform compare each edit with Salt's.

var texts = rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a=1", "#a=2", " b", "é", "\n", "\n", "\r\n"})), func(parts []string) string { return strings.Join(parts, "") })

func TestASecondEditChangesNothing(t *testing.T) {
	for name, edit := range map[string]func(string) (string, error){
		"block": Block{Start: "<", End: ">", Content: "x\ny", Append: true}.Edit,
		"replace": func(text string) (string, error) {
			after, _, err := Replace{Pattern: "^a=.*", Repl: "a=9", Flags: int64(8), Append: true}.Edit(text)
			return after, err
		},
		"keyvalue": func(text string) (string, error) {
			return KeyValue{Separator: "=", Count: 1, Append: true}.Edit(text, value.MapOf("k", 9)).Text, nil
		},
	} {
		rapid.Check(t, func(t *rapid.T) {
			once, errOnce := edit(texts.Draw(t, "text"))
			if twice, err := edit(once); twice != once || err != nil || errOnce != nil {
				t.Fatalf("%s made %q of %q (%v, %v)", name, twice, once, errOnce, err)
			}
		})
	}
}

func TestEncodingsGiveTextBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		encoding, _ := FindEncoding(rapid.SampledFrom([]string{"utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be"}).Draw(t, "encoding"))
		text := texts.Draw(t, "text")
		data, _ := encoding.Encode(text, "strict")
		if back, err := encoding.Decode(data); back != text || err != nil {
			t.Fatalf("got %q, %v", back, err)
		}
	})
}

func TestBytesThatAreNotUTF8Survive(t *testing.T) {
	if after, _, err := (Replace{Pattern: "b", Repl: "é"}).Edit("caf\xe9 b\n"); after != "caf\xe9 é\n" || err != nil {
		t.Errorf("got %q, %v", after, err)
	}
}

func FuzzLine(f *testing.F) {
	f.Add("a\nb\n", "a", "b", uint8(0))
	f.Fuzz(func(t *testing.T, text, after, before string, mode uint8) {
		l := Line{Content: "new", After: after, Before: before, Indent: true, Mode: []string{"ensure", "insert"}[mode%2]}
		if edited, err := l.Edit(text); err == nil && !strings.Contains(edited, "new") {
			t.Errorf("the line is missing from %q", edited)
		}
	})
}
