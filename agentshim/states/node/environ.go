package node

import (
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type setenvArgs struct {
	Name        string `arg:"name,required" help:"The variable, unless value is a dict."`
	Value       any    `arg:"value,required" help:"Text, False, or a dict of variables."`
	FalseUnsets bool   `arg:"false_unsets" help:"Remove those that are False, in place of making them empty."`
	ClearAll    bool   `arg:"clear_all" help:"Treat all others as False."`
	Lasting     bool   `arg:"update_minion" help:"Also set them for the agent's later jobs."`
}

func planSetenv(c *state.Call, a setenvArgs) (state.Plan, error) {
	given, isDict := a.Value.(*value.Map)
	if _, isText := a.Value.(string); isText || a.Value == false {
		given = value.MapOf(a.Name, a.Value)
	} else if !isDict {
		return state.Plan{}, state.Failf("Environ value must be string, dict or False")
	}
	wanted, changes := given.Clone(), &value.Map{}
	for _, setting := range hostcmd.Environ(c.Call) {
		if name, _, _ := strings.Cut(setting, "="); a.ClearAll && !wanted.Has(name) {
			wanted.Set(name, false)
		}
	}
	for name, v := range wanted.All() {
		switch now, set := hostcmd.Getenv(c.Call, value.Str(name)); {
		case v != false:
			if v != now {
				changes.Set(name, v)
			}
		case a.FalseUnsets && set:
			changes.Set(name, nil)
		case !a.FalseUnsets && (!set || now != ""):
			changes.Set(name, "")
		}
	}
	if changes.Len() == 0 {
		return state.Settled("Environ values were already set with the correct values"), nil
	}
	return state.Plan{
		Report: state.Report{Comment: "Environ values will be changed", Changes: changes, Current: true},
		Apply: func() (state.Report, error) {
			returned, err := c.Invoke("environ.setenv", []any{given, a.FalseUnsets, a.ClearAll, a.Lasting}, nil)
			set, _ := returned.(*value.Map)
			return state.Report{Comment: "Environ values were set", Changes: set}, err
		},
	}, nil
}
