package basic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// leastPause keeps a wait from spinning.
const leastPause = 0.05

type loopArgs struct {
	Name     string     `arg:"name,required" help:"Function to call."`
	Expected any        `arg:"expected,required" help:"What it should return."`
	Operator string     `arg:"compare_operator" default:"eq" help:"eq, ne, lt, le, gt, ge, or a function of the result and expected."`
	Timeout  float64    `arg:"timeout" default:"60" help:"Seconds to go on trying."`
	Period   float64    `arg:"period" default:"1" help:"Seconds between tries."`
	First    float64    `arg:"init_wait" help:"Seconds before the first."`
	Args     any        `arg:"args" help:"The function's arguments."`
	Kwargs   *value.Map `arg:"kwargs" help:"Its keyword arguments."`
}

type queryArgs struct {
	Name       string     `arg:"name,required" help:"The address."`
	Match      any        `arg:"match" help:"Text that the reply must hold."`
	MatchType  string     `arg:"match_type" default:"string" help:"string or pcre."`
	Status     any        `arg:"status" help:"Status that the reply must have."`
	StatusType string     `arg:"status_type" default:"string" help:"string, pcre or list."`
	WaitFor    float64    `arg:"wait_for" help:"Seconds to go on trying; 300 for wait_for_successful_query."`
	Interval   float64    `arg:"request_interval" help:"Seconds between tries."`
	Rest       *value.Map `arg:"kwargs,kwargs" help:"More arguments of the function http.query."`
}

// Check implements [state.Checker].
func (a queryArgs) Check() error {
	if !slices.Contains([]string{"string", "pcre"}, a.MatchType) || !slices.Contains([]string{"string", "pcre", "list"}, a.StatusType) {
		return errors.New("match_type must be string or pcre, and status_type one of these or list")
	}
	return nil
}

func waitStates() []*state.Func {
	return []*state.Func{
		state.Define("loop.until_no_eval", "Call a function until it returns what is expected.", planLoop),
		state.Define("http.query", "Make an HTTP request, and check the reply.", planQuery),
		state.Define("http.wait_for_successful_query", "Repeat an HTTP request until the reply is right.", func(c *state.Call, a queryArgs) (state.Plan, error) {
			if a.WaitFor == 0 {
				a.WaitFor = 300
			}
			return planQuery(c, a)
		}),
	}
}

// repeat tries until it succeeds, fails for good, or some seconds are over.
func repeat(c *state.Call, seconds, pause float64, try func() (bool, error)) (tries int, met bool, err error) {
	now := c.Engine.Host.Now
	if now == nil {
		return 0, false, errors.New("this node has no clock")
	}
	for end := now().Add(duration.Seconds(seconds)); err == nil; {
		tries++
		if met, err = try(); met || err != nil || !now().Before(end) {
			break
		}
		_, err = c.Invoke("test.sleep", []any{max(pause, leastPause)}, nil)
	}
	return tries, met, err
}

func planLoop(c *state.Call, a loopArgs) (state.Plan, error) {
	if _, ok := c.Table.Lookup(a.Name); !ok {
		return state.Plan{}, state.Failf(`Module.function "%s" is unavailable.`, a.Name)
	}
	apply := func() (state.Report, error) {
		if _, err := c.Invoke("test.sleep", []any{a.First}, nil); err != nil {
			return state.Report{}, err
		}
		tries, met, err := repeat(c, a.Timeout, a.Period, func() (bool, error) {
			returned, err := c.Invoke(a.Name, value.Listed(a.Args), a.Kwargs)
			if err != nil {
				return false, state.Failf("Exception occurred while executing %s: %w", a.Name, err)
			}
			return a.holds(c, returned)
		})
		if err == nil && !met {
			err = state.Failf("Call did not produce the expected result after %d attempts", tries)
		}
		return state.Report{Comment: fmt.Sprintf("Call provided the expected results in %d attempts", tries)}, err
	}
	preview := fmt.Sprintf(`Would have waited for "%s" to produce "%s".`, a.Name, value.Str(a.Expected))
	return state.Plan{Report: state.Report{Comment: preview}, Apply: apply}, nil
}

func (a loopArgs) holds(c *state.Call, returned any) (bool, error) {
	order, ordered := value.Compare(returned, a.Expected)
	switch a.Operator {
	case "eq", "ne":
		return value.Equal(returned, a.Expected) == (a.Operator == "eq"), nil
	case "lt", "le", "gt", "ge":
		return ordered && (order < 0 && a.Operator[0] == 'l' || order > 0 && a.Operator[0] == 'g' || order == 0 && a.Operator[1] == 'e'), nil
	}
	verdict, err := c.Invoke(a.Operator, []any{returned, a.Expected}, nil)
	return value.Truthy(verdict), err
}

func planQuery(c *state.Call, a queryArgs) (state.Plan, error) {
	if a.Match == nil && a.Status == nil {
		return state.Plan{}, state.Failf("Either match text (match) or a status code (status) is required.")
	}
	a.Rest.Update(value.MapOf("text", true, "status", true))
	apply := func() (report state.Report, _ error) {
		_, met, err := repeat(c, a.WaitFor, a.Interval, func() (met bool, _ error) {
			returned, err := c.Invoke("http.query", []any{a.Name}, a.Rest)
			if reply, _ := returned.(*value.Map); err == nil {
				report.Comment, met, err = a.judge(reply)
			}
			return met, err
		})
		if err == nil && !met {
			err = errors.New(report.Comment)
		}
		return report, err
	}
	return state.Plan{Report: state.Report{Comment: a.Name + " would be queried (TEST MODE)"}, Apply: apply}, nil
}

func (a queryArgs) judge(reply *value.Map) (comment string, met bool, err error) {
	var lines []string
	met = true
	note := func(what string, found bool) {
		met, lines = met && found, append(lines, what+map[bool]string{true: " was found.", false: " was not found."}[found])
	}
	search := func(pattern any, text string) bool {
		re, bad := pyre.Compile(value.Str(pattern), 0)
		if bad != nil {
			err = bad
			return false
		}
		match, _ := re.Search(text)
		return match != nil
	}
	switch text := reply.Text("text"); {
	case a.Match == nil:
	case a.MatchType == "pcre":
		note(`Match pattern "`+value.Str(a.Match)+`"`, search(a.Match, text))
	default:
		note(`Match text "`+value.Str(a.Match)+`"`, strings.Contains(text, value.Str(a.Match)))
	}
	switch status := value.Str(reply.Get("status")); {
	case a.Status == nil:
	case a.StatusType == "pcre":
		note(`Status pattern "`+value.Str(a.Status)+`"`, search(a.Status, status))
	case slices.ContainsFunc(value.Listed(a.Status), func(wanted any) bool { return value.Str(wanted) == status }):
		note("Status "+status, true)
	default:
		note("Status "+value.Str(a.Status), false)
	}
	if !met && reply.Has("error") {
		lines = append(lines, reply.Text("error"))
	}
	return strings.Join(lines, " "), met, err
}
