package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/grains"
	"github.com/brinemesh/brine/agentshim/runlock"
	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/agentshim/states"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/run"
)

// Runner returns the runner of a host's states.
func Runner() *run.Runner {
	return &run.Runner{States: states.Table(), Extensions: extension.States, Lock: lockRuns, Hold: awaitResume, Grains: reloadGrains}
}

// FreshGrains gathers a host's grains anew. As in Salt, an edit of the option
// grains in configDir counts too.
func FreshGrains(ctx context.Context, opts *value.Map, configDir string) (*value.Map, error) {
	opts = opts.Clone()
	if configDir != "" {
		edited, err := saltconf.ReadMinion(configDir)
		if err != nil {
			return nil, err
		}
		if edited.IsSet("grains") {
			opts.Set("grains", edited.Opts.Get("grains"))
		}
	}
	return grains.Collect(ctx, opts, configDir)
}

func reloadGrains(c *funcs.Call) (*value.Map, error) {
	opts := c.Opts.Clone()
	opts.Delete("grains") // it holds the old ones by now
	return FreshGrains(c.Ctx, opts, opts.Text("config_dir"))
}

func ticketsOf(c *funcs.Call) string { return filepath.Join(c.Opts.Text("cachedir"), "brine-runs") }

func lockRuns(c *funcs.Call, queue int) (func(), error) {
	self := runlock.Run{Function: "state.apply", JID: cmp.Or(c.Published.Text("jid"), "0"), PID: os.Getpid()}
	if function := c.Published.Text("fun"); strings.HasPrefix(function, "state.") {
		self.Function = function
	}
	unlock, err := runlock.Take(c.Ctx, ticketsOf(c), self, queue)
	if busy, ok := errors.AsType[*runlock.BusyError](err); ok {
		return nil, &run.BusyError{Holders: describeRuns(busy.Ahead)}
	}
	if err != nil && c.Ctx.Err() == nil {
		// The run may be the very one that clears a full disk.
		c.Logger().Warn("This run cannot tell whether another is under way", "error", err)
		return func() {}, nil
	}
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.WriteFile(standing.RunNote(c.Opts.Text("cachedir")), []byte(self.JID), 0o600) // only beacons would miss it
		unlock()
	}, nil
}

func listRuns(c *funcs.Call, _ funcs.None) (any, error) {
	runs, err := runlock.List(c.Ctx, ticketsOf(c))
	return describeRuns(runs), err
}

func describeRuns(runs []runlock.Run) (lines []string) {
	for _, r := range runs {
		started := "an unknown time"
		if len(r.JID) >= 20 {
			if at, err := time.Parse("20060102150405.000000", r.JID[:14]+"."+r.JID[14:20]); err == nil {
				started = at.Format("2006, Jan 02 15:04:05.000000")
			}
		}
		lines = append(lines, fmt.Sprintf("The function %q is running as PID %d and was started at %s with jid %s", r.Function, r.PID, started, r.JID))
	}
	return lines
}
