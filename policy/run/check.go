package run

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/state/basic"
)

// isGlobal reports whether every state takes an argument.
func isGlobal(key string) bool {
	switch key {
	case "require", "require_any", "require_in", "watch", "watch_any", "watch_in", "prereq", "prereq_in",
		"onchanges", "onchanges_any", "onchanges_in", "onfail", "onfail_any", "onfail_all", "onfail_in", "onfail_stop",
		"listen", "listen_in", "use", "use_in",
		"onlyif", "unless", "creates", "cmd_opts_exclude", "check_cmd", "retry", "failhard", "order", "parallel",
		"reload_grains", "reload_pillar", "fire_event", "no_log", "runas", "umask", "saltenv", "state", "fun":
		return true
	case "reload_modules", "force_reload_modules", "aggregate":
		return true // no module is loaded late, and none aggregates
	}
	return strings.HasPrefix(key, "__")
}

// argumentsOf picks from low data what is meant for the function.
func argumentsOf(low *value.Map, f *state.Func) *value.Map {
	guarded := low.Has("onlyif") || low.Has("unless")
	args := value.NewMap(low.Len())
	for key, v := range low.All() {
		name := value.Str(key)
		forRunner := isGlobal(name) || guarded && slices.Contains(commandOptions, name)
		if !forRunner || f.Declares(name) {
			args.Set(name, v)
		}
	}
	return args
}

// Check reports, as [compile.Problems], the states that a node which has some
// functions could not run. Those of an unknown module pass if an earlier state
// syncs extensions.
func (r *Runner) Check(has func(function string) bool, steps []*compile.Step) error {
	var problems compile.Problems
	synced := false
	for _, step := range steps {
		if step.Preview || synced && len(funcs.Select(r.States.Names(), []any{step.Module})) == 0 {
			continue
		}
		synced = synced || r.Extensions != nil && syncsStates(step.Chunk)
		for key, err := range r.faults(step.Chunk, has) {
			if err == nil {
				continue
			}
			message := fmt.Sprintf("State '%s' in SLS '%s' cannot be run: %v", step.ID, step.SLS, err)
			if step.SLS == "" {
				message = fmt.Sprintf("State '%s' cannot be run: %v", step.ID, err)
			}
			problems = append(problems, step.Problem(key, message))
		}
	}
	if problems != nil {
		return problems
	}
	return nil
}

func syncsStates(c *compile.Chunk) bool {
	called := []string{functionOf(c)}
	if c.Module == "module" {
		called = basic.Called(c.Low)
	}
	return slices.Contains(called, "saltutil.sync_all") || slices.Contains(called, "saltutil.sync_states")
}

// faults yields what each argument's check found. The key "" is the function.
func (r *Runner) faults(c *compile.Chunk, has func(string) bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		f := r.States.Lookup(functionOf(c))
		if f == nil {
			yield("", fmt.Errorf("%s is not available%s", functionOf(c),
				cmp.Or(suggest.Hint(functionOf(c), r.States.Names()), "; sys.list_state_functions lists what is")))
			return
		}
		args, err := replaceSlots(argumentsOf(c.Low, f), func(s slot) (any, error) {
			if !has(s.function) {
				return nil, fmt.Errorf("the function '%s' of a slot is not available", s.function)
			}
			return nil, nil
		})
		for key, v := range c.Low.All() {
			name := value.Str(key)
			fault := r.checkGlobal(name, v, has)
			if args.Has(name) && !f.Declares(name) && !f.TakesAny() {
				args.Delete(name)
				fault = unsupported(f, name)
			}
			if !yield(name, fault) {
				return
			}
		}
		if err == nil {
			err = f.Check(args)
		}
		yield("", err)
	}
}

func unsupported(f *state.Func, argument string) error {
	var known []string
	for _, p := range f.Params() {
		known = append(known, p.Name)
	}
	hint := suggest.Hint(argument, append(known, "require", "watch", "onchanges", "onlyif", "unless", "creates"))
	return fmt.Errorf("%s does not support the argument '%s'%s", f.Name, argument, cmp.Or(hint, "; sys.state_doc lists those that it does"))
}

func (r *Runner) checkGlobal(key string, v any, has func(string) bool) (err error) {
	switch key {
	case "onlyif", "unless":
		err = checkGuard(has, v)
	case "retry":
		_, err = parseRetry(v)
	case "umask":
		if _, bad := strconv.ParseUint(cmp.Or(value.Text(v), "0"), 8, 9); bad != nil {
			err = errors.New("it must be octal digits, such as '022'")
		}
	case "reload_grains":
		if value.Truthy(v) && r.Grains == nil {
			err = errors.New("this node cannot gather its grains during a run")
		}
	}
	if err != nil {
		return fmt.Errorf("in '%s', %w", key, err)
	}
	return nil
}
