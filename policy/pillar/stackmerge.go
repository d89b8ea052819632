package pillar

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// strategyKey chooses how a map, or a list whose first item is a map, is stacked.
const strategyKey = "__"

func unknownStrategy(name any) error {
	return fmt.Errorf("the strategy %s is not one of merge-last, merge-first, overwrite and remove", value.Repr(name))
}

// stackMaps lays next over old. It may change both.
func stackMaps(old, next *value.Map, depth int) (*value.Map, error) {
	strategy, chosen := next.Delete(strategyKey)
	switch {
	case depth > value.MaxDepth:
		return nil, value.ErrTooDeep
	case strategy == "overwrite":
		return withoutStrategies(next, depth).(*value.Map), nil
	case strategy == "remove":
		for _, key := range next.Keys() {
			old.Delete(key)
		}
		return old, nil
	case chosen && strategy != "merge-last" && strategy != "merge-first":
		return nil, unknownStrategy(strategy)
	}
	for key, strong := range next.All() {
		weak, present := old.Lookup(key)
		if present && strategy == "merge-first" {
			weak, strong = withoutStrategies(strong, depth), weak
		}
		v, err := stackValues(weak, strong, depth+1)
		if err != nil {
			return nil, err
		}
		old.Set(key, v)
	}
	return old, nil
}

func stackValues(old, next any, depth int) (any, error) {
	switch next := next.(type) {
	case *value.Map:
		if old, ok := old.(*value.Map); ok {
			return stackMaps(old, next, depth)
		}
	case *value.List:
		if old, ok := old.(*value.List); ok {
			return stackLists(old.Items, next.Items)
		}
	}
	return withoutStrategies(next, depth), nil
}

func stackLists(old, next []any) (*value.List, error) {
	strategy, next := cutStrategy(next)
	switch strategy {
	case "merge-last":
		return value.NewList(slices.Concat(old, next)...), nil
	case "merge-first":
		return value.NewList(slices.Concat(next, old)...), nil
	case "overwrite":
		return value.NewList(next...), nil
	case "remove":
		return value.NewList(slices.DeleteFunc(slices.Clone(old), func(item any) bool {
			return value.Contains(next, item)
		})...), nil
	}
	return nil, unknownStrategy(strategy)
}

func cutStrategy(items []any) (strategy any, rest []any) {
	if len(items) > 0 {
		if first, _ := items[0].(*value.Map); first.Has(strategyKey) {
			return first.Get(strategyKey), items[1:]
		}
	}
	return "merge-last", items
}

// withoutStrategies removes the strategies from v, in place.
func withoutStrategies(v any, depth int) any {
	switch v := v.(type) {
	case *value.List:
		_, v.Items = cutStrategy(v.Items)
	case *value.Map:
		if depth <= value.MaxDepth {
			v.Delete(strategyKey)
			for _, inner := range v.All() {
				withoutStrategies(inner, depth+1)
			}
		}
	}
	return v
}
