package value

import "slices"

// Items returns the elements of a list or tuple, and whether v is one.
func Items(v any) ([]any, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Listed reads what may be a list or a single item. None is no item.
func Listed(v any) []any {
	if items, ok := Items(v); ok || v == nil {
		return items
	}
	return []any{v}
}

// Strings returns the text of each element of a list or tuple, and nil for
// anything else.
func Strings(v any) []string {
	items, _ := Items(v)
	return StrEach(items)
}

// StrEach returns the [Str] of each item.
func StrEach(items []any) (texts []string) {
	for _, item := range items {
		texts = append(texts, Str(item))
	}
	return texts
}

// Index returns the place of the first item that is [Equal] to v, or -1.
func Index(items []any, v any) int {
	return slices.IndexFunc(items, func(item any) bool { return Equal(item, v) })
}

// Contains is Python's v in items.
func Contains(items []any, v any) bool { return Index(items, v) >= 0 }

// JoinMaps merges a list of maps, as Salt's options are often written, into one.
// It passes over what is no map, and reports whether the list had that shape.
func JoinMaps(list any) (*Map, bool) {
	items, ok := Items(list)
	joined := &Map{}
	for _, item := range items {
		m, isMap := item.(*Map)
		joined.Update(m)
		ok = ok && isMap
	}
	return joined, ok
}
