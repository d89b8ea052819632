package orchestrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// Aliases are the names of the runner that runs an orchestration's SLS.
func Aliases() []string { return []string{"state.orchestrate", "state.orch", "state.sls"} }

type callArgs struct {
	Name    string     `arg:"name,required" help:"The function."`
	Args    any        `arg:"arg" help:"A list of its arguments."`
	Kwargs  *value.Map `arg:"kwarg" help:"A dict of its keyword arguments."`
	Saltenv string     `arg:"saltenv" help:"Passed on. An orchestration gets the step's own unless given."`
	More    *value.Map `arg:"kwargs,kwargs" help:"More keyword arguments."`
}

func (a callArgs) call(c *state.Call) Call {
	kwargs := a.Kwargs.Clone()
	for key, v := range a.More.All() {
		if !strings.HasPrefix(value.Str(key), "__") {
			kwargs.Set(key, v)
		}
	}
	args := value.Listed(a.Args)
	if a.Saltenv != "" || slices.Contains(Aliases(), a.Name) && len(args) < 2 && !kwargs.Has("saltenv") {
		kwargs.Set("saltenv", c.Env)
	}
	return Call{Fun: a.Name, Args: saltargs.Join(args, kwargs)}
}

func (s steps) runner(c *state.Call, a callArgs) (state.Plan, error) {
	return s.one(c, "Runner", a.call(c))
}

func (s steps) wheel(c *state.Call, a callArgs) (state.Plan, error) {
	call := a.call(c)
	call.Wheel = true
	return s.one(c, "Wheel", call)
}

func (s steps) one(c *state.Call, kind string, call Call) (state.Plan, error) {
	name := fmt.Sprintf("%s function '%s'", kind, call.Fun)
	return deed(name+" would be executed.", func() (state.Report, error) {
		returns, err := s.master.Call(c.Ctx, c.Turn, call)
		if err != nil {
			return state.Report{}, err
		}
		r := returns[0]
		report := state.Report{Comment: name + " executed.", Changes: value.MapOf("return", r.Value), JID: r.JID}
		if r.failed() {
			return report, state.Failf("%s failed.", name)
		}
		return report, nil
	})
}

// failed judges the return of a call.
func (r Return) failed() bool {
	m, _ := r.Value.(*value.Map)
	return r.Missing || r.Retcode != 0 || m.Has("Error") || value.Truthy(m.Get("exit_code"))
}

type parallelArgs struct {
	Name    string `arg:"name,required" help:"A label."`
	Runners any    `arg:"runners,required" help:"For each label, a list with the runner's name and kwarg."`
}

func (a parallelArgs) calls(c *state.Call) (labels []any, calls []Call, err error) {
	runners, isMap := a.Runners.(*value.Map)
	if name, isText := a.Runners.(string); isText {
		runners = value.MapOf(name, nil)
	} else if !isMap {
		return nil, nil, state.Failf("The runners parameter must be a string or dict.")
	}
	for label, items := range runners.All() {
		given := value.MapOf("name", label)
		for _, item := range value.Listed(items) {
			pair, isMap := item.(*value.Map)
			if !isMap {
				return nil, nil, state.Failf("The runner '%s' must be a list such as [name: manage.up, kwarg: {}].", value.Str(label))
			}
			given.Update(pair)
		}
		calls = append(calls, callArgs{Name: given.Text("name"), Args: given.Get("arg"), Kwargs: given.Map("kwarg")}.call(c))
	}
	return runners.Keys(), calls, nil
}

func (s steps) parallelRunners(c *state.Call, a parallelArgs) (state.Plan, error) {
	labels, calls, err := a.calls(c)
	if err != nil {
		return state.Plan{}, err
	}
	return deed("The runner functions would be executed.", func() (state.Report, error) {
		returns, err := s.master.Call(c.Ctx, c.Turn, calls...)
		if err != nil {
			return state.Report{}, err
		}
		return merge(labels, returns)
	})
}

func merge(labels []any, returns []Return) (state.Report, error) {
	results, changes, allStates := &value.Map{}, &value.Map{}, true
	var failed []string
	for i, r := range returns {
		results.Set(labels[i], r.Value)
		m, _ := r.Value.(*value.Map)
		allStates = allStates && m.Text("outputter") == "highstate" && m.Has("data")
		if found := changesIn(m.Get("data")); value.Truthy(found) {
			changes.Set(labels[i], found)
		}
		if r.failed() {
			failed = append(failed, value.Str(labels[i]))
		}
	}
	if !allStates {
		changes = value.MapOf("ret", results)
	}
	report := state.Report{Comment: "All runner functions executed successfully.", Changes: changes}
	switch len(failed) {
	case 0:
		return report, nil
	case 1:
		return report, state.Failf("Runner %s failed.", failed[0])
	}
	return report, state.Failf("Runners %s failed.", strings.Join(failed, ", "))
}

// changesIn prunes the results of states to their changes.
func changesIn(v any) any {
	m, _ := v.(*value.Map)
	if own := m.Map("changes"); own.Text("out") == "highstate" && own.Has("ret") {
		return own.Get("ret")
	} else if m.Has("changes") {
		return m.Get("changes")
	}
	found := &value.Map{}
	for key, item := range m.All() {
		if changes := changesIn(item); value.Truthy(changes) {
			found.Set(key, changes)
		}
	}
	return found
}
