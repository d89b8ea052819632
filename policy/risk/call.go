package risk

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// call is a state or an execution function with its arguments.
type call struct {
	function string
	args     []any
	kwargs   *value.Map
	isState  bool
	locate   func(arg, text string) jinja.Position // nil for a job
}

// at is the place of the first of some arguments, or of text within it.
func (c call) at(keys, text string) jinja.Position {
	if c.locate == nil {
		return jinja.Position{}
	}
	for key := range strings.FieldsSeq(keys) {
		if c.kwargs.Has(key) {
			return c.locate(key, text)
		}
	}
	return c.locate("", text)
}

func (c call) here() jinja.Position { return c.at("", "") }

// all returns the arguments that keys name: each is a keyword, a position, or *
// for every position.
func (c call) all(keys string) (found []any) {
	for key := range strings.FieldsSeq(keys) {
		if i, err := strconv.Atoi(key); err == nil && i < len(c.args) {
			found = append(found, c.args[i])
		} else if key == "*" {
			found = append(found, c.args...)
		} else if v := c.kwargs.Get(key); v != nil {
			found = append(found, v)
		}
	}
	return found
}

func (c call) arg(keys string) any { return append(c.all(keys), nil)[0] }

func (c call) text(keys string) string {
	if v := c.arg(keys); v != nil {
		return value.Str(v)
	}
	return ""
}

// texts reads an argument as a list of names. Of a dict, the keys are the names.
func texts(v any) (names []string) {
	items := value.Listed(v)
	for _, item := range items {
		if m, ok := item.(*value.Map); ok {
			names = append(names, m.Names()...)
		} else {
			names = append(names, value.Str(item))
		}
	}
	return names
}

// inner makes a call whose place is one of c's arguments.
func (c call) inner(key, function string, args []any, kwargs *value.Map) call {
	return call{function: function, args: args, kwargs: kwargs, locate: func(_, text string) jinja.Position { return c.at(key, text) }}
}

// call rates one call by the rules.
func (a *analysis) call(c call) {
	a.nested(c.here, func() {
		module, _, _ := strings.Cut(c.function, ".")
		a.open = a.open || readsServedFiles(module, c.function)
		switch {
		case !harm.IsVague(c.function):
			a.extension(module, c)
			a.byRules(c)
		case harm.IsVague(module) || a.mayHarm(c):
			a.add(harm.Unreadable("the function to call"), c.here())
		}
	})
}

func (a *analysis) byRules(c call) {
	a.in(c.kwargs.Text("saltenv"), func() {
		for _, rule := range rulesFor(c.function) {
			rule(a, c)
		}
	})
}

// mayHarm reports whether any function of a module could do harm with a call's arguments.
func (a *analysis) mayHarm(c call) bool {
	trial := a.inner()
	trial.byRules(c)
	a.work = trial.work
	return len(trial.findings)+len(trial.applies) > 0
}

// extension marks a call of the tree's own Python.
func (a *analysis) extension(module string, c call) {
	own := file{a.env, "_modules/" + module + ".py"}
	if c.isState {
		own.path = "_states/" + module + ".py"
	} else if _, builtIn := builtins().Lookup(c.function); builtIn {
		return
	}
	if a.list(a.env).has(own.path) {
		a.reached[own] = true
		a.add(harm.Unreadable("the code in "+own.path), c.here())
	}
}
