package extending

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/policy/run"
	"github.com/brinemesh/brine/policy/state"
)

type motdArgs struct {
	Text string `arg:"name,required" help:"The message of the day."`
	Path string `arg:"path" default:"/etc/motd" help:"The file that holds it."`
}

func planMOTD(_ *state.Call, a motdArgs) (state.Plan, error) {
	old, err := hostfs.Read(a.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return state.Plan{}, err
	}
	if old == a.Text+"\n" {
		return state.Settled("The message is already set"), nil
	}
	return state.Simple("The message would be set", "The message was set", value.MapOf("new", a.Text), func() error {
		return hostfs.WriteText(a.Path, a.Text+"\n")
	}), nil
}

func motdStates() []*state.Func {
	return []*state.Func{state.Define("motd.present", "Keep the message of the day.", planMOTD)}
}

func TestState(t *testing.T) {
	runner := &run.Runner{States: state.NewTable(motdStates())}
	node := &funcs.Node{Table: funcs.NewTable(builtin.All(), runner.Funcs()), Files: funcstest.Files{}}
	line := "state.single motd.present hello path=" + filepath.Join(t.TempDir(), "motd")
	for _, step := range [][2]string{{" test=True", "would be set"}, {"", "was set"}, {"", "is already set"}} {
		if got, err := funcstest.Run(t, node.Copy(), line+step[0]); !strings.Contains(value.Repr(got.Value), step[1]) || err != nil {
			t.Fatalf("got %s, %v; want %q", value.Repr(got.Value), err, step[1])
		}
	}
}
