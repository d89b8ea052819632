package outputter

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// margin is the column at which a state's comment and changes start.
const margin = 14

// CheckStateOutput refuses a mode that the highstate outputter lacks.
func CheckStateOutput(mode string) error {
	modes := []string{"full", "terse", "mixed", "changes", "filter"}
	if slices.Contains(modes, strings.TrimSuffix(strings.ToLower(mode), "_id")) {
		return nil
	}
	return fmt.Errorf("there is no state output named '%s' (choose from %s, each also with _id)", mode, strings.Join(modes, ", "))
}

// formatHighstate shows a map from node to state results. level counts nested orchestrations.
func formatHighstate(data any, o Options, level int) (string, bool) {
	o.Failed = false // changes keep their colours
	o.StateOutput = strings.ToLower(o.StateOutput)
	switch data := unwrapReturn(data).(type) {
	case nil, string:
		return value.Str(data), true
	case *value.Map:
		masters := 0
		for host := range data.All() {
			if strings.HasSuffix(value.Str(host), "_master") {
				masters++
			}
		}
		var hosts []string
		for host, results := range data.All() {
			if host == "retcode" && masters == 1 {
				continue
			}
			r := hostReport{Options: o, colors: o.palette(), level: level}
			text, ok := r.format(value.Str(host), results)
			if !ok {
				return "", false
			}
			hosts = append(hosts, text)
		}
		return strings.Join(hosts, "\n"), true
	}
	return "", false
}

// unwrapReturn takes state results out of a runner's or a job's envelope.
func unwrapReturn(data any) any {
	for _, key := range []string{"return", "data"} {
		if m, _ := data.(*value.Map); m.Has(key) {
			data = m.Get(key)
		}
	}
	if m, _ := data.(*value.Map); m.Len() == 1 {
		_, only := m.At(0)
		if job, _ := only.(*value.Map); job.Has("jid") && job.Has("fun") && job.Map("return").Has("data") {
			return job.Map("return").Get("data")
		}
	}
	return data
}

// hostReport builds one node's part of the highstate output.
type hostReport struct {
	Options
	tally
	colors    *palette
	level     int
	hostColor string
	lines     []string
}

func (r *hostReport) add(indent, color, text string) {
	r.lines = append(r.lines, indent+color+text+r.colors.end)
}

func (r *hostReport) format(host string, results any) (string, bool) {
	r.hostColor = r.colors.green
	switch results := results.(type) {
	case bool, int64, *big.Int, string:
		r.changed, r.hostColor = 1, r.colors.cyan
		for _, line := range splitLines(value.Str(results)) {
			r.add("", r.colors.green, "    "+line)
		}
	case *value.List:
		r.hostColor = r.colors.boldRed
		r.add("    ", r.hostColor, "Data failed to compile:")
		for _, problem := range results.Items {
			r.add("", r.hostColor, "----------\n    "+r.strip(value.Str(problem)))
		}
	case *value.Map:
		if r.level > value.MaxDepth || !r.states(results) {
			return "", false
		}
		r.summarize(host)
	}
	return strings.Join(append([]string{r.hostColor + r.strip(host) + ":" + r.colors.end}, r.lines...), "\n"), true
}

// state is one result, with the parts of its key.
type state struct {
	*value.Map
	module, id, name, function string
	count                      int // how many results were compressed into it
}

func (s state) result() any { return s.Get("result") }

func (r *hostReport) states(results *value.Map) bool {
	var states []state
	for key, item := range results.All() {
		info, _ := item.(*value.Map)
		if info.Len() > 0 && key != "changes" && !info.Has("__run_num__") {
			r.lines = slices.Insert(r.lines, 0,
				"The State execution failed to record the order in which all states were executed. The state return missing data is:",
				formatPretty(info, Options{}))
		}
		if !info.Has("result") {
			continue
		}
		parts := strings.Split(value.Str(key), "_|-")
		if len(parts) < 4 || !info.Has("changes") || !info.Has("comment") {
			return false
		}
		states = append(states, state{info, parts[0], parts[1], parts[2], parts[len(parts)-1], 1})
	}
	slices.SortStableFunc(states, func(a, b state) int { return compareNumbers(a.Get("__run_num__"), b.Get("__run_num__")) })
	if r.CompressIDs {
		states = compress(states)
	}
	for _, s := range states {
		changes, changed, ok := r.changes(s)
		if !ok {
			return false
		}
		r.count(s, changed)
		r.state(s, changes, changed)
	}
	return true
}

