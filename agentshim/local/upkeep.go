package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/runlock"
	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const disabledGrain = "state_runs_disabled"

// RefreshNote is the file by which salt-call asks an agent to renew its grains and pillar.
func RefreshNote(cacheDir string) string { return filepath.Join(cacheDir, "brine-refresh") }

type refreshArgs struct {
	Options *value.Map `arg:"kwargs,kwargs" help:"Make no difference: the agent renews both before its next job."`
}

type statesArgs struct {
	States any `arg:"states,required" help:"State functions or globs: a list, or text with commas."`
}

// upkeepFuncs look after the node itself. The agent has its own for refreshing.
func upkeepFuncs() []*funcs.Func {
	refresh := funcs.Define("saltutil.refresh_pillar", "Have this host's agent, if any, renew its grains and pillar.", askForRefresh)
	return []*funcs.Func{
		refresh, refresh.Alias("saltutil.pillar_refresh"), refresh.Alias("saltutil.refresh_grains"),
		funcs.Define("saltutil.clear_cache", "Remove the node's copies of the tree's files.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return true, os.RemoveAll(filepath.Join(c.Opts.Text("cachedir"), "files"))
		}),
		funcs.Define("saltutil.refresh_beacons", "Return True: the agent sees changed beacons within a second.", func(*funcs.Call, funcs.None) (any, error) { return true, nil }),
		funcs.Define("state.clear_cache", "Return an empty list: no compiled states are kept on disk.", func(*funcs.Call, funcs.None) (any, error) { return value.NewList(), nil }),
		funcs.Define("saltutil.running", "Describe the other state runs of a host that has no agent.", listLocalJobs),
		funcs.Define("state.running", "Describe the state runs that are under way or waiting.", listRuns),
		funcs.Define("state.disable", "Keep state functions from running on this node.", func(c *funcs.Call, a statesArgs) (any, error) {
			return a.switchTo(c, "disabled")
		}),
		funcs.Define("state.enable", "Undo state.disable.", func(c *funcs.Call, a statesArgs) (any, error) {
			return a.switchTo(c, "enabled")
		}),
		funcs.Define("state.list_disabled", "List what state.disable has been given.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return c.Invoke("grains.get", []any{disabledGrain}, nil)
		}),
	}
}

func askForRefresh(c *funcs.Call, _ refreshArgs) (any, error) {
	cacheDir := c.Opts.Text("cachedir")
	if _, err := os.Stat(standing.AgentFolder(cacheDir)); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return true, os.WriteFile(RefreshNote(cacheDir), nil, 0o600)
}

func listLocalJobs(c *funcs.Call, _ funcs.None) (any, error) {
	if _, err := os.Stat(standing.AgentFolder(c.Opts.Text("cachedir"))); err == nil {
		return nil, errors.New("only this host's agent knows its jobs; ask it with salt, or use state.running")
	}
	runs, err := runlock.List(c.Ctx, ticketsOf(c))
	jobs := value.NewList()
	for _, r := range runs {
		jobs.Items = append(jobs.Items, value.MapOf("fun", r.Function, "jid", r.JID, "pid", r.PID))
	}
	return jobs, err
}

func (a statesArgs) switchTo(c *funcs.Call, wanted string) (_ any, err error) {
	before := value.Strings(c.Grains.Get(disabledGrain))
	after := slices.Clone(before)
	var lines []string
	for _, name := range funcs.Words(a.States) {
		verb := wanted
		switch i := slices.Index(after, name); {
		case (i >= 0) == (wanted == "disabled"):
			verb = "already " + wanted
		case i >= 0:
			after = slices.Delete(after, i, i+1)
		default:
			after = append(after, name)
		}
		lines = append(lines, "Info: "+name+" state "+verb+".")
	}
	if !slices.Equal(before, after) {
		_, err = c.Invoke("grains.setval", []any{disabledGrain, value.From(after)}, nil)
	}
	return value.MapOf("res", true, "msg", strings.Join(lines, "\n")), err
}
