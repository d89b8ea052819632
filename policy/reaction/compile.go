package reaction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
)

// MaxActions is how many actions one file may give for one event.
const MaxActions = 1000

// Compile renders a reactor SLS, whose Source must be given, for an event. A
// fault is a [*render.Error], and leaves the whole file without effect.
func Compile(ctx context.Context, r *render.Renderer, file render.Input, e Event) ([]Action, error) {
	h := &held{source: string(file.Source)}
	file.Context, file.Filter = e.context(), h.filter
	result, err := r.Render(ctx, file)
	if err != nil {
		return nil, err
	}
	blame := func(cause error, path ...any) error {
		fault, _ := result.Blame(errors.New(h.text(cause.Error())), path...)
		fault.Rendered = h.text(fault.Rendered)
		return fault
	}
	ids, ok := result.Data.(*value.Map)
	if !ok {
		return nil, blame(errors.New("a reactor SLS must give a dict of ids, each with a function such as local.state.apply"))
	}
	var chunks []*chunk
	for id, body := range ids.All() {
		for key, list := range functionsOf(body).All() {
			c := &chunk{held: h, event: e, Action: Action{ID: h.text(value.Str(id)), Kwargs: &value.Map{}}}
			if err := c.read(value.Str(key), list); err != nil {
				return nil, blame(fmt.Errorf("%s: %w", c.ID, err), id, key)
			}
			chunks = append(chunks, c)
		}
		if len(chunks) > MaxActions {
			return nil, blame(fmt.Errorf("one event may lead to %d actions; target many nodes with one", MaxActions), id)
		}
	}
	slices.SortStableFunc(chunks, func(a, b *chunk) int { return cmp.Compare(a.order, b.order) })
	actions := make([]Action, len(chunks))
	for i, c := range chunks {
		actions[i] = c.Action
	}
	return actions, nil
}

// functionsOf also reads the short form, in which an id has only a function.
func functionsOf(body any) *value.Map {
	if functions, ok := body.(*value.Map); ok {
		return functions
	}
	return value.MapOf(value.Str(body), nil)
}

// Words renders the arguments of an event-rule, which are words of a command line, for an event.
func Words(ctx context.Context, r *render.Renderer, words []string, e Event) (args []any, kwargs *value.Map, err error) {
	h, rendered := &held{source: strings.Join(words, "\n")}, slices.Clone(words)
	for i, word := range words {
		if !IsTemplate(word) {
			continue
		}
		in := WordInput(i, word)
		in.Context, in.Filter = e.context(), h.filter
		if rendered[i], err = r.Text(ctx, in); err != nil {
			return nil, nil, err
		}
	}
	args, kwargs = saltargs.Parse(rendered)
	kwargs = h.fill(kwargs).(*value.Map)
	args, err = h.positional(value.NewList(args...), kwargs)
	return args, kwargs, err
}

// IsTemplate reports whether a word has Jinja in it.
func IsTemplate(word string) bool {
	return strings.Contains(word, "{{") || strings.Contains(word, "{%")
}

// WordInput is a rule's argument as a template.
func WordInput(index int, word string) render.Input {
	return render.Input{Path: fmt.Sprintf("args[%d]", index), Source: []byte(word)}
}
