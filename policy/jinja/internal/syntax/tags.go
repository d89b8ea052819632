package syntax

import (
	"slices"
	"strings"
)

// tag reads a statement whose name is t, and reports whether there is such a one.
func (p *parser) tag(t token) ([]Node, bool) {
	switch t.text {
	case "import_yaml", "import_json", "import_text":
		module := p.importTag(t)
		name := &Name{t.pos, module.As}
		loader := "load_" + strings.TrimPrefix(t.text, "import_")
		return []Node{module, &Set{t.pos, name, &Filter{Pos: t.pos, X: name, Name: loader}}}, true
	case "profile":
		p.expect("as")
		label := &Do{t.pos, p.expression()}
		return append([]Node{label}, p.closedBody(t, "endprofile")...), true
	case "print":
		var prints []Node
		for more := p.kind != kindTagEnd; more; more = p.skip(",") {
			prints = append(prints, &Print{Pos: t.pos, X: p.expression()})
		}
		return prints, true
	}
	node := p.singleTag(t)
	return []Node{node}, node != nil
}

func (p *parser) singleTag(t token) Node {
	switch t.text {
	case "if":
		return p.ifTag(t)
	case "for":
		return p.forTag(t)
	case "set":
		return p.setTag(t)
	case "with":
		return p.withTag(t)
	case "macro":
		return &Macro{t.pos, p.variable(), p.parameters(), p.closedBody(t, "endmacro")}
	case "call":
		return p.callTag(t)
	case "filter":
		then := &Print{Pos: t.pos, X: p.filters(p.filter(&Captured{t.pos})), Raw: true}
		return &Capture{t.pos, then, p.closedBody(t, "endfilter")}
	case "block":
		return p.blockTag(t)
	case "extends":
		return &Extends{t.pos, p.expression()}
	case "include":
		return p.includeTag(t)
	case "import":
		return p.importTag(t)
	case "from":
		return p.fromTag(t)
	case "do":
		return &Do{t.pos, p.tuple(p.expression, false)}
	case "break", "continue":
		return &Jump{t.pos, t.text == "break"}
	case "autoescape":
		return &Autoescape{t.pos, p.expression(), p.closedBody(t, "endautoescape")}
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		then := &Set{t.pos, p.target(), &Filter{Pos: t.pos, X: &Captured{t.pos}, Name: t.text}}
		return &Capture{t.pos, then, p.closedBody(t, "endload")}
	}
	return nil
}

func (p *parser) ifTag(t token) Node {
	n := &If{Pos: t.pos}
	for more := true; more; more = p.skip("elif") {
		n.Tests = append(n.Tests, p.tuple(p.or, false))
		n.Bodies = append(n.Bodies, p.body(t, "elif", "else", "endif"))
	}
	if p.next().is("else") {
		n.Else = p.closedBody(t, "endif")
	}
	return n
}

func (p *parser) forTag(t token) Node {
	n := &For{Pos: t.pos, Target: p.target()}
	p.expect("in")
	n.Over = p.tuple(p.or, false)
	if p.skip("if") {
		n.Test = p.expression()
	}
	n.Recursive = p.skip("recursive")
	n.Body = p.body(t, "else", "endfor")
	if p.next().is("else") {
		n.Else = p.closedBody(t, "endfor")
	}
	return n
}

// variable reads the name of something that is being defined.
func (p *parser) variable() string {
	t := p.name()
	assignable(nameOrConstant(t))
	return t.text
}

func (p *parser) target() Node { return assignable(p.tuple(p.primary, false)) }

func assignable(target Node) Node {
	switch n := target.(type) {
	case *Name:
		return n
	case *Attr:
		if _, ok := n.X.(*Name); ok {
			return n
		}
	case *Tuple:
		for _, item := range n.Items {
			assignable(item)
		}
		return n
	}
	fail(target.At(), "cannot assign to this; only to names")
	return nil
}

