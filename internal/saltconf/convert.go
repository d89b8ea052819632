package saltconf

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// convert returns v as the Go type of like; a nil like takes anything.
func convert(v, like any) (any, error) {
	switch like.(type) {
	case string:
		return toString(v)
	case bool:
		if _, ok := v.(bool); !ok {
			return nil, expected("True or False, without quotes", v)
		}
	case int:
		return toInt(v)
	case int64:
		return toSize(v)
	case time.Duration:
		return toSeconds(v)
	case []string:
		return toStrings(v)
	case []any:
		items, ok := value.Items(v)
		if !ok {
			return nil, expected("a list", v)
		}
		return items, nil
	case *value.Map:
		return toMap(v)
	case Roots:
		return toRoots(v)
	}
	return v, nil
}

func expected(what string, found any) error {
	return fmt.Errorf("expected %s, found %s", what, describe(found))
}

func describe(v any) string {
	switch v.(type) {
	case *value.Map:
		return "a mapping"
	case *value.List:
		return "a list"
	}
	return fmt.Sprintf("%.60s", value.Repr(v))
}

func toString(v any) (string, error) {
	switch v.(type) {
	case nil, bool, []byte, *value.Map, *value.List:
		return "", expected("text", v)
	}
	return value.Str(v), nil
}

func toInt(v any) (int, error) {
	n, err := strconv.Atoi(value.Str(v))
	if err != nil || n < 0 {
		return 0, expected("a whole number that is not negative", v)
	}
	return n, nil
}

func toSeconds(v any) (time.Duration, error) {
	const century = 100 * 366 * 24 * 3600
	seconds, err := strconv.ParseFloat(value.Str(v), 64)
	if err != nil || math.IsNaN(seconds) || seconds < 0 {
		return 0, expected("a number of seconds", v)
	}
	return time.Duration(min(seconds, century) * float64(time.Second)), nil
}

func toSize(v any) (int64, error) {
	text := strings.ToLower(value.Str(v))
	number := strings.TrimRight(text, "kmgtib ")
	units := map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
	n, err := strconv.ParseFloat(number, 64)
	if size := n * units[strings.TrimSpace(text[len(number):])]; err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, expected("a size such as 512MiB or 2GiB", v)
}

// toStrings takes a list, or one text for a list of one.
func toStrings(v any) ([]string, error) {
	if !value.Truthy(v) {
		return nil, nil
	}
	items, ok := value.Items(v)
	if !ok {
		items = []any{v}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = toString(item); err != nil {
			return nil, expected("text or a list of texts", item)
		}
	}
	return texts, nil
}

// toMap takes a mapping, or a list of mappings.
func toMap(v any) (*value.Map, error) {
	items, ok := value.Items(v)
	if !ok {
		items = []any{v}
	}
	all := &value.Map{}
	for _, item := range items {
		m, ok := item.(*value.Map)
		if !ok {
			return nil, expected("a mapping", v)
		}
		all.Update(m)
	}
	return all, nil
}

// ParseSize reads a number of bytes as options give it, such as 512MiB.
func ParseSize(text string) (int64, error) { return toSize(text) }
