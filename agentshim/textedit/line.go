package textedit

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// Line inserts, ensures, replaces or deletes one line.
type Line struct {
	Content  any    `arg:"content" help:"The line."`
	Match    string `arg:"match" help:"Text or expression that finds the line to replace or delete; content unless given."`
	Mode     string `arg:"mode" help:"One of ensure, replace, delete and insert."`
	Location string `arg:"location" help:"Where to insert: start or end."`
	Before   string `arg:"before" help:"Text or expression that finds the line below."`
	After    string `arg:"after" help:"Text or expression that finds the line above."`
	Indent   bool   `arg:"indent,keyword" default:"true" help:"Indent the line like its neighbour."`
}

// lineEdit is a Line at work. As in Salt, a text that ends with a newline has an
// empty last line.
type lineEdit struct {
	Line
	content              string
	lines                []string
	match, before, after []int
}

// Edit returns the new text.
func (l Line) Edit(text string) (string, error) {
	l.Mode = strings.ToLower(l.Mode)
	switch {
	case l.Mode == "":
		return "", state.Failf("Mode was not defined. How to process the file?")
	case !slices.Contains([]string{"insert", "ensure", "delete", "replace"}, l.Mode):
		return "", state.Failf(`Unknown mode: "%s"`, l.Mode)
	case l.Mode != "delete" && l.Content == nil:
		return "", state.Failf("Content can only be empty if mode is ['delete']")
	}
	e := lineEdit{Line: l, lines: linesOf(text)}
	if l.Content != nil {
		e.content = value.Str(l.Content)
	}
	if endOf(text) != "" {
		e.lines = append(e.lines, "")
	}
	if l.Before == "" && l.After == "" {
		l.Match = cmp.Or(l.Match, e.content)
	}
	var err error
	for found, pattern := range map[*[]int]string{&e.match: l.Match, &e.before: l.Before, &e.after: l.After} {
		if *found, err = e.find(pattern); err != nil {
			return "", err
		}
	}
	if err := e.change(); err != nil {
		return "", err
	}
	for i, line := range e.lines {
		if endOf(line) == "" && i+1 < len(e.lines) {
			e.lines[i] = endedLike(e.lines[max(i-1, 1)], line)
		}
	}
	return strings.Join(e.lines, ""), nil
}

func (e *lineEdit) find(pattern string) (found []int, err error) {
	if pattern == "" {
		return nil, nil
	}
	for i, line := range e.lines {
		matches, err := search(line, pattern, pyre.DotAll)
		if err != nil {
			return nil, err
		}
		if matches || strings.Contains(line, pattern) {
			found = append(found, i)
		}
	}
	return found, nil
}

func (e *lineEdit) change() error {
	switch {
	case e.Mode == "insert" && e.Location != "":
		return e.insertAtEdge()
	case e.Mode == "insert" && e.Before == "" && e.After == "":
		return state.Failf(`On insert either "location" or "before/after" conditions are required.`)
	case e.Mode == "insert" || e.Mode == "ensure":
		return e.place()
	case e.match == nil:
	case e.Mode == "replace":
		e.lines[e.match[0]] = e.indented(e.match[0])
	default:
		doomed := e.lines[e.match[0]]
		e.lines = slices.DeleteFunc(e.lines, func(line string) bool { return line == doomed })
	}
	return nil
}

func (e *lineEdit) insertAtEdge() error {
	switch {
	case e.Location != "start" && e.Location != "end":
		return state.Failf("The location '%s' is neither start nor end", e.Location)
	case e.Location == "end" && e.lines == nil:
		e.lines = []string{e.content}
	case e.Location == "end":
		e.lines = append(e.lines, e.indented(len(e.lines)-1))
	case e.lines == nil:
		e.lines = []string{e.content + Newline()}
	default:
		e.lines = slices.Insert(e.lines, 0, endedLike(e.lines[0], e.content))
	}
	return nil
}

// place puts the line beside the lines that before and after have found.
func (e *lineEdit) place() error {
	ensure := e.Mode == "ensure"
	switch {
	case len(e.after) > 1:
		return state.Failf(`Found more than expected occurrences in "after" expression`)
	case len(e.before) > 1:
		return state.Failf(`Found more than expected occurrences in "before" expression`)
	case e.before != nil && e.after != nil && ensure:
		return e.ensureBetween(e.after[0], e.before[0])
	case e.before != nil && e.after != nil:
		e.insert(e.before[0], e.before[0])
	case e.after != nil:
		if at := e.after[0]; !e.isAt(at + 1) {
			e.insert(at+1, at)
		}
	case e.before != nil:
		at, model := e.before[0], e.before[0]
		if ensure {
			model = (at + len(e.lines) - 1) % len(e.lines)
		}
		if !e.isAt(at - 1) {
			e.insert(at, model)
		}
	case ensure:
		return state.Failf("Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.")
	default:
		return state.Failf("Neither before or after was found in file")
	}
	return nil
}

func (e *lineEdit) ensureBetween(above, below int) error {
	switch {
	case slices.ContainsFunc(e.lines, func(line string) bool { return strings.TrimLeftFunc(line, unicode.IsSpace) == e.content }):
	case below == above+1:
		e.insert(below, above)
	case below == above+2:
		e.lines[above+1] = e.indented(above)
	default:
		return state.Failf(`Found more than one line between boundaries "before" and "after".`)
	}
	return nil
}

func (e *lineEdit) isAt(i int) bool {
	return i >= 0 && i < len(e.lines) && strings.TrimRight(e.lines[i], "\r\n") == strings.TrimRight(e.content, "\r\n")
}

func (e *lineEdit) insert(at, model int) { e.lines = slices.Insert(e.lines, at, e.indented(model)) }

func (e *lineEdit) indented(model int) string {
	if !e.Indent {
		return e.content
	}
	line := e.lines[model]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))] + strings.TrimLeftFunc(e.content, unicode.IsSpace)
}

func endOf(line string) string {
	for _, end := range []string{"\r\n", "\n", "\r"} {
		if strings.HasSuffix(line, end) {
			return end
		}
	}
	return ""
}

func endedLike(model, line string) string {
	return strings.TrimRightFunc(line, unicode.IsSpace) + cmp.Or(endOf(model), Newline())
}