func (p *parser) setTag(t token) Node {
	target := assignable(p.tuple(func() Node {
		x := p.primary()
		if p.skip(".") {
			return p.dotted(x)
		}
		return x
	}, false))
	if p.skip("=") {
		return &Set{t.pos, target, p.tuple(p.expression, false)}
	}
	if p.is("[") {
		fail(p.pos, "set cannot assign to an item; write {%% do d.update({key: value}) %%}")
	}
	then := &Set{t.pos, target, p.filters(&Captured{t.pos})}
	return &Capture{t.pos, then, p.closedBody(t, "endset")}
}

func (p *parser) filters(x Node) Node {
	defer p.restore(p.depth)
	for p.skip("|") {
		p.deepen()
		x = p.filter(x)
	}
	return x
}

func (p *parser) withTag(t token) Node {
	n := &With{Pos: t.pos}
	for more := p.kind != kindTagEnd; more; more = p.skip(",") {
		n.Targets = append(n.Targets, p.target())
		p.expect("=")
		n.Values = append(n.Values, p.expression())
	}
	n.Body = p.closedBody(t, "endwith")
	return n
}

func (p *parser) parameters() (params []Keyword) {
	p.expect("(")
	p.commaList(")", func() {
		at := p.pos
		param := Keyword{Name: p.variable()}
		if p.skip("=") {
			param.Value = p.expression()
		} else if len(params) > 0 && params[len(params)-1].Value != nil {
			fail(at, "a parameter without a default follows one with a default")
		}
		if len(params) >= MaxDepth || slices.ContainsFunc(params, func(k Keyword) bool { return k.Name == param.Name }) {
			fail(at, "the parameter '%s' is repeated, or follows %d others", param.Name, MaxDepth)
		}
		params = append(params, param)
	})
	return params
}

func (p *parser) callTag(t token) Node {
	caller := &Macro{Pos: t.pos, Name: "caller"}
	if p.is("(") {
		caller.Params = p.parameters()
	}
	call, ok := p.expression().(*Call)
	if !ok {
		fail(t.pos, "expected a call, such as name()")
	}
	caller.Body = p.closedBody(t, "endcall")
	call.Keywords = append(call.Keywords, Keyword{"caller", caller})
	return &Print{Pos: t.pos, X: call, Raw: true}
}

func (p *parser) blockTag(t token) Node {
	n := &Block{t.pos, p.name().text, p.skip("scoped"), p.skip("required"), p.closedBody(t, "endblock")}
	p.skip(n.Name)
	for _, inner := range n.Body {
		if text, ok := inner.(*Text); n.Required && (!ok || strings.TrimSpace(text.Text) != "") {
			fail(inner.At(), "a required block can hold only comments and whitespace")
		}
	}
	return n
}

func (p *parser) atContext() bool { return p.isAny("with", "without") && p.peek().is("context") }

// context reads an optional "with context" or "without context".
func (p *parser) context(with bool) bool {
	if p.atContext() {
		with = p.next().is("with")
		p.next()
	}
	return with
}

func (p *parser) includeTag(t token) Node {
	n := &Include{Pos: t.pos, Template: p.expression(), IgnoreMissing: p.skip("ignore")}
	if n.IgnoreMissing {
		p.expect("missing")
	}
	n.WithContext = p.context(true)
	return n
}

func (p *parser) importTag(t token) *Import {
	template := p.expression()
	p.expect("as")
	return &Import{Pos: t.pos, Template: template, As: p.variable(), WithContext: p.context(false)}
}

func (p *parser) fromTag(t token) Node {
	n := &Import{Pos: t.pos, Template: p.expression()}
	p.expect("import")
	for more := true; more && !p.atContext(); more = p.skip(",") {
		at := p.pos
		name := p.variable()
		if name[0] == '_' {
			fail(at, "names that start with an underscore cannot be imported")
		}
		alias := name
		if p.skip("as") {
			alias = p.variable()
		}
		n.Names, n.Aliases = append(n.Names, name), append(n.Aliases, alias)
	}
	n.WithContext = p.context(false)
	return n
}
