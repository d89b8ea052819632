package run

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// attempt calls a state function once, between its guards and its check_cmd.
func (r *run) attempt(t *turn, f *state.Func, c *state.Call) (res result) {
	defer func() {
		// The results of the other states must survive, and so must an agent.
		if fault := recover(); fault != nil {
			c.Logger().Error("A state panicked", "function", f.Name, "panic", fault, "stack", string(debug.Stack()))
			res = failure(fmt.Errorf("a fault in Brine stopped %s: %v", f.Name, fault))
		}
	}()
	res = r.perform(t, f, c)
	if commands := value.Listed(t.Low.Get("check_cmd")); commands != nil && !f.Declares("check_cmd") && !r.mock {
		res.verdict, res.Comment = verify(c, commands)
	}
	return res
}

func (r *run) perform(t *turn, f *state.Func, c *state.Call) result {
	if reason, err := r.guard(t, c); err != nil {
		return failure(err)
	} else if reason != "" {
		return result{Report: state.Report{Comment: reason}, guarded: true}
	}
	if r.mock {
		return result{Report: state.Report{Comment: "Not called, mocked"}}
	}
	if met, err := meetsConditions(c, t.Module, t.function.Name); err != nil {
		return failure(err)
	} else if !met {
		return result{Report: state.Report{Comment: "Failed to meet global state conditions. State not called."}, verdict: pending, guarded: true}
	}
	args, err := fillSlots(c.Call, argumentsOf(t.Low, f))
	if err != nil {
		return failure(err)
	}
	return invoke(c, f, args, r.preview || t.Preview)
}

func (r *run) guard(t *turn, c *state.Call) (reason string, _ error) {
	if r.Journal != nil && r.Journal.Begun(t.key()) {
		return "", nil
	}
	return guard(c, t.Low)
}

func (r *run) delegate(c *state.Call, function string, args *value.Map, preview bool) (*value.Map, error) {
	f := r.States.Lookup(function)
	if f == nil {
		return nil, fmt.Errorf("the state %s is not available", function)
	}
	res := invoke(c, f, argumentsOf(args, f), preview)
	return value.MapOf("name", res.Name, "changes", res.Changes.Clone(), "result", res.verdict.value(), "comment", res.Comment), nil
}

func invoke(c *state.Call, f *state.Func, args *value.Map, preview bool) (res result) {
	if plan, err := f.Plan(c, args); err != nil {
		res = failure(err)
	} else {
		res = converge(plan, preview)
	}
	if res.Name == nil {
		res.Name = args.Get("name")
	}
	return res
}

// converge is the one place where a preview and a real run part.
func converge(plan state.Plan, preview bool) (res result) {
	var err error
	switch {
	case plan.Apply == nil:
		if res.Report = plan.Report; plan.Pending {
			res.verdict = pending
		}
	case !preview:
		res.Report, err = plan.Apply()
	case plan.Probe == nil && plan.Current:
		res.Report = plan.Report
	case plan.Probe == nil:
		res.Report, res.verdict = plan.Report, pending
	default:
		if res.Report, err = plan.Probe(); res.Pending || res.Changes.Len() > 0 && !res.Current {
			res.verdict = pending
		}
	}
	if err != nil {
		res.verdict, res.Comment = failed, err.Error()
	}
	return res
}

// verify lets the commands of check_cmd judge a state.
func verify(c *state.Call, commands []any) (verdict, string) {
	for _, command := range commands {
		if status, err := c.Shell(value.Str(command), nil); err != nil {
			return failed, "check_cmd could not be run: " + err.Error()
		} else if status != 0 {
			return failed, "check_cmd determined the state failed"
		}
	}
	return succeeded, "check_cmd determined the state succeeded"
}

// meetsConditions applies the option global_state_conditions.
func meetsConditions(c *state.Call, module, function string) (bool, error) {
	all := c.Opts.Map("global_state_conditions")
	conditions := slices.Concat(value.Listed(all.Get("*")), value.Listed(all.Get(module)), value.Listed(all.Get(function)))
	for _, condition := range conditions {
		if met, err := c.Invoke("match.compound", []any{condition}, nil); err != nil || value.Truthy(met) {
			return err == nil, err
		}
	}
	return len(conditions) == 0, nil
}
