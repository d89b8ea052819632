package orchestrate

import (
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type waitArgs struct {
	Name    string  `arg:"name,required" help:"A glob on the events' tags."`
	IDs     any     `arg:"id_list,required" help:"The values to wait for, usually nodes' ids."`
	Key     string  `arg:"event_id" default:"id" help:"Where in an event's data they are."`
	Timeout float64 `arg:"timeout" default:"300" help:"Seconds to wait."`
	Node    string  `arg:"node" default:"master" help:"Only master is supported."`
}

// Check implements [state.Checker].
func (a waitArgs) Check() error {
	if a.Node != "master" {
		return errors.New("only the masters' events can be waited for; remove node")
	}
	return nil
}

func (s steps) waitForEvent(c *state.Call, a waitArgs) (state.Plan, error) {
	return deed("Orchestration would wait for event '"+a.Name+"'", func() (report state.Report, _ error) {
		awaited, seen, began := slices.Clone(value.Listed(a.IDs)), &value.List{}, c.Engine.Host.Now()
		done := func() (state.Report, error) {
			report.Comment = "All events seen in " + value.FormatFloat(c.Engine.Host.Now().Sub(began).Seconds()) + " seconds."
			return report, nil
		}
		if len(awaited) == 0 {
			return done()
		}
		for data, err := range s.master.Events(c.Ctx, c.Turn, a.Name, seconds(a.Timeout)) {
			if err != nil {
				return report, err
			}
			for _, id := range a.idsIn(data) {
				if i := value.Index(awaited, id); i >= 0 {
					awaited, seen.Items = slices.Delete(awaited, i, i+1), append(seen.Items, id)
					report.Changes = value.MapOf("minions_seen", seen)
				}
			}
			if len(awaited) == 0 {
				return done()
			}
		}
		return report, state.Failf("Timeout value reached.")
	})
}

func (a waitArgs) idsIn(data *value.Map) []any {
	if id := data.Get(a.Key); id != nil {
		return value.Listed(id)
	}
	return value.Listed(data.Map("data").Get(a.Key))
}
