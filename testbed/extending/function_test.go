package extending

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

type countArgs struct {
	Path  string `arg:"path,required" help:"Path on this host."`
	Blank bool   `arg:"blank" default:"true" help:"Count blank lines too."`
}

func countLines(_ *funcs.Call, a countArgs) (any, error) {
	text, err := hostfs.Read(a.Path)
	count := 0
	for line := range strings.Lines(text) {
		if a.Blank || strings.TrimSpace(line) != "" {
			count++
		}
	}
	return count, err
}

func countFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("file.count_lines", "Count the lines of a file.", countLines)}
}

func TestFunction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	if err := hostfs.WriteText(path, "a\n\nb\n"); err != nil {
		t.Fatal(err)
	}
	node := (&funcs.Node{Table: funcs.NewTable(countFuncs())}).Copy()
	for args, want := range map[string]int64{"": 3, " blank=False": 2} {
		if got, err := funcstest.Run(t, node, "file.count_lines "+path+args); got.Value != want || err != nil {
			t.Errorf("with %q: got %v, %v; want %d", args, got.Value, err, want)
		}
	}
}
