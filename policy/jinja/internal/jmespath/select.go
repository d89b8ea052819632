package jmespath

import (
	"math/big"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func then(first, second query) query { return func(data any) any { return second(first(data)) } }

func apply(queries []query, data any) []any {
	results := make([]any, len(queries))
	for i, q := range queries {
		results[i] = q(data)
	}
	return results
}

func unlessNull(q query) query {
	return func(data any) any {
		if data == nil {
			return nil
		}
		return q(data)
	}
}

// onList gives null for anything but a list.
func onList(fn func(*value.List) any) query {
	return func(data any) any {
		if list, ok := data.(*value.List); ok {
			return fn(list)
		}
		return nil
	}
}

// project applies each to the items of what over gives, and drops the nulls.
func (p *parser) project(over, each query) query {
	return then(over, onList(func(list *value.List) any {
		var results []any
		for _, item := range p.Items(list) {
			if v := each(item); v != nil {
				results = p.Append(results, v)
			}
		}
		return value.NewList(results...)
	}))
}

func values(data any) any {
	m, ok := data.(*value.Map)
	if !ok {
		return nil
	}
	list := value.NewList()
	for _, v := range m.All() {
		list.Items = append(list.Items, v)
	}
	return list
}

func (p *parser) flatten(data any) any {
	return onList(func(list *value.List) any {
		var flat []any
		for _, item := range list.Items {
			if inner, ok := item.(*value.List); ok {
				flat = p.Append(flat, inner.Items...)
			} else {
				flat = p.Append(flat, item)
			}
		}
		return value.NewList(flat...)
	})(data)
}

// truthy differs from Python's truth in that every number is true.
func truthy(v any) bool { return typeOf(v) == "number" || py.Truthy(v) }

func typeOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int64, float64, *big.Int:
		return "number"
	case string, py.Markup:
		return "string"
	case *value.List:
		return "array"
	case *value.Map:
		return "object"
	case query:
		return "expression"
	}
	return py.TypeName(v)
}

func ordered(v any) bool { return typeOf(v) == "number" || typeOf(v) == "string" }

func (p *parser) comparison(op string) func(a, b any) any {
	holds := py.Comparison(op)
	return func(a, b any) any {
		equality := op == "==" || op == "!="
		switch {
		case equality && typeOf(a) != typeOf(b):
			return op == "!="
		case equality || ordered(a) && ordered(b):
			return holds(p.Run, a, b)
		}
		return nil
	}
}
