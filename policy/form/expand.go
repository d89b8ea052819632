package form

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

// slotMark begins a text that a state would run as a function.
const slotMark = "__slot__:"

// expander replaces the marks in parsed arguments. It keeps the first error.
type expander struct {
	form Form
	// valueOf is told whether the mark is a whole text.
	valueOf func(field Field, whole bool) (any, error)
	err     error
}

func (f Form) expand(valueOf func(Field, bool) (any, error)) ([]any, error) {
	e := &expander{form: f, valueOf: valueOf}
	args, kwargs := saltargs.Parse(f.Args)
	for i, arg := range args {
		args[i] = e.within(arg)
		text, _ := args[i].(string)
		if name, _, isKeyword := strings.Cut(text, "="); isKeyword && text != arg && !strings.ContainsAny(name, " \t") {
			e.fail(fmt.Errorf("a node would read '%.40s' as a keyword argument: the runbook must pass it by name", text))
		}
	}
	for _, key := range kwargs.Keys() {
		given, _ := kwargs.Lookup(key)
		if v := e.within(given); v == nil && given != nil {
			kwargs.Delete(key)
		} else {
			kwargs.Set(key, v)
		}
	}
	return saltargs.Join(args, kwargs), e.err
}

func (e *expander) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// within changes v in place. Keys stay as they are.
func (e *expander) within(v any) any {
	switch v := v.(type) {
	case *value.Map:
		for _, key := range v.Keys() {
			item, _ := v.Lookup(key)
			v.Set(key, e.within(item))
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = e.within(item)
		}
	case string:
		filled := e.text(v)
		if text, _ := filled.(string); strings.HasPrefix(text, slotMark) && !strings.HasPrefix(v, slotMark) {
			e.fail(fmt.Errorf("a value cannot begin with %s", slotMark))
		}
		return filled
	}
	return v
}

// text replaces each $(name), and makes $$( into $(.
func (e *expander) text(source string) any {
	var b strings.Builder
	for rest := source; ; {
		before, after, found := strings.Cut(rest, "$(")
		name, tail, closed := strings.Cut(after, ")")
		switch b.WriteString(before); {
		case !found:
			return b.String()
		case strings.HasSuffix(before, "$"):
			b.WriteString("(")
			rest = after
		case !closed || !isName(name):
			b.WriteString("$(")
			rest = after
		case source == "$("+name+")":
			return e.lookUp(name, true)
		default:
			if v := e.lookUp(name, false); v != nil {
				fmt.Fprint(&b, v)
			}
			rest = tail
		}
	}
}

func (e *expander) lookUp(name string, whole bool) (v any) {
	field, err := e.form.field(name)
	if err == nil {
		v, err = e.valueOf(field, whole)
	} else {
		err = fmt.Errorf("%w (for a shell's own $(%s), write $$(%[2]s))", err, name)
	}
	e.fail(err)
	return v
}
