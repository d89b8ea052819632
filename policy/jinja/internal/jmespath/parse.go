// Package jmespath runs JMESPath queries (jmespath.org), for the json_query
// filter. Go's libraries for it read plain maps, and so would lose the order of
// keys and the difference between 1 and 1.0. Failures are raised, as in package py.
// Start at [Search].
package jmespath

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// query is a compiled expression.
type query func(data any) any

// Search returns what an expression selects from data.
func Search(r *py.Run, expression string, data any) any {
	p := parser{Run: r, text: expression}
	p.advance()
	q := p.expression(0)
	p.expect("")
	return q(data)
}

type parser struct {
	*py.Run
	text  string // what follows the token
	token string // "" at the end
}

// How tightly tokens bind. Any below stopsProjection ends a projection.
const (
	bindsComparison = 5
	bindsFlatten    = 9
	stopsProjection = 10
	bindsStar       = 20
	bindsFilter     = 21
	bindsDot        = 40
	bindsNot        = 45
	bindsBracket    = 55
)

func binding(token string) int {
	switch token {
	case "|", "||", "&&":
		return 1 + slices.Index([]string{"|", "||", "&&"}, token)
	case "==", "!=", "<", "<=", ">", ">=":
		return bindsComparison
	case "[]":
		return bindsFlatten
	case "[?":
		return bindsFilter
	case ".":
		return bindsDot
	case "[":
		return bindsBracket
	}
	return 0
}

// expression reads all that binds more tightly than power.
func (p *parser) expression(power int) query {
	p.Enter()
	defer p.Leave()
	q := p.operand(p.advance())
	for power < binding(p.token) {
		p.Enter() // each operator makes the query one call deeper
		defer p.Leave()
		q = p.operator(q, p.advance())
	}
	return func(data any) any {
		p.Step(1)
		return q(data)
	}
}

func current(data any) any { return data }

func (p *parser) operand(token string) query {
	switch token {
	case "@":
		return current
	case "*":
		return p.project(values, p.projected(bindsStar))
	case "[]", "[?":
		return p.operator(current, token)
	case "[":
		if p.atIndex() || p.token == "*" && strings.HasPrefix(strings.TrimSpace(p.text), "]") {
			return p.operator(current, token)
		}
		return p.list()
	case "{":
		return p.hash()
	case "(":
		q := p.expression(0)
		p.expect(")")
		return q
	case "!":
		q := p.expression(bindsNot)
		return func(data any) any { return !truthy(q(data)) }
	}
	if len(token) > 1 && (token[0] == '\'' || token[0] == '`') {
		v := literal(token)
		return func(any) any { return v }
	}
	name := identifier(token)
	if name == token && p.skip("(") {
		return p.call(name)
	}
	return func(data any) any {
		m, _ := data.(*value.Map)
		return m.Get(name)
	}
}

func (p *parser) operator(left query, token string) query {
	switch token {
	case ".":
		if p.skip("*") {
			return p.project(then(left, values), p.projected(bindsDot))
		}
		return then(left, p.afterDot(bindsDot))
	case "|":
		return then(left, p.expression(binding(token)))
	case "||", "&&":
		right := p.expression(binding(token))
		return func(data any) any {
			if v := left(data); truthy(v) == (token == "||") {
				return v
			}
			return right(data)
		}
	case "[]":
		return p.project(then(left, p.flatten), p.projected(bindsFlatten))
	case "[?":
		condition := p.expression(0)
		p.expect("]")
		right := p.projected(bindsFilter)
		return p.project(left, func(item any) any {
			if truthy(condition(item)) {
				return right(item)
			}
			return nil
		})
	case "[":
		return p.brackets(left)
	}
	right, compare := p.expression(bindsComparison), p.comparison(token)
	return func(data any) any { return compare(left(data), right(data)) }
}

// projected reads what a projection applies to each item.
func (p *parser) projected(power int) query {
	switch {
	case binding(p.token) < stopsProjection:
		return current
	case p.skip("."):
		return p.afterDot(power)
	}
	return p.expression(power)
}

func (p *parser) afterDot(power int) query {
	switch {
	case p.skip("["):
		return p.list()
	case p.skip("{"):
		return p.hash()
	case p.token != "*" && !isIdentifier(p.token):
		panic(unexpected(p.token))
	}
	return p.expression(power)
}

func (p *parser) atIndex() bool {
	_, isNumber := py.ParseInt(p.token, 10)
	return isNumber || p.token == ":"
}

// brackets reads the rest of [*], [1] or [1:2:3].
func (p *parser) brackets(left query) query {
	if !p.atIndex() {
		p.expect("*")
		p.expect("]")
		return p.project(left, p.projected(bindsStar))
	}
	var bounds [3]any
	colons := 0
	for ; ; colons++ {
		if n, ok := py.ParseInt(p.token, 10); ok {
			bounds[colons] = n
			p.advance()
		}
		if colons == 2 || !p.skip(":") {
			break
		}
	}
	if p.expect("]"); colons == 0 {
		return then(left, onList(func(list *value.List) any {
			item, _ := p.Subscript(list, bounds[0])
			return item
		}))
	}
	cut := onList(func(list *value.List) any { return p.Slice(list, bounds[0], bounds[1], bounds[2]) })
	return p.project(then(left, cut), p.projected(bindsStar))
}

// commaList reads one item or more, and the token that ends them.
func (p *parser) commaList(end string, item func()) {
	for item(); p.skip(","); {
		item()
	}
	p.expect(end)
}

func (p *parser) list() query {
	var items []query
	p.commaList("]", func() { items = append(items, p.expression(0)) })
	return unlessNull(func(data any) any { return p.List(apply(items, data)) })
}

func (p *parser) hash() query {
	var keys []string
	var items []query
	p.commaList("}", func() {
		keys = append(keys, identifier(p.advance()))
		p.expect(":")
		items = append(items, p.expression(0))
	})
	return unlessNull(func(data any) any {
		m := p.Dict(len(keys))
		for i, v := range apply(items, data) {
			p.Put(m, keys[i], v)
		}
		return m
	})
}

func (p *parser) call(name string) query {
	var args []query
	if !p.skip(")") {
		p.commaList(")", func() { args = append(args, p.argument()) })
	}
	return func(data any) any { return invoke(p.Run, name, apply(args, data)) }
}

// argument reads an expression, or with & one that is itself the value.
func (p *parser) argument() query {
	if !p.skip("&") {
		return p.expression(0)
	}
	q := p.expression(0)
	return func(any) any { return q }
}
