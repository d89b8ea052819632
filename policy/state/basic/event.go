package basic

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type eventArgs struct {
	Name        string     `arg:"name,required" help:"The event's tag."`
	Data        any        `arg:"data" help:"The event's data."`
	ShowChanged bool       `arg:"show_changed" default:"true" help:"Report the event as a change."`
	Rest        *value.Map `arg:"kwargs,kwargs" help:"More arguments of the function event.send."`
}

func eventStates() []*state.Func {
	send := state.Define("event.send", "Fire an event on the masters.", planEvent)
	return []*state.Func{
		send.OnWatch(send), send.Alias("event.fire_master"),
		state.Define("event.wait", "Fire an event if a watched state has changed.", state.Idle[eventArgs]).OnWatch(send),
	}
}

func planEvent(c *state.Call, a eventArgs) (state.Plan, error) {
	var changes *value.Map
	if a.ShowChanged {
		changes = value.MapOf("tag", a.Name, "data", a.Data)
	}
	return state.Plan{
		Report: state.Report{Comment: "Event would have been fired", Changes: changes},
		Apply: func() (state.Report, error) {
			_, err := c.Invoke("event.send", []any{a.Name, a.Data}, a.Rest)
			return state.Report{Comment: "Event fired", Changes: changes}, err
		},
	}, nil
}
