package builtin

import (
	"errors"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/merge"
)

func lookupOr(m *value.Map, key, fallback any) any {
	if found, ok := m.Lookup(key); ok {
		return found
	}
	return fallback
}

func traverseOr(data any, path, delimiter string, fallback any) any {
	if found, ok := value.Traverse(data, path, delimiter); ok {
		return found
	}
	return fallback
}

// pick maps each of paths to what data holds there.
func pick(data *value.Map, paths []any, delimiter string, fallback any) *value.Map {
	found := value.NewMap(len(paths))
	for _, path := range paths {
		found.Set(path, traverseOr(data, value.Str(path), delimiter, fallback))
	}
	return found
}

// layers is what grains.filter_by and pillar.filter_by share.
type layers struct {
	Merge   *value.Map `arg:"merge" help:"Dict to merge over the choice."`
	Default any        `arg:"default" default:"default" help:"Key of the choice to take if none matches."`
	Base    any        `arg:"base" help:"Key of a dict to lay under the choice."`
}

// choose returns the first choice whose key matches the chooser, or an item of it.
func (l layers) choose(choices *value.Map, chooser any) (any, error) {
	chosen := firstMatch(choices, chooser)
	if chosen == nil {
		chosen, _ = choices.Lookup(l.Default)
	}
	if base, ok := choices.Lookup(l.Base); ok && value.Truthy(l.Base) {
		under, layered := base.(*value.Map)
		over, isMap := chosen.(*value.Map)
		switch {
		case chosen == nil:
			chosen = base
		case layered && !isMap:
			return nil, errors.New("filter_by default and look-up values must both be dictionaries")
		case layered:
			chosen = merge.Update(value.Copy(under).(*value.Map), over, false)
		}
	}
	return mergeOver(chosen, l.Merge, false)
}

func firstMatch(choices *value.Map, chooser any) any {
	candidates := []any{chooser}
	if list, ok := chooser.(*value.List); ok {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		for pattern, choice := range choices.All() {
			if glob.Match(value.Str(pattern), value.Str(candidate)) {
				if choice != nil {
					return choice
				}
				break
			}
		}
	}
	return nil
}

// mergeOver changes the chosen dict in place, as Salt does.
func mergeOver(chosen any, more *value.Map, mergeLists bool) (any, error) {
	dict, isMap := chosen.(*value.Map)
	switch {
	case more.Len() == 0:
		return chosen, nil
	case chosen == nil:
		return more, nil
	case !isMap:
		return nil, errors.New("filter_by cannot merge into a choice that is not a dictionary")
	}
	return merge.Update(dict, value.Copy(more).(*value.Map), mergeLists), nil
}
