package inifile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
)

func TestRepeatedKeysStay(t *testing.T) {
	f := parse("[php]\nextension=a\nextension=b\n", "=")
	f.Update(value.MapOf("php", value.MapOf("limit", 1)))
	if got := f.Text(false); got != "[php]\nextension=a\nextension=b\nlimit=1\n" {
		t.Errorf("got %q", got)
	}
}

func TestAFileWithoutChangesIsNotWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.ini")
	if err := os.WriteFile(path, []byte("a=1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if save, err := (Format{}).Edit(path, func(f *File) { f.Update(value.MapOf("a", 1)) }); save != nil || err != nil {
		t.Errorf("it would be written (%v)", err)
	}
}

func TestWhatIsSetIsReadBack(t *testing.T) {
	line := rapid.SampledFrom([]string{"[a]", "[b]", "x=1", "y = 2 ", "#x=3", "; note", "", "  more", "flag", "=", "[]"})
	rapid.Check(t, func(t *rapid.T) {
		f := parse(strings.Join(rapid.SliceOf(line).Draw(t, "lines"), "\n"), "=")
		settings := value.MapOf("a", value.MapOf("x", "new"))
		f.Update(settings)
		if changes := parse(f.Text(true), "=").Section("a").Text("x"); !strings.HasPrefix(changes, "new") {
			t.Fatalf("%q gives %q", f.Text(true), changes)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("top=1\n[a]\n#x=1\nx=2\n  more\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := parse(text, "=")
		if file.Update(value.MapOf("fresh", value.MapOf("key", "v"))); file.Section("fresh").Text("key") != "v" || !strings.Contains(file.Text(true), "key = v\n") {
			t.Errorf("the key is missing from %q", file.Text(true))
		}
	})
}
