package risk

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
	"github.com/brinemesh/brine/policy/risk/internal/outline"
)

// state rates a state once for each of its names.
func (a *analysis) state(s outline.State) {
	names, ok := value.Items(s.Args.Get("names"))
	if s.Args.Get("names") == harm.Unknown {
		names, ok = []any{harm.Unknown}, true
	}
	if !ok {
		a.named(s, s.Args.Clone())
	}
	for _, name := range names {
		args, one := s.Args.Clone(), s
		args.Delete("names")
		if m, _ := name.(*value.Map); m.Len() > 0 {
			var more any
			name, more = m.At(0)
			_, own := split(more)
			args.Update(own)
		}
		args.Set("name", name)
		one.Locate = func(arg, text string) jinja.Position {
			if arg == "name" {
				return s.Locate("names", value.Str(name))
			}
			return s.Locate(arg, text)
		}
		a.named(one, args)
	}
}

// split takes a list of arguments apart, in which dicts hold the keywords.
func split(list any) (args []any, kwargs *value.Map) {
	items := value.Listed(list)
	kwargs = &value.Map{}
	for _, item := range items {
		if m, ok := item.(*value.Map); ok {
			kwargs.Update(m)
		} else {
			args = append(args, item)
		}
	}
	return args, kwargs
}

func (a *analysis) named(s outline.State, args *value.Map) {
	if args.Get("name") == nil {
		args.Set("name", s.ID)
	}
	c := call{function: s.Module + "." + s.Function, kwargs: args, isState: true, locate: s.Locate}
	a.work += args.Len()
	a.early(func() {
		for key, v := range args.Clone().All() {
			args.Set(key, a.slots(c, value.Str(key), v))
		}
		a.conditions(c, "onlyif")
		a.conditions(c, "unless")
		a.sources(c)
	})
	a.conditions(c, "check_cmd")
	if args.Get("test") == false {
		a.early(func() { a.call(c) })
	} else {
		a.call(c)
	}
}

// slots rates the calls that fill in an argument, and returns it with their results unknown.
func (a *analysis) slots(c call, key string, v any) any {
	fill := func(v any) any {
		text, _ := v.(string)
		slot, ok := strings.CutPrefix(text, "__slot__:salt:")
		if !ok {
			return v
		}
		function, rest, _ := strings.Cut(slot, "(")
		end := max(strings.LastIndexByte(rest, ')'), 0)
		words := strings.Split(rest[:end], ",")
		for i, word := range words {
			words[i] = strings.TrimSpace(word)
		}
		args, kwargs := saltargs.Parse(words)
		for i, arg := range args {
			args[i] = strings.Trim(value.Str(arg), `"'`)
		}
		a.call(c.inner(key, function, args, kwargs))
		_, suffix, _ := strings.Cut(rest[end:], "~")
		return harm.Unknown + strings.Trim(suffix, ` "'`)
	}
	items, ok := value.Items(v)
	if !ok {
		return fill(v)
	}
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = fill(item)
	}
	return value.NewList(items...)
}

// conditions rates the commands and functions of an onlyif or its like.
func (a *analysis) conditions(c call, key string) {
	items, ok := value.Items(c.kwargs.Get(key))
	if !ok {
		items = c.all(key)
	}
	for _, item := range items {
		switch condition := item.(type) {
		case string:
			a.command(c, key, condition, c.text("shell"))
		case *value.Map:
			args, _ := value.Items(condition.Get("args"))
			a.call(c.inner(key, condition.Text("fun"), args, condition))
		}
	}
}

// sources notes the served files that a state uses, and rates their templates.
func (a *analysis) sources(c call) {
	isTemplate := value.Truthy(c.arg("template"))
	a.in(c.kwargs.Text("saltenv"), func() {
		for _, v := range c.kwargs.All() {
			items, isList := value.Items(v)
			if !isList {
				items = []any{v}
			}
			for _, item := range items {
				if m, _ := item.(*value.Map); m.Len() == 1 { // a source with its hash, or a package with its source
					key, inner := m.At(0)
					a.reach(key, isTemplate, c)
					item = inner
				}
				a.reach(item, isTemplate, c)
			}
		}
	})
}

func (a *analysis) reach(address any, isTemplate bool, c call) {
	source, _ := address.(string)
	name, env, ok := builtin.ParseSource(source, a.env)
	if !ok || !a.once("source", source, isTemplate) {
		return
	}
	files := a.served(source)
	for _, path := range a.list(env).under(name + "/") {
		files = append(files, file{env, path})
	}
	for _, f := range files {
		if a.reached[f] = true; isTemplate {
			a.nested(c.here, func() { a.template(f) })
		}
	}
}
