package textfsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// The limits of one run: the cells of its result, list items included, and its time.
const (
	maxCells = 4 << 20
	maxTime  = 2 * time.Minute
)

// cell is a column's value in the row being built.
type cell struct {
	text  string
	set   bool
	items []any
}

type run struct {
	*Template
	row   []cell
	rows  [][]cell
	cells int
}

// Rows parses text. Each row is a map, whose keys are the Values' names in lower case, as in Salt.
func (t *Template) Rows(text string) (*value.List, error) {
	r := &run{Template: t, row: make([]cell, len(t.columns))}
	state, deadline := "Start", time.Now().Add(maxTime)
	for line := range strings.Lines(text) {
		next, err := r.apply(t.states[state], strings.TrimRight(line, "\r\n"))
		if err != nil {
			return nil, err
		}
		if r.cells > maxCells || time.Now().After(deadline) {
			return nil, fmt.Errorf("parsing takes more than %d values or %v; ask the device for less", maxCells, maxTime)
		}
		if state = cmp.Or(next, state); state == "End" || state == "EOF" {
			break
		}
	}
	if state != "End" && t.states["EOF"] == nil {
		r.record()
	}
	return r.result(), nil
}

// apply tries a state's rules on a line, and returns the next state if it changes.
func (r *run) apply(rules []rule, line string) (string, error) {
	for _, rule := range rules {
		m, err := rule.re.Match(line)
		if err != nil {
			return "", fmt.Errorf("line %d of the template: %w", rule.line, err)
		}
		if m == nil {
			continue
		}
		for i, group := range rule.groups {
			if group > 0 {
				r.assign(i, m, group)
			}
		}
		switch rule.recordOp {
		case "Record":
			r.record()
		case "Clear":
			r.clear()
		case "Clearall":
			clear(r.row)
		}
		if rule.lineOp == "Error" {
			return "", fmt.Errorf("line %d of the template rejects %.200q: %s", rule.line, line, cmp.Or(rule.arg, "it does not fit this output"))
		}
		if rule.lineOp != "Continue" {
			return rule.arg, nil
		}
	}
	return "", nil
}

func (r *run) assign(i int, m *pyre.Match, group int) {
	c, to := r.columns[i], &r.row[i]
	to.text, to.set = m.Group(group)
	if c.list {
		to.items = append(to.items, c.item(*to))
		r.cells++
	}
	if c.fillup && to.text != "" {
		for _, row := range slices.Backward(r.rows) {
			if !c.empty(row[i]) {
				break
			}
			row[i] = *to
		}
	}
}

func (c *column) item(from cell) any {
	if !from.set {
		return nil
	}
	if len(c.parts) == 0 {
		return from.text
	}
	m, err := c.re.Match(from.text)
	if m == nil || err != nil {
		return from.text
	}
	parts := value.NewMap(len(c.parts))
	for _, name := range c.parts {
		if group, ok := c.re.GroupIndex(name); ok {
			parts.Set(name, m.Groups()[group-1])
		}
	}
	return parts
}

func (c *column) empty(v cell) bool { return len(v.items) == 0 && (c.list || v.text == "") }

func (r *run) record() {
	defer r.clear()
	filled, size := false, 0
	for i, c := range r.columns {
		if c.required && c.empty(r.row[i]) {
			return
		}
		filled, size = filled || r.row[i].set || len(r.row[i].items) > 0, size+1+len(r.row[i].items)
	}
	if filled {
		r.rows, r.cells = append(r.rows, slices.Clone(r.row)), r.cells+size
	}
}

func (r *run) clear() {
	for i, c := range r.columns {
		if !c.filldown {
			r.row[i] = cell{}
		}
	}
}

func (r *run) result() *value.List {
	rows := make([]any, len(r.rows))
	for n, row := range r.rows {
		m := value.NewMap(len(row))
		for i, c := range r.columns {
			if c.list {
				m.Set(strings.ToLower(c.name), value.NewList(slices.Clone(row[i].items)...))
			} else {
				m.Set(strings.ToLower(c.name), row[i].text)
			}
		}
		rows[n] = m
	}
	return value.NewList(rows...)
}
