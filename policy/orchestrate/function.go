package orchestrate

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type functionArgs struct {
	jobArgs
	Args         any        `arg:"arg" help:"A list of the function's arguments."`
	Kwargs       *value.Map `arg:"kwarg" help:"A dict of its keyword arguments."`
	Expect       bool       `arg:"expect_minions" help:"A node that gives no result fails the step."`
	FailFunction string     `arg:"fail_function" help:"A function of the master that is given each result, and must give True."`
}

func (s steps) function(c *state.Call, a functionArgs) (state.Plan, error) {
	return deed(fmt.Sprintf("Function %s would be executed on target %s", a.Name, value.Str(a.Target)), func() (state.Report, error) {
		args := value.Listed(a.Args)
		text, isText := a.Args.(string)
		if isText {
			args, _ = value.Items(value.From(strings.Fields(text)))
		}
		returns, report, err := s.run(c, a.job(c, a.Name, args, a.Kwargs), a.Expect)
		if isText {
			report.Warnings = append(report.Warnings, "Please specify 'arg' as a list of arguments.")
		}
		if err != nil {
			return report, err
		}
		return a.judge(c, returns, report)
	})
}

func (a functionArgs) judge(c *state.Call, returns []Return, report state.Report) (state.Report, error) {
	if len(returns) == 0 {
		return report, state.Failf("No minions responded")
	}
	results := &value.Map{}
	report.Changes = value.MapOf("ret", results)
	var failed []string
	for _, r := range returns {
		results.Set(r.ID, r.result())
		ok := r.result() != false
		if ok && a.FailFunction != "" {
			verdict, err := c.Invoke(a.FailFunction, []any{r.Value}, nil)
			if err != nil {
				return report, fmt.Errorf("fail_function: %w", err)
			}
			ok = value.Truthy(verdict)
		}
		if r.Retcode != 0 || !ok && !a.mayFail(r.ID) { // as in Salt, fail_minions excuses no retcode
			failed = append(failed, r.ID)
		}
	}
	ran := fmt.Sprintf("Function %s ran on %s.", a.Name, keysOf(results))
	if failed != nil {
		return report, state.Failf("Running function %s failed on minions: %s %s", a.Name, strings.Join(failed, ", "), ran)
	}
	report.Comment = "Function ran successfully. " + ran
	return report, nil
}
