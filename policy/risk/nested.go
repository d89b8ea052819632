package risk

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
	"github.com/brinemesh/brine/policy/risk/internal/outline"
)

// runsModules rates module.run in both its syntaxes.
func runsModules(a *analysis, c call) {
	old := &value.Map{}
	isOld := true
	for key, v := range c.kwargs.All() {
		name := value.Str(key)
		if function, _, _ := strings.Cut(name, ":"); strings.Contains(function, ".") || harm.IsVague(function) {
			args, kwargs := split(v)
			isOld = false
			a.call(c.inner(name, function, args, kwargs))
		} else if more, ok := v.(*value.Map); ok && name == "kwargs" {
			old.Update(more)
		} else if name != "name" {
			old.Set(strings.TrimPrefix(name, "m_"), v)
		}
	}
	if function := c.text("name"); isOld || old.Len() > 0 && !harm.IsVague(function) {
		args, _ := value.Items(cmp.Or(old.Get("args"), old.Get("commands")))
		a.call(c.inner("name", function, args, old))
	}
}

// calls is for what names a function, its arguments and its keywords.
func calls(function, list, keywords string) rule {
	return func(a *analysis, c call) {
		items, ok := value.Items(c.arg(list))
		if !ok {
			items = c.all(list)
		}
		args, kwargs := saltargs.Split(items)
		kwargs = kwargs.Clone()
		if more, ok := c.arg(keywords).(*value.Map); ok {
			kwargs.Update(more)
		}
		if harm.Among("salt.runner salt.wheel", c.function) { // which take keywords as their own
			kwargs.Update(c.kwargs)
			kwargs.Delete("name")
		}
		a.call(c.inner(list+" "+function, c.text(function), args, kwargs))
	}
}

// callsWithRest is for what names a function at a position, and passes on the arguments after it.
func callsWithRest(position int, keys string) rule {
	return func(a *analysis, c call) {
		function := cmp.Or(c.text("mine_function"), c.text(strconv.Itoa(position)+" "+keys))
		a.call(c.inner("", function, c.args[min(position+1, len(c.args)):], c.kwargs))
	}
}

// reacts rates a reactor's action, such as local.cmd.run.
func reacts(a *analysis, c call) {
	_, function, _ := strings.Cut(c.function, ".")
	args, kwargs := split(c.arg("args"))
	items, _ := value.Items(c.arg("arg"))
	more, keywords := saltargs.Split(items)
	all := c.kwargs.Clone()
	if c.isState {
		all.Delete("name")
	}
	for _, m := range []*value.Map{c.kwargs.Map("kwarg"), keywords, kwargs} {
		all.Update(m)
	}
	a.call(c.inner("args arg", function, slices.Concat(c.args, args, more), all))
}

// application reads the arguments that state's functions share.
func (a *analysis) application(c call) application {
	next := application{env: a.env, early: a.inPreview}
	next.preview = c.arg("test") == true || harm.Among("state.test state.show_* slsutil.renderer", c.function)
	inline := c.arg("pillar")
	if text, ok := inline.(string); ok {
		inline = saltargs.Value(text)
	}
	if m, _ := inline.(*value.Map); m.Len() > 0 {
		next.pillar = overlaid(a.pillar.Clone(), m).(*value.Map)
	}
	return next
}

// applies is for functions that apply the SLS in an argument, or else the highstate.
func applies(keys string) rule {
	return func(a *analysis, c call) {
		next, names := a.application(c), funcs.Words(c.arg(keys))
		if len(names) == 0 {
			next.env, next.top = c.kwargs.Text("saltenv"), cmp.Or(c.text("top"), a.topFile())
			a.applies = append(a.applies, next)
		}
		if env := c.text("1"); c.function == "state.sls" && env != "" && a.list(env).paths != nil {
			next.env = env
		}
		for _, name := range names {
			if next.sls = strings.TrimSpace(name); next.sls == harm.Unknown {
				a.add(harm.Unreadable("the name of the SLS to apply"), c.at(keys, ""))
			} else {
				a.applies = append(a.applies, next)
			}
		}
	}
}

func appliesTop(a *analysis, c call) {
	next := a.application(c)
	next.top = strings.TrimPrefix(c.text("0 topfn"), "salt://")
	a.applies = append(a.applies, next)
}

// applyInline rates states that a call carries itself.
func (a *analysis) applyInline(c call, declare func(*analysis)) {
	by := a.application(c)
	inner := a.inner()
	inner.pillar = cmp.Or(by.pillar, a.pillar)
	declare(inner)
	a.work, a.err = inner.work, cmp.Or(a.err, inner.err)
	a.join(&inner.notes, by)
	a.inPreview = by.early
}

func appliesOne(a *analysis, c call) {
	function, args := c.text("0 fun"), c.kwargs.Clone()
	if low, ok := c.arg("0 data").(*value.Map); ok {
		function, args = low.Text("state")+"."+low.Text("fun"), low
	}
	s := outline.State{ID: c.text("1 name"), Args: args, Locate: func(_, text string) jinja.Position { return c.at("", text) }}
	s.Module, s.Function, _ = strings.Cut(function, ".")
	if s.Args.Get("test") == false { // which is the function's own
		s.Args.Delete("test")
	}
	a.applyInline(c, func(a *analysis) { a.state(s) })
}

func appliesData(a *analysis, c call) {
	data := c.arg("0 data")
	if text, ok := data.(string); ok {
		data = saltargs.Value(text)
	}
	a.applyInline(c, func(a *analysis) {
		o := outline.Of(data, c.here())
		if len(o.Unread) > 0 {
			unreadable("the states")(a, c)
		}
		a.declare(o, "")
	})
}

func appliesTemplate(a *analysis, c call) {
	read := func(path, text string) {
		a.applyInline(c, func(a *analysis) {
			a.source(path, text, func(o *outline.Outline) { a.declare(o, path) })
		})
	}
	text := c.text("0 tem path")
	switch files := a.served(text); {
	case c.function == "state.template_str":
		read(c.here().File, text)
	case c.arg("1 string") != nil && c.function == "slsutil.renderer":
		read(c.here().File, c.text("1 string"))
	case len(files) == 0:
		unreadable("a template that is not in the tree")(a, c)
	default:
		for _, f := range files {
			text, _ := a.read(f)
			read(f.path, text)
		}
	}
}
