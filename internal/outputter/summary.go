package outputter

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// tally counts one node's states.
type tally struct {
	succeeded, failed, pending, other int
	changed, warnings                 int
	serial, parallel                  float64 // milliseconds: the sum of the one kind, the longest of the other
}

func (t *tally) count(s state, changed bool) {
	switch result := s.result(); {
	case result == nil:
		t.pending += s.count
	case value.Equal(result, true):
		t.succeeded += s.count
	case value.Equal(result, false):
		t.failed += s.count
	default:
		t.other += s.count
	}
	if changed {
		t.changed += max(1, s.Map.Map("changes").Map(compressedChanges).Len())
	}
	if s.Has("__parallel__") {
		t.parallel = max(t.parallel, s.duration())
	} else {
		t.serial += s.duration()
	}
}

func (s state) duration() float64 {
	text, _, _ := strings.Cut(value.Str(s.Get("duration")), " ms")
	ms, _ := strconv.ParseFloat(text, 64) // an odd duration counts as none
	return ms
}

func (r *hostReport) summarize(host string) {
	c := r.colors
	size := len("Succeeded: ") + len(strconv.Itoa(max(r.succeeded, r.failed, r.pending, r.other, r.warnings)))
	total := r.succeeded + r.failed + r.pending + r.other
	if total == 0 {
		size--
	}
	row := func(color, label string, count any) {
		r.add("", color, fmt.Sprintf("%s: %*v", label, size-len(label)-2, count))
	}
	rule := strings.Repeat("-", size)
	r.add("", c.cyan, "\nSummary for "+host+"\n"+rule)
	row(c.green, "Succeeded", r.succeeded+r.pending)
	r.lines[len(r.lines)-1] += r.changeCounts()
	failColor := c.cyan
	if r.failed > 0 {
		failColor = c.red
	}
	row(failColor, "Failed", r.failed)
	if r.Percentages && total > 0 {
		row(c.green, "Success %", value.FormatFloat(round(float64(r.succeeded+r.pending)/float64(total)*100, 2)))
		row(failColor, "Failure %", value.FormatFloat(round(float64(r.failed)/float64(total)*100, 2)))
	}
	if r.warnings > 0 {
		row(c.boldRed, "Warnings", r.warnings)
	}
	r.add("", c.cyan, fmt.Sprintf("%s\nTotal states run: %*d", rule, size-7, total))
	if !r.HideTimes {
		spent, unit := r.serial+r.parallel, "ms"
		if spent > 999 {
			spent, unit = spent/1000, "s"
		}
		r.add("", c.cyan, fmt.Sprintf("Total run time: %*.3f %s", size-5, spent, unit))
	}
}

func (r *hostReport) changeCounts() string {
	var counts []string
	if r.pending > 0 {
		counts = append(counts, fmt.Sprint(r.colors.boldYellow, "unchanged=", r.pending, r.colors.end))
	}
	if r.changed > 0 {
		counts = append(counts, fmt.Sprint(r.colors.green, "changed=", r.changed, r.colors.end))
	}
	if counts == nil {
		return ""
	}
	return " (" + strings.Join(counts, ", ") + ")"
}

// round is Python's: exact in decimal.
func round(f float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64)
	return rounded
}

const compressedChanges = "compressed changes"

// compress joins the results that share a module, id, SLS and result, as those of a `names` list do.
func compress(states []state) []state {
	var groups [][]state
	place := map[[4]string]int{}
	for _, s := range states {
		if !s.Has("__id__") || !s.Has("__sls__") {
			return states
		}
		key := [4]string{s.module, value.Str(s.Get("__id__")), value.Str(s.Get("__sls__")), value.Str(s.result())}
		if _, seen := place[key]; !seen {
			place[key], groups = len(groups), append(groups, nil)
		}
		groups[place[key]] = append(groups[place[key]], s)
	}
	joined := make([]state, len(groups))
	for i, group := range groups {
		if joined[i] = group[0]; len(group) > 1 {
			joined[i] = join(group)
		}
	}
	return joined
}

func join(group []state) state {
	s := group[0]
	s.Map, s.count = s.Clone(), len(group)
	id := value.Str(s.Get("__id__"))
	s.id = fmt.Sprintf("%s (%d)", id, s.count)
	s.name = fmt.Sprintf("state_compressed_%s_%s_%s", value.Str(s.Get("__sls__")), id, value.Str(s.result()))
	spent, changes := 0.0, value.NewMap(0)
	for _, member := range group {
		spent += member.duration()
		if value.Truthy(member.Get("changes")) {
			changes.Set(member.Get("name"), member.Get("changes"))
		}
	}
	s.Set("duration", round(spent, 3))
	if changes.Len() > 1 || changes.Len() == 1 && !value.Truthy(s.Get("changes")) {
		s.Set("changes", value.MapOf(compressedChanges, changes))
	}
	return s
}
