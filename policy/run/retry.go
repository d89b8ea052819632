package run

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// retry is the argument of that name.
type retry struct {
	Attempts int     `arg:"attempts" default:"2" help:"How often to try in all."`
	Until    bool    `arg:"until" default:"true" help:"The result to try for."`
	Interval float64 `arg:"interval" default:"30" help:"Seconds between attempts."`
	Splay    int     `arg:"splay" help:"Up to this many seconds more, at random."`
}

// parseRetry reads True, False or a dict. No retry has no attempts.
func parseRetry(v any) (policy retry, err error) {
	settings, isMap := v.(*value.Map)
	switch {
	case v == nil || v == false:
		return policy, nil
	case !isMap && v != true:
		return policy, errors.New("it must be True, False or a dict such as {attempts: 5, interval: 10}")
	}
	err = funcs.Bind(&policy, funcs.ParamsOf(reflect.TypeFor[retry]()), nil, settings)
	return policy, err
}

// persist attempts a state as often as its retry asks.
func (r *run) persist(t *turn, f *state.Func, c *state.Call) result {
	res := r.attempt(t, f, c)
	policy, _ := parseRetry(t.Low.Get("retry")) // checked before the run
	if policy.Attempts == 0 || t.Preview {
		return res
	}
	if r.preview {
		res.Comment += fmt.Sprintf("  The state would be retried every %v seconds (with a splay of up to %d seconds) a maximum of %d times or until a result of %s is returned",
			policy.Interval, policy.Splay, policy.Attempts, value.Str(policy.Until))
		return res
	}
	var history []byte
	for n := 1; n < policy.Attempts && res.verdict.value() != policy.Until; n++ {
		if policy.pause(c) != nil {
			break
		}
		history = fmt.Appendf(history, "Attempt %d: Returned a result of \"%s\", with the following comment: \"%s\"\n", n, value.Str(res.verdict.value()), res.Comment)
		res = r.attempt(t, f, c)
	}
	res.Comment = string(history) + res.Comment
	return res
}

func (p retry) pause(c *state.Call) error {
	seconds := p.Interval
	if p.Splay > 0 {
		drawn, err := c.Invoke("random.rand_int", []any{int64(0), int64(p.Splay)}, nil)
		if err != nil {
			return err
		}
		extra, _ := drawn.(int64)
		seconds += float64(extra)
	}
	if seconds <= 0 {
		return c.Ctx.Err()
	}
	_, err := c.Invoke("test.sleep", []any{seconds}, nil)
	return err
}
