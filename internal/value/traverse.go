package value

import (
	"strconv"
	"strings"
)

// Traverse follows a path such as "users:0:name" as Salt's pillar.get does. In
// a map, a step that is no text key is tried as a number, boolean or null. In
// a list, it is an index, or else a key of one of the list's maps.
func Traverse(v any, path, delimiter string) (any, bool) {
	for step := range strings.SplitSeq(path, delimiter) {
		var ok bool
		if v, ok = descend(v, step); !ok {
			return nil, false
		}
	}
	return v, true
}

func descend(v any, step string) (any, bool) {
	if m, ok := v.(*Map); ok {
		if inner, ok := m.Lookup(step); ok {
			return inner, true
		}
		return m.Lookup(typedStep(step))
	}
	items, _ := Items(v)
	var key any = step
	i, err := strconv.Atoi(step)
	if err == nil {
		key = int64(i)
	}
	for _, item := range items {
		if m, ok := item.(*Map); ok && m.Has(key) {
			return m.Lookup(key)
		}
	}
	if i < 0 {
		i += len(items)
	}
	if err != nil || i < 0 || i >= len(items) {
		return nil, false
	}
	return items[i], true
}

func typedStep(step string) any {
	switch step {
	case "True", "true", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true
	case "False", "false", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false
	case "None", "null", "Null", "NULL", "~":
		return nil
	}
	if n, err := strconv.ParseInt(step, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(step, 64); err == nil && strings.Contains(step, ".") {
		return f
	}
	return step
}
