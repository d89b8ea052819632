// Package outline reads the states out of an SLS that was rendered for no node in
// particular. Such text may repeat keys, and have lines that are unknown or
// faulty; [Read] takes from it what it can.
package outline

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/jinja"
)

// maxRepairs is the number of lines that may be left out, and maxRepairBytes
// how much text may be parsed again for that.
const (
	maxRepairs     = 64
	maxRepairBytes = 4 << 20
)

// Outline is what an SLS declares.
type Outline struct {
	// Data is the whole document.
	Data            any
	States, Extends []State
	Includes        []Include
	// Unread are the places that make no sense as YAML.
	Unread []jinja.Position

	text     *jinja.Output
	document *yaml.Document
}

// Include is an item of include. Env is "" unless it names one.
type Include struct {
	Env, Name string
	At        jinja.Position
}

// State is one function of one ID. An extend may lack the function.
type State struct {
	ID, Module, Function string
	Args                 *value.Map
	// Locate gives the place of an argument or, if it is not "", of some text
	// within or after it. An argument that is not there is at the ID.
	Locate func(arg, text string) jinja.Position
}

// Read outlines rendered text.
func Read(text *jinja.Output) *Outline {
	o := &Outline{text: text}
	if o.document = o.parse(); o.document != nil {
		o.declare(o.document.Value)
	}
	return o
}

// Of outlines states that are given as data, all at one place.
func Of(data any, at jinja.Position) *Outline {
	o := &Outline{}
	o.declare(data)
	for _, states := range [][]State{o.States, o.Extends} {
		for i := range states {
			states[i].Locate = func(string, string) jinja.Position { return at }
		}
	}
	return o
}

// parse blanks faulty lines until the rest is YAML.
func (o *Outline) parse() *yaml.Document {
	text := o.text.Text
	for repairs := 0; repairs <= maxRepairs && repairs*len(text) <= maxRepairBytes; repairs++ {
		document, err := yaml.ParseRepeats(text)
		fault, ok := errors.AsType[*yaml.Error](err)
		if !ok {
			return document
		}
		lines := strings.Split(text, "\n")
		i, harmless := culprit(lines, min(fault.Line, len(lines))-1)
		if !harmless && len(o.Unread) == 0 {
			o.Unread = append(o.Unread, o.text.Origin(o.text.Offset(i+1, 1)))
		}
		if strings.TrimSpace(lines[i]) == "" {
			break
		}
		lines[i] = ""
		text = strings.Join(lines, "\n")
	}
	o.Unread = append(o.Unread, o.text.Origin(0))
	return nil
}

// culprit picks the line to blame for a fault. It is harmless if it only stands
// for more arguments of a state.
func culprit(lines []string, at int) (line int, harmless bool) {
	for i, looked := at, 0; i >= 0 && looked < 2; i-- {
		if text := strings.TrimSpace(lines[i]); text == jinja.Unknown {
			return i, lines[i][0] == ' '
		} else if text != "" {
			looked++
		}
	}
	return max(at, 0), false
}

func (o *Outline) locate(text string, path ...any) jinja.Position {
	if o.document == nil {
		return jinja.Position{}
	}
	at, _ := o.document.At(path...)
	offset := o.text.Offset(at.Line, at.Column)
	return o.text.Origin(offset + max(strings.Index(o.text.Text[offset:], text), 0))
}

// KeyText names a key, though it be a repeated one.
func KeyText(key any) string {
	if repeated, ok := key.(value.Tuple); ok && len(repeated) > 0 {
		key = repeated[0]
	}
	return value.Str(key)
}

func (o *Outline) declare(data any) {
	o.Data = data
	body, ok := data.(*value.Map)
	if !ok && value.Truthy(data) {
		o.Unread = append(o.Unread, o.locate(""))
	}
	for key, v := range body.All() {
		switch KeyText(key) {
		case "include":
			o.include(key, v)
		case "extend":
			extends, _ := v.(*value.Map)
			for id, declared := range extends.All() {
				o.Extends = append(o.Extends, o.states(declared, key, id)...)
			}
		case "exclude":
		default:
			o.States = append(o.States, o.states(v, key)...)
		}
	}
}

func (o *Outline) include(key, list any) {
	items := value.Listed(list)
	for i, item := range items {
		include := Include{At: o.locate("", key, i)}
		if m, _ := item.(*value.Map); m.Len() > 0 {
			env, name := m.At(0)
			include.Env, item = KeyText(env), name
		}
		include.Name = value.Str(item)
		o.Includes = append(o.Includes, include)
	}
}

// states reads the body of an ID, to which path leads.
func (o *Outline) states(body any, path ...any) (states []State) {
	if short, ok := body.(string); ok {
		body = value.MapOf(short, nil)
	}
	declarations, _ := body.(*value.Map)
	for key, list := range declarations.All() {
		s := State{ID: KeyText(path[len(path)-1]), Args: &value.Map{}}
		s.Module, s.Function, _ = strings.Cut(KeyText(key), ".")
		items, ok := value.Items(list)
		if !ok {
			items = []any{list}
		}
		index := map[string]int{}
		for i, item := range items {
			if function, ok := item.(string); ok && s.Function == "" {
				s.Function = function
			}
			args, _ := item.(*value.Map)
			for name, v := range args.All() {
				s.Args.Set(KeyText(name), v)
				index[KeyText(name)] = i
			}
		}
		s.Locate = func(arg, text string) jinja.Position {
			if i, ok := index[arg]; ok {
				return o.locate(text, append(slices.Clip(path), key, i)...)
			}
			return o.locate("", path...)
		}
		states = append(states, s)
	}
	return states
}
