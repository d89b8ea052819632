package filters

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func globals() []*py.Builtin {
	return []*py.Builtin{
		py.Def("range(start, stop=?, step=1)", func(c py.Call) any {
			if !c.Given(1) {
				return c.Range(0, int64(c.Int(0)), 1)
			}
			return c.Range(int64(c.Int(0)), int64(c.Int(1)), int64(c.Int(2)))
		}),
		py.Def("dict(*args, **kwargs)", func(c py.Call) any { return c.Fill(c.Dict(0)) }),
		py.Def("odict(*args, **kwargs)", func(c py.Call) any {
			m := c.Fill(c.Dict(0))
			m.Ordered = true
			return m
		}),
		py.Def("namespace(*args, **kwargs)", func(c py.Call) any { return &py.Namespace{Attrs: c.Fill(c.Dict(0))} }),
		py.Def("cycler(*items)", func(c py.Call) any {
			if len(c.Rest()) == 0 {
				panic(py.Errorf("cycler() needs at least one item"))
			}
			return &cycler{items: c.Rest()}
		}),
		py.Def("joiner(sep=?)", joiner),
		py.Def("raise(msg)", func(c py.Call) any { panic(py.Errorf("%s", c.String(0))) }),
		py.Def("ifelse(*args, **kwargs)", ifElse),
		refused("lipsum", "write the text out"),
	}
}

type cycler struct {
	items value.Tuple
	index int
}

func (*cycler) TypeName() string { return "Cycler" }

func (cy *cycler) Attr(_ *py.Run, name string) (any, bool) {
	switch name {
	case "current":
		return cy.items[cy.index], true
	case "items":
		return cy.items, true
	case "pos":
		return int64(cy.index), true
	case "next":
		return py.Def("next()", func(py.Call) any {
			item := cy.items[cy.index]
			cy.index = (cy.index + 1) % len(cy.items)
			return item
		}), true
	case "reset":
		return py.Def("reset()", func(py.Call) any {
			cy.index = 0
			return nil
		}), true
	}
	return nil, false
}

func joiner(c py.Call) any {
	var separator, next any = ", ", ""
	if c.Given(0) {
		separator = c.Args[0]
	}
	return py.Def("joiner()", func(py.Call) any {
		current := next
		next = separator
		return current
	})
}

// ifElse takes targets and values in turn, and then a default. It gives the
// value of the first target that is true or that matches the node.
func ifElse(c py.Call) any {
	const defaultKey = "SALT_IFELSE_FUNCTION_DEFAULT"
	args := c.Rest()
	if len(args)%2 == 0 {
		panic(py.Errorf("ifelse() needs an odd number of arguments"))
	}
	lookup := c.Dict(len(args))
	for pair := range slices.Chunk(args[:len(args)-1], 2) {
		if pair[0] == true {
			c.Put(lookup, "*", pair[1])
		} else if pair[0] != false {
			c.Put(lookup, pair[0], pair[1])
		}
	}
	c.Put(lookup, defaultKey, args[len(args)-1])
	kwargs := c.Keywords().Clone()
	kwargs.Set("default", defaultKey)
	return viaFunction(c, "match.filter_by", []any{lookup}, kwargs)
}
