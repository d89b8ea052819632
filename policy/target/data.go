package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// Limits on a grain or pillar expression: its delimiters, and the maps that it
// visits in one node's data.
const (
	maxKeys   = 64
	maxVisits = 100_000
)

// comparison tests a value's lower-case text.
type comparison func(text string) (bool, error)

// query is a grain or pillar expression such as "site:region:eu-*". Any
// delimiter may be the one that ends the key, so each tail is a pattern.
type query struct {
	expr, delimiter string
	tails           map[string]comparison
}

func dataTest(kind, expr, delimiter string) (test, error) {
	q := &query{expr: expr, delimiter: cmp.Or(delimiter, ":"), tails: map[string]comparison{}}
	source, style, _ := strings.Cut(kind, "_")
	switch keys := strings.Count(expr, q.delimiter); {
	case keys == 0:
		return test{}, mistakef("'%s' has no '%s'; a %s target is KEY%[2]sVALUE", expr, q.delimiter, source)
	case max(keys, strings.Count(expr, ":")) > maxKeys:
		return test{}, fmt.Errorf("it has more than %d keys", maxKeys)
	}
	if err := q.compileTails(style); err != nil {
		return test{}, mistake(err.Error())
	}
	fetch, cost := Node.Grains, needsGrains
	if source == "pillar" {
		fetch, cost = Node.Pillar, needsPillar
	}
	return test{needs: cost, match: func(n Node) (bool, error) {
		data, err := fetch(n)
		if err != nil {
			return false, err
		}
		s := search{query: q}
		return s.path(data, q.expr, q.delimiter), s.err
	}}, nil
}

// compileTails fails only if no tail is a valid pattern: in "os:(?:a|b)", the
// last is not.
func (q *query) compileTails(style string) error {
	var failure error
	valid := false
	for i := range len(q.expr) + 1 {
		head, tail := q.expr[:i], q.expr[i:]
		if i > 0 && !strings.HasSuffix(head, q.delimiter) && !strings.HasSuffix(head, ":") {
			continue
		}
		compare, err := newComparison(style, strings.ToLower(tail))
		if err != nil {
			failure = err
			continue
		}
		q.tails[tail], valid = compare, valid || i > 0
	}
	if valid {
		return nil
	}
	return failure
}

func newComparison(style, pattern string) (comparison, error) {
	switch style {
	case "pcre":
		return compileRegexp(pattern)
	case "exact":
		return func(text string) (bool, error) { return text == pattern, nil }, nil
	}
	return func(text string) (bool, error) { return glob.Match(pattern, text), nil }, nil
}

// search is one run of Salt's subdict_match.
type search struct {
	*query
	visits int
	err    error
}

// path tries each way to cut expr into a key and a pattern, longest key first.
func (s *search) path(data *value.Map, expr, delimiter string) bool {
	for cut := strings.LastIndex(expr, delimiter); cut >= 0; cut = strings.LastIndex(expr[:cut], delimiter) {
		if expr[:cut] == "*" {
			return data.Len() > 0 && s.inMap(data, expr)
		}
		found, ok := value.Traverse(data, expr[:cut], delimiter)
		if ok && s.inValue(found, expr[cut+len(delimiter):]) {
			return true
		}
	}
	return false
}

func (s *search) inValue(v any, pattern string) bool {
	if m, ok := v.(*value.Map); ok {
		return m.Len() > 0 && s.inMap(m, pattern)
	}
	items, ok := value.Items(v)
	if !ok {
		return s.equals(v, pattern)
	}
	return slices.ContainsFunc(items, func(item any) bool {
		m, ok := item.(*value.Map)
		return ok && s.inMap(m, pattern) || s.equals(item, pattern)
	})
}

// inMap matches a key of m, or a path below m. After "*:", any value will do.
func (s *search) inMap(m *value.Map, pattern string) bool {
	if s.visits++; s.visits > maxVisits {
		s.err = fmt.Errorf("matching '%s' takes more than %d steps", s.expr, maxVisits)
		return false
	}
	pattern, anyKey := strings.CutPrefix(pattern, "*:")
	if pattern == "*" || m.Has(pattern) || s.path(m, pattern, ":") {
		return true
	}
	for key, v := range m.All() {
		if s.equals(key, pattern) || anyKey && s.underAnyKey(v, pattern) {
			return true
		}
	}
	return false
}

func (s *search) underAnyKey(v any, pattern string) bool {
	switch v := v.(type) {
	case *value.Map:
		return s.inMap(v, pattern)
	case *value.List:
		return slices.ContainsFunc(v.Items, func(item any) bool { return s.equals(item, pattern) })
	}
	return s.equals(v, pattern)
}

func (s *search) equals(v any, pattern string) bool {
	compare := s.tails[pattern]
	if compare == nil || s.err != nil {
		return false
	}
	var ok bool
	ok, s.err = compare(strings.ToLower(value.Str(v)))
	return ok
}
