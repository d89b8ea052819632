// Package basic holds the states that every kind of node has: test.*,
// module.*, event.*, loop.* and http.*. [All] lists them.
package basic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return slices.Concat(testStates(), moduleStates(), eventStates(), waitStates())
}

type testArgs struct {
	Name    any        `arg:"name" help:"Anything."`
	Comment string     `arg:"comment" help:"Comment to report."`
	Rest    *value.Map `arg:"kwargs,kwargs" help:"Have no effect, as in Salt."`
}

type configurableArgs struct {
	Name          any    `arg:"name" help:"Anything."`
	Changes       any    `arg:"changes" default:"true" help:"Whether to report a change: True, False or Random."`
	Result        any    `arg:"result" default:"true" help:"Whether to succeed: True, False or Random."`
	Comment       string `arg:"comment" help:"Comment to report."`
	Warnings      any    `arg:"warnings" help:"A warning to report, or a list of them."`
	FailInPreview bool   `arg:"allow_test_mode_failure" help:"Fail in a preview too."`
}

type notificationArgs struct {
	testArgs
	Text any `arg:"text,required" help:"Text to report."`
}

type pillarArgs struct {
	Name       any  `arg:"name" help:"Anything."`
	Present    any  `arg:"present" help:"Keys that must exist."`
	Boolean    any  `arg:"boolean" help:"Keys that must hold True or False."`
	Integer    any  `arg:"integer" help:"Keys that must hold a whole number."`
	String     any  `arg:"string" help:"Keys that must hold text."`
	Listing    any  `arg:"listing" help:"Keys that must hold a list."`
	Dictionary any  `arg:"dictionary" help:"Keys that must hold a dict."`
	Verbose    bool `arg:"verbose" help:"List the keys that passed."`
}

func testStates() []*state.Func {
	succeed := func(_ *state.Call, a testArgs) (state.Plan, error) {
		return state.Settled("%s", cmp.Or(a.Comment, "Success!")), nil
	}
	all := []*state.Func{
		state.Define("test.nop", "Do nothing.", func(c *state.Call, _ testArgs) (state.Plan, error) { return succeed(c, testArgs{}) }),
		state.Define("test.succeed_without_changes", "Succeed, and report no change.", succeed),
		state.Define("test.succeed_with_changes", "Succeed, and report a change.", func(_ *state.Call, a testArgs) (state.Plan, error) {
			return pretend("be successful", true, cmp.Or(a.Comment, "Success!")), nil
		}),
		state.Define("test.fail_without_changes", "Fail, and report no change.", func(_ *state.Call, a testArgs) (state.Plan, error) {
			return state.Plan{
				Apply: func() (state.Report, error) { return state.Report{}, errors.New(cmp.Or(a.Comment, "Failure!")) },
				Probe: func() (state.Report, error) {
					return state.Report{}, state.Failf("If we weren't testing, this would be a failure!")
				},
			}, nil
		}),
		state.Define("test.fail_with_changes", "Fail, and report a change.", func(_ *state.Call, a testArgs) (state.Plan, error) {
			return pretend("be failed", false, cmp.Or(a.Comment, "Failure!")), nil
		}),
		state.Define("test.configurable_test_state", "Report what the arguments say.", configurable),
		state.Define("test.show_notification", "Report a text.", func(_ *state.Call, a notificationArgs) (state.Plan, error) {
			return state.Settled("%s", value.Str(a.Text)), nil
		}),
		state.Define("test.check_pillar", "Fail unless the pillar has some keys, of the right types.", checkPillar),
	}
	watch := state.Define("test.mod_watch", "Report which watched states have changed.", watchFired)
	for _, f := range all {
		f.OnWatch(watch)
	}
	return all
}

func pretendedChange() *value.Map {
	return value.MapOf("testing", value.MapOf("old", "Unchanged", "new", "Something pretended to change"))
}

func pretend(prospect string, succeeds bool, comment string) state.Plan {
	return state.Plan{
		Report: state.Report{Comment: "If we weren't testing, this would " + prospect + " with changes", Changes: pretendedChange()},
		Apply:  reports(state.Report{Comment: comment, Changes: pretendedChange()}, succeeds),
	}
}

func reports(report state.Report, succeeds bool) func() (state.Report, error) {
	return func() (state.Report, error) {
		if !succeeds {
			return report, errors.New(report.Comment)
		}
		return report, nil
	}
}

func configurable(c *state.Call, a configurableArgs) (state.Plan, error) {
	changes, badChanges := choose(c, "changes", a.Changes)
	succeeds, badResult := choose(c, "result", a.Result)
	report := state.Report{Comment: a.Comment, Warnings: value.StrEach(value.Listed(a.Warnings))}
	if changes {
		report.Changes = pretendedChange()
	}
	preview := report
	preview.Comment = cmp.Or(a.Comment, "This is a test")
	return state.Plan{Apply: reports(report, succeeds), Probe: reports(preview, succeeds || !a.FailInPreview)}, errors.Join(badChanges, badResult)
}

func choose(c *state.Call, argument string, v any) (bool, error) {
	if choice, ok := v.(bool); ok {
		return choice, nil
	}
	if !strings.EqualFold(value.Str(v), "random") {
		return false, fmt.Errorf("'%s' must be True, False or Random", argument)
	}
	drawn, err := c.Invoke("random.rand_int", []any{int64(0), int64(1)}, nil)
	return value.Truthy(drawn), err
}

func watchFired(c *state.Call, a testArgs) (state.Plan, error) {
	var names []string
	for _, chunk := range c.Changed {
		names = append(names, chunk.Module+": "+chunk.ID)
	}
	report := state.Report{Comment: cmp.Or(a.Comment, "Watch statement fired."), Changes: value.MapOf("Requisites with changes", names)}
	if a.Rest.Get("changes") == false {
		report.Changes = nil
	}
	if a.Rest.Get("result") == false {
		return state.Plan{}, errors.New(report.Comment)
	}
	return state.Plan{Report: report}, nil
}

func checkPillar(c *state.Call, a pillarArgs) (state.Plan, error) {
	var faults, passed strings.Builder
	for _, check := range []struct {
		keys  any
		types []string
	}{
		{a.Present, nil}, {a.Boolean, []string{"bool"}}, {a.Integer, []string{"int", "bool"}},
		{a.String, []string{"str"}}, {a.Listing, []string{"list"}}, {a.Dictionary, []string{"dict", "OrderedDict"}},
	} {
		for _, key := range value.StrEach(value.Listed(check.keys)) {
			switch v, _ := value.Traverse(c.Pillar, key, ":"); {
			case v == nil:
				fmt.Fprintf(&faults, "Pillar key %q is missing.\n", key)
			case check.types != nil && !slices.Contains(check.types, value.TypeName(v)):
				fmt.Fprintf(&faults, "Pillar key %q is not %s.\n", key, check.types[0])
			default:
				fmt.Fprintf(&passed, "- %s\n", key)
			}
		}
	}
	switch {
	case faults.Len() > 0:
		return state.Plan{}, errors.New(faults.String())
	case passed.Len() == 0:
		return state.Plan{}, state.Failf("Name at least one key to check")
	case a.Verbose:
		return state.Settled("Those keys passed the check:\n%s", &passed), nil
	}
	return state.Plan{}, nil
}
