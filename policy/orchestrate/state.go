package orchestrate

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type stateArgs struct {
	jobArgs
	Highstate  bool   `arg:"highstate" help:"Apply the highstate."`
	Top        string `arg:"top" help:"Apply the highstate of this top file."`
	SLS        any    `arg:"sls" help:"Apply these SLS."`
	Saltenv    any    `arg:"saltenv" help:"Environment to take the states from."`
	Test       any    `arg:"test" help:"Only preview the states."`
	Pillar     any    `arg:"pillar" help:"Data to merge over the nodes' pillar."`
	Pillarenv  any    `arg:"pillarenv" help:"Environment to take their pillar from."`
	Exclude    any    `arg:"exclude" help:"SLS or IDs to leave out."`
	Expect     bool   `arg:"expect_minions" default:"true" help:"A node that gives no result fails the step."`
	AllowFail  int    `arg:"allow_fail" help:"How many nodes may fail."`
	Concurrent bool   `arg:"concurrent" help:"Run beside a run that is under way."`
	Queue      any    `arg:"queue" help:"Wait for a run that is under way."`
}

// call gives the function that the nodes run, or "" if no states are named.
func (a stateArgs) call() (fun string, args []any) {
	switch {
	case a.Highstate:
		return "state.highstate", nil
	case a.Top != "":
		return "state.top", []any{a.Top}
	case value.Truthy(a.SLS):
		return "state.sls", []any{strings.Join(funcs.Words(a.SLS), ",")}
	}
	return "", nil
}

func (a stateArgs) kwargs(preview bool) *value.Map {
	if preview {
		a.Test = true // even over the step's own False: a preview changes nothing
	}
	if !value.Truthy(a.Pillar) {
		a.Pillar = nil
	}
	if a.Queue == nil {
		a.Queue = false
	}
	kwargs := &value.Map{}
	for key, v := range value.MapOf("test", a.Test, "pillar", a.Pillar, "pillarenv", a.Pillarenv, "saltenv", a.Saltenv,
		"exclude", a.Exclude, "queue", a.Queue, "concurrent", a.Concurrent).All() {
		if v != nil {
			kwargs.Set(key, v)
		}
	}
	return kwargs
}

func (s steps) state(c *state.Call, a stateArgs) (state.Plan, error) {
	fun, args := a.call()
	if fun == "" {
		return state.Plan{}, state.Failf("No highstate or sls specified, no execution made")
	}
	run := func(preview bool) (state.Report, error) {
		returns, report, err := s.run(c, a.job(c, fun, args, a.kwargs(preview)), a.Expect)
		if err != nil {
			return report, err
		}
		return a.judge(returns, report)
	}
	plan := state.Plan{Apply: func() (state.Report, error) { return run(false) }, Probe: func() (state.Report, error) { return run(true) }}
	if !value.Truthy(a.Test) {
		return plan, nil
	}
	report, err := run(true)
	if report.Pending = report.Changes.Len() > 0; err == nil {
		return state.Plan{Report: report}, nil
	}
	failed := func() (state.Report, error) { return report, err }
	return state.Plan{Apply: failed, Probe: failed}, nil
}

func (a stateArgs) judge(returns []Return, report state.Report) (state.Report, error) {
	if len(returns) == 0 && a.Expect {
		return report, state.Failf("No minions returned")
	}
	changes := &value.Map{}
	var failed, details, unchanged []string
	for _, r := range returns {
		ok := !r.Missing && succeeded(r.Value)
		if ok && !changed(r.Value) {
			unchanged = append(unchanged, r.ID)
			continue
		}
		if changes.Set(r.ID, r.result()); !ok && !a.mayFail(r.ID) {
			failed, details = append(failed, r.ID), append(details, r.detail()...)
		}
	}
	if changes.Len() > 0 {
		report.Changes = value.MapOf("out", "highstate", "ret", changes)
	}
	if len(failed) > a.AllowFail {
		return report, state.Failf("Run failed on minions: %s", strings.Join(append([]string{strings.Join(failed, ", ")}, details...), "\n"))
	}
	if report.Comment = "States ran successfully."; changes.Len() > 0 {
		report.Comment += " Updating " + keysOf(changes) + "."
	}
	if unchanged != nil {
		report.Comment += " No changes made to " + strings.Join(unchanged, ", ") + "."
	}
	return report, nil
}

func keysOf(m *value.Map) string { return strings.Join(m.Names(), ", ") }

// detail explains a failure that no state's result does.
func (r Return) detail() []string {
	_, isMap := r.Value.(*value.Map)
	switch errs, isList := value.Items(r.Value); {
	case r.Missing:
		return []string{fmt.Sprintf("Minion %s did not return a state result.", r.ID)}
	case isList:
		return []string{fmt.Sprintf("Minion %s returned errors: %s", r.ID, strings.Join(value.StrEach(errs), "; "))}
	case isMap:
		return nil
	}
	return []string{fmt.Sprintf("Minion %s returned %s instead of a state result.", r.ID, value.Repr(r.Value))}
}

// succeeded reports whether a run gave the results of states, none of them False.
func succeeded(run any) bool {
	results, _ := run.(*value.Map)
	for _, result := range results.All() {
		if m, _ := result.(*value.Map); m.Get("result") == false {
			return false
		}
	}
	return results.Len() > 0
}

func changed(run any) bool {
	results, _ := run.(*value.Map)
	for _, result := range results.All() {
		if m, _ := result.(*value.Map); value.Truthy(m.Get("changes")) {
			return true
		}
	}
	return false
}
