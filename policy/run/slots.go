package run

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const slotMark = "__slot__:"

// slot is an argument that a function supplies when the state runs, written as
// __slot__:salt:function(args).key ~ suffix.
type slot struct {
	function    string
	args        []any
	kwargs      *value.Map
	key, suffix string
}

func parseSlot(source string) (slot, error) {
	body, ok := strings.CutPrefix(source, slotMark+"salt:")
	function, rest, opened := strings.Cut(body, "(")
	words, rest, closed := splitArguments(rest)
	key, suffix, _ := strings.Cut(rest, "~")
	key, dotted := strings.CutPrefix(strings.TrimSpace(key), ".")
	if !ok || !opened || !closed || key != "" && !dotted {
		return slot{}, fmt.Errorf("the slot '%s' must be written as __slot__:salt:module.function(arguments)", source)
	}
	s := slot{function: strings.TrimSpace(function), kwargs: &value.Map{}, key: key, suffix: unquote(suffix)}
	for _, word := range words {
		if name, v, named := strings.Cut(word, "="); named && !strings.ContainsAny(name, `"'([{`) {
			s.kwargs.Set(strings.TrimSpace(name), unquote(v))
		} else if strings.TrimSpace(word) != "" {
			s.args = append(s.args, unquote(word))
		}
	}
	return s, nil
}

// splitArguments cuts what follows an opening parenthesis at its commas, up to
// the closing one. Quotes and brackets keep their commas.
func splitArguments(source string) (words []string, rest string, closed bool) {
	var quote rune
	depth, start := 0, 0
	for i, r := range source {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case depth > 0:
			if strings.ContainsRune(")]}", r) {
				depth--
			}
		case r == ',':
			words, start = append(words, source[start:i]), i+1
		case r == ')':
			return append(words, source[start:i]), source[i+1:], true
		}
	}
	return nil, "", false
}

func unquote(word string) string {
	word = strings.TrimSpace(word)
	if last := len(word) - 1; last > 0 && word[0] == word[last] && (word[0] == '"' || word[0] == '\'') {
		return word[1:last]
	}
	return word
}

func (s slot) evaluate(c *funcs.Call) (any, error) {
	v, err := c.Invoke(s.function, s.args, s.kwargs)
	if err != nil {
		return nil, fmt.Errorf("the slot %s failed: %w", s.function, err)
	}
	if s.key != "" {
		v, _ = value.Traverse(v, s.key, ".")
	}
	if start, isText := v.(string); isText {
		return start + s.suffix, nil
	}
	return v, nil
}

// fillSlots returns a copy of args with its slots evaluated.
func fillSlots(c *funcs.Call, args *value.Map) (*value.Map, error) {
	return replaceSlots(args, func(s slot) (any, error) { return s.evaluate(c) })
}

func replaceSlots(args *value.Map, fill func(slot) (any, error)) (*value.Map, error) {
	filler := slotFiller{fill: fill}
	filled := filler.within(value.Copy(args), 0).(*value.Map)
	return filled, filler.err
}

type slotFiller struct {
	fill func(slot) (any, error)
	err  error
}

// slotDepth is as deep as Salt looks: the arguments, a list, and a dict in that.
const slotDepth = 3

// within changes v in place.
func (f *slotFiller) within(v any, depth int) any {
	if f.err != nil || depth > slotDepth {
		return v
	}
	switch v := v.(type) {
	case *value.Map:
		for _, key := range v.Keys() {
			item, _ := v.Lookup(key)
			v.Set(key, f.within(item, depth+1))
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = f.within(item, depth+1)
		}
	case string:
		if strings.HasPrefix(v, slotMark) {
			var filled any
			s, err := parseSlot(v)
			if err == nil {
				filled, err = f.fill(s)
			}
			f.err = err
			return filled
		}
	}
	return v
}
