package run

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
)

// listeners runs, once each, the watch handlers of the states that listen to
// one that has changed. A reference to nothing fails at the end, as in Salt.
func (r *run) listeners(plan *compile.Plan) error {
	changed := map[*compile.Chunk]bool{}
	for _, t := range r.turns {
		changed[t.Chunk] = t.Changes.Len() > 0
	}
	var woken []*compile.Chunk
	var dangling []compile.Ref
	find := func(refs any) (found []*compile.Chunk) {
		for _, item := range value.Listed(refs) {
			ref, _ := compile.ParseRef(item)
			matches := plan.Find(ref)
			if matches == nil && ref.Module != "id" {
				dangling = append(dangling, ref)
			}
			found = append(found, matches...)
		}
		return found
	}
	for _, t := range r.turns {
		if slices.ContainsFunc(find(t.Low.Get("listen")), func(c *compile.Chunk) bool { return changed[c] }) {
			woken = append(woken, t.Chunk)
		}
		if changed[t.Chunk] {
			woken = append(woken, find(t.Low.Get("listen_in"))...)
		}
	}
	err := r.wake(woken)
	for _, ref := range dangling {
		name := "listen_" + ref.Module + ":" + ref.Name
		r.record(&compile.Chunk{Module: "listen", ID: name, Name: name, Function: "Listen_Error"},
			"Referenced state "+ref.String()+" does not exist")
	}
	return err
}

func (r *run) wake(chunks []*compile.Chunk) error {
	defer r.parallel.Wait()
	woken := map[*compile.Chunk]bool{}
	for _, c := range chunks {
		if woken[c] {
			continue
		}
		woken[c] = true
		listener := *c
		listener.ID, listener.Function = "listener_"+c.ID, "mod_watch"
		if f := r.lookUp(c); f == nil || f.Watch == nil {
			r.record(&listener, functionOf(c)+" cannot listen: it has no mod_watch. Use onchanges instead")
		} else if err := r.take(&turn{Step: &compile.Step{Chunk: &listener}, function: f.Watch}); err != nil {
			return err
		}
	}
	return nil
}

// record adds a failure to the report, for a state that had no turn.
func (r *run) record(c *compile.Chunk, comment string) {
	t := &turn{Step: &compile.Step{Chunk: c}, result: notRun(failed, comment)}
	t.started = now(r.call)
	r.enter(t)
	close(t.done)
}
