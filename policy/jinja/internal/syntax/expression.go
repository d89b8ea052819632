package syntax

func (p *parser) expression() Node {
	defer p.restore(p.deepen())
	x := p.or()
	for p.skip("if") {
		p.deepen()
		cond := &Cond{Pos: x.At(), Then: x, Test: p.or()}
		if p.skip("else") {
			cond.Else = p.expression()
		}
		x = cond
	}
	return x
}

// binary reads operands that are joined, from the left, by any of ops.
func (p *parser) binary(operand func() Node, ops ...string) Node {
	defer p.restore(p.depth)
	x := operand()
	for p.isAny(ops...) {
		p.deepen()
		op := p.next()
		x = &Binary{op.pos, op.text, x, operand()}
	}
	return x
}

func (p *parser) or() Node      { return p.binary(p.and, "or") }
func (p *parser) and() Node     { return p.binary(p.not, "and") }
func (p *parser) sum() Node     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() Node { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Node   { return p.binary(p.filtered, "**") }

func (p *parser) not() Node {
	if !p.is("not") {
		return p.compare()
	}
	defer p.restore(p.deepen())
	return &Unary{p.next().pos, "not", p.not()}
}

func (p *parser) compare() Node {
	x := p.sum()
	var chain *Compare
	for p.isAny("==", "!=", "<", "<=", ">", ">=", "in") || p.is("not") && p.peek().is("in") {
		op := p.next().text
		if op == "not" {
			op += " " + p.next().text
		}
		if chain == nil {
			chain = &Compare{Pos: x.At(), Operands: []Node{x}}
			x = chain
		}
		chain.Ops, chain.Operands = append(chain.Ops, op), append(chain.Operands, p.sum())
	}
	return x
}

func (p *parser) concat() Node {
	x := p.product()
	if !p.is("~") {
		return x
	}
	parts := []Node{x}
	for p.skip("~") {
		parts = append(parts, p.product())
	}
	return &Concat{x.At(), parts}
}

// filtered reads an operand with the filters and tests that follow it.
func (p *parser) filtered() Node {
	defer p.restore(p.depth)
	for x := p.signed(); ; p.deepen() {
		switch {
		case p.skip("|"):
			x = p.filter(x)
		case p.skip("is"):
			x = p.test(x)
		case p.is("("):
			x = &Call{x.At(), x, p.arguments()}
		default:
			return x
		}
	}
}

func (p *parser) signed() Node {
	if !p.isAny("-", "+") {
		return p.postfix(p.primary())
	}
	defer p.restore(p.deepen())
	op := p.next()
	return &Unary{op.pos, op.text, p.signed()}
}

// notJinja is the cure for the templates of Docker and Prometheus, and the shell's ${#name}.
const notJinja = "; if this is not meant for Jinja, put it between {% raw %} and {% endraw %}"

func (p *parser) primary() Node {
	t := p.next()
	switch {
	case t.kind == kindName:
		return nameOrConstant(t)
	case t.kind == kindNumber:
		return &Const{t.pos, numberValue(t)}
	case t.kind == kindString:
		text := []byte(t.text)
		for p.kind == kindString {
			text = append(text, p.next().text...)
		}
		return &Const{t.pos, string(text)}
	case t.is("("):
		x := p.tuple(p.expression, true)
		p.expect(")")
		return x
	case t.is("["):
		list := &List{Pos: t.pos}
		p.commaList("]", func() { list.Items = append(list.Items, p.expression()) })
		return list
	case t.is("{"):
		dict, doubled := &Dict{Pos: t.pos}, p.tokens[p.index-2].is("{")
		p.commaList("}", func() {
			key := p.expression()
			if p.is("}") && p.peek().is("}") && doubled {
				fail(t.pos-1, "a tag cannot hold another {{ }}; leave the braces out, and join text with ~")
			}
			p.expect(":")
			dict.Items = append(dict.Items, key, p.expression())
		})
		return dict
	case t.is(".") && p.tokens[p.index-2].kind == kindPrintBegin:
		fail(t.pos, "expected an expression, got %v%s", t, notJinja)
	}
	fail(t.pos, "expected an expression, got %v", t)
	return nil
}

func nameOrConstant(t token) Node {
	switch t.text {
	case "true", "True":
		return &Const{t.pos, true}
	case "false", "False":
		return &Const{t.pos, false}
	case "none", "None":
		return &Const{t.pos, nil}
	}
	return &Name{t.pos, t.text}
}

// commaList reads items up to and including end. A comma may trail.
func (p *parser) commaList(end string, item func()) {
	for !p.skip(end) {
		if item(); !p.is(end) {
			p.expect(",")
		}
	}
}

// tuple reads one item, or several that commas make a tuple.
func (p *parser) tuple(item func() Node, mayBeEmpty bool) Node {
	tuple := &Tuple{Pos: p.pos}
	for p.kind != kindPrintEnd && p.kind != kindTagEnd && !p.is(")") {
		x := item()
		if !p.is(",") && tuple.Items == nil {
			return x
		}
		if tuple.Items = append(tuple.Items, x); !p.skip(",") {
			break
		}
	}
	if tuple.Items == nil && !mayBeEmpty {
		fail(p.pos, "expected an expression, got %v", p.token)
	}
	return tuple
}

func (p *parser) postfix(x Node) Node {
	defer p.restore(p.depth)
	for ; ; p.deepen() {
		switch {
		case p.skip("."):
			x = p.dotted(x)
		case p.is("["):
			x = p.subscript(x)
		case p.is("("):
			x = &Call{x.At(), x, p.arguments()}
		default:
			return x
		}
	}
}

func (p *parser) dotted(x Node) Node {
	if at := p.pos; p.kind == kindNumber {
		return &Item{at, x, p.primary()}
	}
	name := p.name()
	return &Attr{name.pos, x, name.text}
}

func (p *parser) subscript(x Node) Node {
	at := p.next().pos
	bound := func() Node {
		if p.isAny(":", "]") {
			return nil
		}
		return p.expression()
	}
	key := bound()
	if p.skip(":") {
		slice := &Slice{Pos: at, X: x, Start: key, Stop: bound()}
		if p.skip(":") {
			slice.Step = bound()
		}
		p.expect("]")
		return slice
	}
	if key == nil {
		key = &Tuple{Pos: at}
	} else if p.is(",") {
		keys := []Node{key}
		for p.skip(",") {
			keys = append(keys, p.expression())
		}
		key = &Tuple{at, keys}
	}
	p.expect("]")
	return &Item{at, x, key}
}

func (p *parser) arguments() (args Args) {
	p.expect("(")
	p.commaList(")", func() {
		at, inOrder := p.pos, args.StarStar == nil
		switch {
		case p.skip("*"):
			inOrder = inOrder && args.Star == nil
			args.Star = p.expression()
		case p.skip("**"):
			args.StarStar = p.expression()
		case p.kind == kindName && p.peek().is("="):
			name := p.next().text
			p.next()
			args.Keywords = append(args.Keywords, Keyword{name, p.expression()})
		default:
			inOrder = inOrder && args.Star == nil && args.Keywords == nil
			args.Positional = append(args.Positional, p.expression())
		}
		if !inOrder {
			fail(at, "arguments are out of order; put positional ones first and **kwargs last")
		}
	})
	return args
}

func (p *parser) filterName(x Node) *Filter {
	f := &Filter{Pos: p.pos, X: x}
	f.Name = p.name().text
	for p.skip(".") {
		f.Name += "." + p.name().text
	}
	return f
}

func (p *parser) filter(x Node) Node {
	f := p.filterName(x)
	if p.is("(") {
		f.Args = p.arguments()
	}
	return f
}

func (p *parser) test(x Node) Node {
	negated := p.skip("not")
	test := p.filterName(x)
	test.IsTest = true
	switch {
	case p.is("("):
		test.Args = p.arguments()
	case p.is("is"):
		fail(p.pos, "tests cannot be chained with 'is'")
	case p.isAny("else", "or", "and"):
	case p.kind == kindName || p.kind == kindString || p.kind == kindNumber || p.isAny("[", "{"):
		test.Positional = []Node{p.postfix(p.primary())}
	}
	if negated {
		return &Unary{test.Pos, "not", test}
	}
	return test
}
