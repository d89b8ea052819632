package extension

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type stateArgs struct {
	Name any        `arg:"name" help:"For the extension."`
	Rest *value.Map `arg:"kwargs,kwargs" help:"For the extension."`
}

// States returns the extensions' states. They are trusted to change nothing in a preview.
func States(c *funcs.Call) (all []*state.Func) {
	offers := readManifest(c).States
	for name, o := range offers {
		module, function, _ := strings.Cut(name, ".")
		f := o.state(name, nil)
		if handler, ok := offers[module+".mod_watch"]; ok {
			f.OnWatch(handler.state(module+".mod_watch", value.MapOf("sfun", function)))
		}
		all = append(all, f)
	}
	return all
}

func (o offer) state(name string, more *value.Map) *state.Func {
	return state.Define(name, o.Doc, func(c *state.Call, a stateArgs) (state.Plan, error) {
		a.Rest.Set("name", a.Name)
		a.Rest.Update(more)
		call := func(preview bool) func() (state.Report, error) {
			return func() (state.Report, error) {
				request := value.MapOf("op", "state", "function", name, "kwargs", a.Rest, "test", preview, "saltenv", c.Env, "low", c.Chunk.Low)
				answer, err := ask(c.Call, o.Program, request, func(function string, args *value.Map) (*value.Map, error) {
					return c.Delegate(function, args, preview)
				})
				if err != nil {
					return state.Report{}, state.Failf("An exception occurred in this state: %w", err)
				}
				return reportOf(answer)
			}
		}
		return state.Plan{Apply: call(false), Probe: call(true)}, nil
	})
}

// reportOf reads what a Salt state returns.
func reportOf(answer any) (state.Report, error) {
	entry, _ := answer.(*value.Map)
	for _, key := range []string{"name", "result", "changes", "comment"} {
		if !entry.Has(key) {
			return state.Report{}, state.Failf("The state's result has no '%s'; it must be a dict with name, result, changes and comment", key)
		}
	}
	if entry.Map("changes") == nil {
		return state.Report{}, state.Failf("'Changes' should be a dictionary.")
	}
	report := state.Report{
		Name: entry.Get("name"), Changes: entry.Map("changes"), Pending: entry.Get("result") == nil, Current: entry.Get("result") != nil,
		Comment: strings.Join(value.StrEach(value.Listed(entry.Get("comment"))), "\n"), Warnings: value.StrEach(value.Listed(entry.Get("warnings"))),
	}
	for _, item := range value.Listed(entry.Get("sub_state_run")) {
		part, _ := item.(*value.Map)
		report.Parts = append(report.Parts, state.Part{Function: part.Map("low").Text("state") + "." + part.Map("low").Text("fun"), Result: part})
	}
	if !report.Pending && !value.Truthy(entry.Get("result")) {
		return report, errors.New(report.Comment)
	}
	return report, nil
}

// SyncStates returns the states that sync extensions.
func SyncStates() (all []*state.Func) {
	for _, kind := range append([]string{"all"}, kinds...) {
		name := "saltutil.sync_" + kind
		all = append(all, state.Define(name, "Call the function "+name+".", func(c *state.Call, a stateArgs) (state.Plan, error) {
			return state.Plan{Report: state.Report{Comment: name + " would have been run"}, Apply: func() (state.Report, error) {
				synced, err := c.Invoke(name, nil, a.Rest)
				return syncReport(kind, synced), err
			}}, nil
		}))
	}
	return all
}

func syncReport(kind string, synced any) state.Report {
	report := state.Report{Comment: "Sync performed", Changes: &value.Map{}}
	byKind, all := synced.(*value.Map)
	if !all {
		byKind, report.Comment = value.MapOf(kind, synced), "Updated "+kind+"."
	}
	for kind, names := range byKind.All() {
		if value.Truthy(names) {
			report.Changes.Set(kind, names)
		}
	}
	if report.Changes.Len() == 0 {
		report.Comment = "No updates to sync"
	}
	return report
}
