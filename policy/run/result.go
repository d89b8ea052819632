package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// verdict is Salt's result: True, False or None.
type verdict uint8

const (
	succeeded verdict = iota
	failed
	pending // a preview found something to do
)

func (v verdict) value() any {
	if v == pending {
		return nil
	}
	return v == succeeded
}

// result is what became of a state.
type result struct {
	state.Report
	verdict verdict
	skipped bool // by its requisites
	guarded bool // skipped by onlyif, unless or creates
	started time.Time
	took    time.Duration
}

func notRun(v verdict, comment string) result {
	return result{Report: state.Report{Comment: comment}, verdict: v, skipped: true}
}

func failure(err error) result {
	return result{Report: state.Report{Comment: err.Error()}, verdict: failed}
}

func now(c *funcs.Call) time.Time {
	if c.Engine.Host.Now == nil {
		return time.Time{}
	}
	return c.Engine.Host.Now()
}

// value is a turn's entry in what a run returns.
func (t *turn) value() *value.Map {
	entry := value.MapOf("name", t.name(),
		"changes", cmp.Or(t.Changes, &value.Map{}), "result", t.verdict.value(), "comment", t.Comment)
	if value.Truthy(t.Low.Get("no_log")) {
		for _, key := range []string{"name", "changes", "comment"} {
			entry.Set(key, mask(entry.Get(key), 0))
		}
	}
	if t.Warnings != nil {
		entry.Set("warnings", value.From(t.Warnings))
	}
	if t.JID != "" {
		entry.Set("__jid__", t.JID)
	}
	if t.Cosmetic {
		entry.Set("skip_req", true)
	}
	if t.skipped {
		entry.Set("__state_ran__", false)
	}
	if value.Truthy(t.Low.Get("parallel")) && !t.skipped && !t.guarded {
		entry.Set("__parallel__", true)
	}
	if t.guarded && t.verdict == succeeded {
		entry.Set("skip_watch", true)
	}
	var sls any
	if t.SLS != "" {
		sls = t.SLS
	}
	entry.Update(value.MapOf("__sls__", sls, "__run_num__", t.number, "start_time", t.started.Format("15:04:05.000000"),
		"duration", float64(t.took.Microseconds())/1000, "__id__", t.ID))
	return entry
}

func (t *turn) valueOf(part state.Part, number int) *value.Map {
	entry := t.value()
	entry.Update(value.MapOf("result", part.Result.Get("result"), "duration", 0.0, "__state_ran__", true, "__run_num__", number))
	if !value.Truthy(t.Low.Get("no_log")) {
		entry.Update(value.MapOf("changes", part.Result.Get("changes"), "comment", part.Result.Get("comment")))
	}
	return entry
}

func (t *turn) name() any {
	if t.Report.Name != nil {
		return t.Report.Name
	}
	if name := t.Low.Get("name"); name != nil {
		return name
	}
	return t.Chunk.Name
}

// mask hides every value but for the keys of dicts.
func mask(v any, depth int) any {
	m, isMap := v.(*value.Map)
	if !isMap || depth > value.MaxDepth {
		return "**********"
	}
	masked := value.NewMap(m.Len())
	for key, item := range m.All() {
		masked.Set(key, mask(item, depth+1))
	}
	return masked
}

// report returns the results by tag, and whether the run as a whole succeeded.
// As in Salt, one without states did not.
func (r *run) report() (*value.Map, bool) {
	rescued := map[*turn]bool{} // failures that are left to states with onfail_stop: False
	for _, t := range r.turns {
		if t.Low.Get("onfail_stop") == false {
			for _, n := range t.of(compile.Onfail) {
				rescued[n.turn] = true
			}
		}
	}
	all, parts := value.NewMap(len(r.turns)), 0
	for _, t := range r.turns {
		entry := t.value()
		entry.Set("__run_num__", int64(t.number+parts))
		all.Set(t.Tag(), entry)
		for _, part := range t.Parts {
			parts++
			chunk := *t.Chunk
			chunk.Module, chunk.Function, _ = strings.Cut(part.Function, ".")
			chunk.Name = cmp.Or(part.Result.Map("low").Text("name"), chunk.Name)
			all.Set(chunk.Tag(), t.valueOf(part, t.number+parts))
		}
	}
	return all, len(r.turns) > 0 && !slices.ContainsFunc(r.turns, func(t *turn) bool { return t.verdict == failed && !rescued[t] })
}

// announce fires the event that fire_event or state_events asks for.
func (r *run) announce(t *turn, c *funcs.Call) {
	wanted := t.Low.Get("fire_event")
	if !value.Truthy(wanted) && !value.Truthy(c.Opts.Get("state_events")) || c.Opts.Text("file_client") == "local" {
		return
	}
	jid, data := value.Text(r.call.Published.Get("jid")), value.MapOf("ret", t.value())
	tag := fmt.Sprintf("salt/state_result/%s/%s/", jid, c.ID)
	switch own, named := wanted.(string); {
	case named && own != "":
		tag += own
	case wanted == true:
		tag += value.Text(data.Map("ret").Get("name"))
	default:
		tag = fmt.Sprintf("salt/job/%s/prog/%s/%d", jid, c.ID, t.number)
		data.Set("len", int64(r.total))
	}
	if _, err := c.Invoke("event.fire_master", []any{data, tag}, nil); err != nil {
		c.Logger().Warn("A state's event was not sent", "state", t.ID, "error", err)
	}
}
