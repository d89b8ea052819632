package sink

import (
	"context"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
)

// Plugin is a returner of Salt's own making. It calls one of that module's functions.
type Plugin func(ctx context.Context, function string, args ...any) error

// Close has nothing to release.
func (Plugin) Close() {}

// Write calls save_load and returner for each part of a job, and event_return for all the events.
func (call Plugin) Write(ctx context.Context, b Batch) error {
	events := value.NewList()
	for _, r := range b.Records {
		data, err := pyjson.Load(string(r.Data))
		if job, _ := data.(*value.Map); err == nil && r.Part == Load {
			err = call(ctx, "save_load", job.Get("jid"), job)
		} else if err == nil && r.Part == Return {
			err = call(ctx, "returner", withID(job, b.Master))
		}
		if err != nil {
			return err
		}
		if r.AsEvent {
			events.Items = append(events.Items, value.MapOf("tag", r.Tag, "data", data))
		}
	}
	if len(events.Items) == 0 {
		return nil
	}
	return call(ctx, "event_return", events)
}

// withID wraps a runner's result, which has no id, as Salt does: as a return of the master's.
func withID(result *value.Map, master string) *value.Map {
	if result.Has("id") {
		return result
	}
	return value.MapOf("id", master, "tgt", master, "jid", result.Get("jid"), "return", result, "fun", result.Get("fun"), "user", result.Get("user"))
}