// changes returns the text that follows a state's "Changes:".
func (r *hostReport) changes(s state) (text string, changed, ok bool) {
	changes, isMap := s.Get("changes").(*value.Map)
	switch name := s.Text("name"); {
	case name == "state.orch" || name == "state.orchestrate" || name == "state.sls":
		text, ok = formatHighstate(changes, r.Options, r.level+1)
		indent := spaces(margin * r.level)
		return indent + strings.ReplaceAll("\n"+text, "\n", "\n"+indent), true, ok
	case !value.Truthy(s.Get("changes")):
		return "", false, true
	case !isMap:
		return "Invalid Changes data: " + value.Str(s.Get("changes")), true, true
	case changes.Map("ret") == nil || changes.Get("out") != "highstate":
		return "\n" + strings.TrimRightFunc(formatNested(changes, margin, r.Options), value.IsSpace), true, true
	}
	for host, results := range changes.Map("ret").All() {
		inner := hostReport{Options: r.Options, colors: r.colors, level: r.level}
		report, ok := inner.format(value.Str(host), results)
		if !ok {
			return "", false, false
		}
		text += "\n" + spaces(margin) + strings.Join(splitLines(report), "\n"+spaces(margin))
		changed = changed || inner.changed > 0
	}
	return text, changed, true
}

func (r *hostReport) state(s state, changes string, changed bool) {
	clean := value.Truthy(s.result()) && !changed
	if clean && r.HideClean {
		return
	}
	color := r.colors.green
	switch {
	case s.result() == false:
		color, r.hostColor = r.colors.red, r.colors.red
	case s.result() == nil:
		color, r.hostColor = r.colors.boldYellow, r.colors.boldYellow
	case changed:
		color = r.colors.cyan
	}
	mode, byID := strings.CutSuffix(r.StateOutput, "_id")
	if byID {
		s.name = s.id
	}
	switch result := value.Str(s.result()); {
	case mode == "terse", mode == "mixed" && s.result() != false, mode == "changes" && clean,
		mode == "filter" && slices.Contains(r.FilterTerse, result):
		r.terse(s, color)
	case mode != "filter" || !slices.Contains(r.FilterExclude, result):
		r.full(s, color, changes)
	}
}

func (r *hostReport) full(s state, color, changes string) {
	field := func(label, text string) { r.add("    ", color, fmt.Sprintf("%8s: %s", label, text)) }
	r.add("", color, "----------")
	field("ID", s.id)
	field("Function", s.module+"."+s.function)
	if s.name != s.id {
		field("Name", s.name)
	}
	field("Result", value.Str(s.result()))
	field("Comment", s.comment())
	if !r.HideTimes && s.Has("start_time") {
		field("Started", value.Str(s.Get("start_time")))
		if s.Has("duration") && s.Get("duration") != "" {
			field("Duration", value.Str(s.Get("duration"))+" ms")
		} else {
			field("Duration", "")
		}
	}
	r.add("", color, "     Changes:   "+changes)
	if s.Has("warnings") {
		r.warnings++
		lines := fill(s.warnings(), 80-margin)
		r.add("   ", r.colors.boldRed, " Warnings: "+strings.TrimLeft(strings.Join(lines, "\n"+spaces(margin)), " "))
	}
}

func (s state) comment() string {
	text := strings.ReplaceAll(strings.TrimFunc(value.Str(s.Get("comment")), value.IsSpace), "\n", "\n"+spaces(margin))
	switch data := s.Get("data").(type) {
	case *value.List:
		return strings.Join(append([]string{text}, value.Strings(data)...), " ")
	case *value.Map:
		for key, item := range data.All() {
			text += "\n\t\t" + value.Str(key) + ": " + value.Str(item)
		}
	default:
		if s.Has("data") {
			text += " " + value.Str(data)
		}
	}
	return text
}

func (s state) warnings() string {
	if text, ok := s.Get("warnings").(string); ok {
		return text
	}
	return strings.Join(value.Strings(s.Get("warnings")), "\n")
}

func (r *hostReport) terse(s state, color string) {
	verdict := "Clean"
	switch {
	case s.result() == false:
		verdict = "Failed"
	case s.result() == nil:
		verdict = "Differs"
	case value.Truthy(s.Get("changes")):
		verdict = "Changed"
	}
	before, text := "", ""
	if s.Has("warnings") {
		before = r.colors.boldRed + "Warnings:\n" + s.warnings() + r.colors.end
	}
	timed := !r.HideTimes && s.Has("start_time")
	started, duration := value.Str(s.Get("start_time")), value.Str(s.Get("duration"))
	if !r.Tabular {
		if timed {
			text = fmt.Sprintf(" - Started: %s - Duration: %s ms", started, duration)
		}
		r.add(before+" ", color, fmt.Sprintf(" Name: %s - Function: %s.%s - Result: %s%s", s.name, s.module, s.function, verdict, text))
		return
	}
	if before != "" {
		before += "\n"
	}
	if timed {
		text = fmt.Sprintf("%s [%7s ms] ", started, duration)
	}
	r.add(before, color, fmt.Sprintf("%s%10s.%-10s %-7s   Name: %s", text, s.module, s.function, verdict, s.name))
}
