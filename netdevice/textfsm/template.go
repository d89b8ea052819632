// Package textfsm turns a command's output into rows, by a TextFSM template.
// Start at [Parse]. Patterns are Python's, so published templates that use
// lookaround work, which they do not on Go's regexp.
package textfsm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/pyre"
)

// MaxTemplate is the most bytes that a template or an index may have.
const MaxTemplate = 1 << 20

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	columns []*column
	states  map[string][]rule
}

// column is a Value line.
type column struct {
	name, pattern                    string
	filldown, fillup, required, list bool
	// parts names the groups within the pattern, which make each item of a list a map.
	parts []string
	re    *pyre.Regexp
}

type rule struct {
	line                  int
	re                    *pyre.Regexp
	groups                []int // by column; 0 for one that the rule does not set
	lineOp, recordOp, arg string
}

var (
	word        = lazy.Regexp(`^\w{1,48}$`)
	namedGroup  = lazy.Regexp(`\(\?P<(\w+)>`)
	placeholder = lazy.Regexp(`\$(?:\$|\{\w+\}|[A-Za-z_]\w*)`)
	arrow       = lazy.Regexp(`^(.*)\s->(.*)$`)
	action      = lazy.Regexp(`^(?:(Continue|Next|Error)(?:\.(Clearall|Clear|Record|NoRecord))?|(Clearall|Clear|Record|NoRecord))?(?:(?:^|\s+)(\w+|".*"))?$`)
)

// Parse reads a template.
func Parse(text string) (*Template, error) {
	if len(text) > MaxTemplate {
		return nil, fmt.Errorf("the template has %d bytes, and the limit is %d", len(text), MaxTemplate)
	}
	t, state := &Template{states: map[string][]rule{}}, ""
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		var err error
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "#"):
		case trimmed == "":
			state = ""
		case len(t.states) == 0 && strings.HasPrefix(line, "Value "):
			err = t.addColumn(trimmed)
		case state != "":
			err = t.addRule(state, trimmed, i+1)
		case !word().MatchString(trimmed) || t.states[trimmed] != nil:
			err = errors.New("expected a Value, or the name of a new state")
		default:
			state, t.states[trimmed] = trimmed, []rule{}
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the template: %w", i+1, err)
		}
	}
	return t, t.check()
}

func (t *Template) check() error {
	if t.states["Start"] == nil {
		return errors.New("the template has no state Start")
	}
	for _, rules := range t.states {
		for _, r := range rules {
			if r.lineOp != "Error" && t.states[r.arg] == nil && !slices.Contains([]string{"", "End", "EOF"}, r.arg) {
				return fmt.Errorf("line %d of the template: there is no state %s", r.line, r.arg)
			}
		}
	}
	return nil
}

func (t *Template) addColumn(line string) (err error) {
	head, pattern, _ := strings.Cut(line, " (")
	words := strings.Fields(head)
	c := &column{name: words[len(words)-1], pattern: "(" + pattern}
	if len(words) < 2 || len(words) > 3 || !word().MatchString(c.name) || !strings.HasSuffix(pattern, ")") {
		return errors.New("expected `Value [options] Name (pattern)`")
	}
	if t.column(c.name) != nil {
		return fmt.Errorf("%s is declared twice", c.name)
	}
	options := map[string]*bool{"Filldown": &c.filldown, "Fillup": &c.fillup, "Required": &c.required, "List": &c.list, "Key": new(bool)}
	if len(words) == 3 {
		for option := range strings.SplitSeq(words[1], ",") {
			if options[option] == nil {
				return fmt.Errorf("unknown option %q", option)
			}
			*options[option] = true
		}
	}
	for _, m := range namedGroup().FindAllStringSubmatch(pattern, -1) {
		c.parts = append(c.parts, m[1])
	}
	t.columns = append(t.columns, c)
	c.re, err = pyre.Compile(c.pattern, 0)
	return err
}

func (t *Template) column(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.name == name }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

func (t *Template) addRule(state, pattern string, line int) (err error) {
	if pattern[0] != '^' {
		return errors.New("a rule starts with ^, and a new state follows an empty line")
	}
	r := rule{line: line}
	if m := arrow().FindStringSubmatch(pattern); m != nil {
		a := action().FindStringSubmatch(strings.TrimSpace(m[2]))
		if a == nil || a[1] == "Continue" && a[4] != "" {
			return fmt.Errorf("%q is not an action", strings.TrimSpace(m[2]))
		}
		pattern, r.lineOp, r.recordOp, r.arg = m[1], a[1], a[2]+a[3], a[4]
	}
	size := 0
	pattern = placeholder().ReplaceAllStringFunc(pattern, func(text string) string {
		c := t.column(strings.Trim(text, "${}"))
		if c == nil && text != "$$" {
			err = fmt.Errorf("%s is not a declared Value", text)
		}
		if c == nil || size > pyre.MaxPattern {
			return "$"
		}
		size += len(c.pattern)
		return "(?P<" + c.name + ">" + c.pattern[1:]
	})
	if err != nil {
		return err
	}
	if r.re, err = pyre.Compile(pattern, 0); err != nil {
		return err
	}
	for _, c := range t.columns {
		group, _ := r.re.GroupIndex(c.name)
		r.groups = append(r.groups, max(group, 0))
	}
	t.states[state] = append(t.states[state], r)
	return nil
}
