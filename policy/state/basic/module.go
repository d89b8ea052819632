package basic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type moduleArgs struct {
	Name string     `arg:"name" help:"In the older syntax, the function to call."`
	Rest *value.Map `arg:"kwargs,kwargs" help:"Functions, each with a list of its arguments; or, in the older syntax, the arguments."`
}

// Check implements [state.Checker].
func (a moduleArgs) Check() error {
	if a.Rest.Has("returner") {
		return errors.New("the argument 'returner' is not supported")
	}
	return nil
}

func moduleStates() []*state.Func {
	run := state.Define("module.run", "Call execution functions.", planModule)
	wait := state.Define("module.wait", "Call execution functions if a watched state has changed.", state.Idle[moduleArgs]).OnWatch(run)
	return []*state.Func{run.OnWatch(run), wait, wait.Alias("module.watch")}
}

// Called returns the execution functions that a state of the module "module" names.
func Called(low *value.Map) (names []string) {
	for key := range low.All() {
		if name, _, _ := strings.Cut(value.Str(key), ":"); strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	if names == nil {
		return []string{low.Text("name")}
	}
	return names
}

// invocation is one call that module.run makes.
type invocation struct {
	label    string // its key among the changes
	function *funcs.Func
	args     []any
	kwargs   *value.Map
}

func planModule(c *state.Call, a moduleArgs) (state.Plan, error) {
	keys := a.Rest.Names()
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return !strings.Contains(key, ".") }) {
		return planByName(c, a)
	}
	var calls []invocation
	for _, key := range keys {
		name, _, _ := strings.Cut(key, ":") // a suffix lets one function be called twice
		f, ok := c.Table.Lookup(name)
		if !ok {
			return state.Plan{}, state.Failf("Unavailable function: %s.", name)
		}
		call := invocation{label: key, function: f, kwargs: &value.Map{}}
		for _, item := range value.Listed(a.Rest.Get(key)) {
			if named, ok := item.(*value.Map); ok {
				call.kwargs.Update(named)
			} else {
				call.args = append(call.args, item)
			}
		}
		calls = append(calls, call)
	}
	return state.Plan{
		Report: state.Report{Comment: "Function " + strings.Join(keys, ", ") + " to be executed.", Name: value.From(keys)},
		Apply: func() (state.Report, error) {
			report, err := invokeAll(c, calls)
			report.Name = value.From(keys)
			return report, err
		},
	}, nil
}

func invokeAll(c *state.Call, calls []invocation) (state.Report, error) {
	var failures, successes []string
	changes := &value.Map{}
	for _, call := range calls {
		returned, err := call.invoke(c)
		summary := returned
		if m, ok := returned.(*value.Map); ok {
			if summary, ok = m.Lookup("comment"); !ok && !reportsFailure(m, 0) {
				summary = "Success"
			} else if !ok {
				summary = m
			}
		}
		switch {
		case err != nil:
			failures = append(failures, fmt.Sprintf("'%s' failed: %v", call.label, err))
		case returned == false:
			failures = append(failures, fmt.Sprintf("'%s': False", call.label))
		case reportsFailure(returned, 0):
			failures = append(failures, fmt.Sprintf("'%s' failed: %s", call.label, value.Str(summary)))
		default:
			successes = append(successes, call.label+": "+value.Str(summary))
			changes.Set(call.label, returned)
		}
	}
	return reports(state.Report{Comment: strings.Join(append(failures, successes...), ", "), Changes: changes}, failures == nil)()
}

// planByName serves the older syntax, in which the state's name is the function.
func planByName(c *state.Call, a moduleArgs) (state.Plan, error) {
	f, ok := c.Table.Lookup(a.Name)
	if !ok {
		return state.Plan{}, state.Failf("Module function %s is not available", a.Name)
	}
	call := invocation{function: f, kwargs: &value.Map{}}
	for key, v := range a.Rest.All() {
		switch name := value.Str(key); {
		case slices.Contains([]string{"m_name", "m_names", "m_fun", "m_state", "m_saltenv"}, name):
			call.kwargs.Set(name[len("m_"):], v)
		case name == "kwargs":
			more, _ := v.(*value.Map)
			call.kwargs.Update(more)
		default:
			call.kwargs.Set(name, v)
		}
	}
	call.spread()
	apply := func() (state.Report, error) {
		returned, err := call.invoke(c)
		if err != nil {
			return state.Report{}, state.Failf("Module function %s threw an exception. Exception: %w", a.Name, err)
		}
		report := state.Report{Comment: "Module function " + a.Name + " executed", Changes: value.MapOf("ret", returned)}
		return reports(report, returned != false && !reportsFailure(returned, 0))()
	}
	return state.Plan{Report: state.Report{Comment: "Module function " + a.Name + " is set to execute"}, Apply: apply}, nil
}

// spread passes a list that is named for the function's *args by position,
// behind the parameters that come before it.
func (call *invocation) spread() {
	params := call.function.Params()
	i := slices.IndexFunc(params, func(p funcs.Param) bool { return p.Kind == funcs.Rest && call.kwargs.Has(p.Name) })
	if i < 0 {
		return
	}
	for _, p := range params[:i] {
		v, given := call.kwargs.Delete(p.Name)
		if !given {
			v = p.Default
		}
		call.args = append(call.args, v)
	}
	rest, _ := call.kwargs.Delete(params[i].Name)
	call.args = append(call.args, value.Listed(rest)...)
}

// invoke passes the state's runas and umask on to a function that runs commands.
func (call invocation) invoke(c *state.Call) (any, error) {
	for name, v := range map[string]string{"runas": c.RunAs, "umask": c.Umask} {
		takes := slices.ContainsFunc(call.function.Params(), func(p funcs.Param) bool { return p.Name == name })
		if takes && v != "" && !call.kwargs.Has(name) {
			call.kwargs.Set(name, v)
		}
	}
	return c.Invoke(call.function.Name, call.args, call.kwargs)
}

// reportsFailure looks through nested dicts for a false result or a retcode.
func reportsFailure(v any, depth int) bool {
	m, _ := v.(*value.Map)
	for key, item := range m.All() {
		if key == "result" && item == false || key == "retcode" && item != int64(0) ||
			depth < value.MaxDepth && reportsFailure(item, depth+1) {
			return true
		}
	}
	return false
}
