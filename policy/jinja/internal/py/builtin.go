package py

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Builtin is a function, filter, test or method written in Go.
type Builtin struct {
	Name     string
	params   []string
	defaults []any
	varargs  bool
	kwargs   bool
	fn       func(Call) any
}

type marker struct{ name string }

var required, omitted = &marker{"required"}, &marker{"omitted"}

// Def declares a builtin by a Python signature, as in "indent(s, width=4)". A
// default of ? lets [Call.Given] tell that the argument was left out. The
// parameters *args and **kwargs come last, and arrive as a value.Tuple and as
// a *value.Map that may be nil.
func Def(signature string, fn func(Call) any) *Builtin {
	name, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	b := &Builtin{Name: name, fn: fn}
	for param := range strings.SplitSeq(params, ", ") {
		switch name, text, _ := strings.Cut(param, "="); {
		case strings.HasPrefix(name, "**"):
			b.kwargs = true
		case strings.HasPrefix(name, "*"):
			b.varargs = true
		case name != "":
			b.params, b.defaults = append(b.params, name), append(b.defaults, literal(text))
		}
	}
	return b
}

func literal(text string) any {
	switch text {
	case "":
		return required
	case "?":
		return omitted
	case "None":
		return nil
	case "True", "False":
		return text == "True"
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	return strings.Trim(text, "'")
}

// Table finds builtins by name.
type Table map[string]*Builtin

// NewTable indexes builtins. One that is declared as "d|default(...)" gets both names.
func NewTable(groups ...[]*Builtin) Table {
	t := Table{}
	for _, b := range slices.Concat(groups...) {
		for name := range strings.SplitSeq(b.Name, "|") {
			t[name], b.Name = b, name
		}
	}
	return t
}

// Call implements [Callable]. It counts the work of reading each string once.
func (b *Builtin) Call(r *Run, args []any, kwargs *value.Map) any {
	base, size := len(r.Stack), bytesPerStep
	if len(args) != len(b.params) || kwargs != nil || b.varargs || b.kwargs {
		b.bind(r, args, kwargs)
		args = r.Stack[base:]
	}
	for _, arg := range args {
		s, _ := Text(arg)
		size += len(s)
	}
	r.Scan(size)
	result := b.fn(Call{r, args, b})
	r.Stack = r.Stack[:base]
	return result
}

// bind pushes one value for each parameter.
func (b *Builtin) bind(r *Run, args []any, kwargs *value.Map) {
	given := min(len(args), len(b.params))
	if given < len(args) && !b.varargs {
		panic(Errorf("%s() takes only (%s), but got %d arguments", b.Name, strings.Join(b.params, ", "), len(args)))
	}
	base := len(r.Stack)
	r.Stack = append(append(r.Stack, args[:given]...), b.defaults[given:]...)
	var extra *value.Map
	for key, v := range kwargs.All() {
		switch i := slices.Index(b.params, key.(string)); {
		case i >= given:
			r.Stack[base+i] = v
		case b.kwargs:
			if extra == nil {
				extra = r.Dict(kwargs.Len())
			}
			r.Put(extra, key, v)
		case i >= 0:
			panic(Errorf("%s() got multiple values for argument '%s'", b.Name, key))
		default:
			panic(Errorf("%s() got an unexpected keyword argument '%s'", b.Name, key))
		}
	}
	for i := given; i < len(b.params); i++ {
		if m, _ := r.Stack[base+i].(*marker); m == required {
			panic(Errorf("%s() is missing the argument '%s'", b.Name, b.params[i]))
		}
	}
	if b.varargs {
		r.Stack = append(r.Stack, value.Tuple(r.Append(nil, args[given:]...)))
	}
	if b.kwargs {
		r.Stack = append(r.Stack, extra)
	}
}

// Call is what a builtin sees: one argument for each of its parameters. Args
// is only lent, so nothing that outlives the call may refer to it.
type Call struct {
	*Run
	Args []any
	of   *Builtin
}

// Name is the name of the builtin that was called.
func (c Call) Name() string { return c.of.Name }

// Given reports whether an argument whose default is ? was passed.
func (c Call) Given(i int) bool {
	_, absent := c.Args[i].(*marker)
	return !absent
}

// Wrong is the error for an argument that is not what it should be.
func (c Call) Wrong(i int, want string) *Error {
	return TypeError(c.of.Name+"() needs "+want+" as '"+c.of.params[i]+"', not %s", c.Args[i])
}

// Text returns an argument that must be a string.
func (c Call) Text(i int) string {
	s, ok := Text(c.Args[i])
	if !ok {
		panic(c.Wrong(i, "a string"))
	}
	return s
}

// String returns any argument as text.
func (c Call) String(i int) string { return c.Str(c.Args[i]) }

// Int returns an argument that must be an integer.
func (c Call) Int(i int) int {
	n, ok := Index(c.Args[i])
	if !ok {
		panic(c.Wrong(i, "an integer"))
	}
	return n
}

// Bool returns the truth of an argument.
func (c Call) Bool(i int) bool { return Truthy(c.Args[i]) }

// Map returns an argument that must be a dict.
func (c Call) Map(i int) *value.Map {
	m, ok := c.Args[i].(*value.Map)
	if !ok {
		panic(c.Wrong(i, "a dict"))
	}
	return m
}

// All returns the items of an argument, which the caller must not change.
func (c Call) All(i int) []any { return c.Items(c.Args[i]) }

// Rest returns *args.
func (c Call) Rest() []any { return c.Args[len(c.of.params)].(value.Tuple) }

// Keywords returns **kwargs, which may be nil.
func (c Call) Keywords() *value.Map { return c.Args[len(c.Args)-1].(*value.Map) }

// Index returns an integer or boolean as an int, clamped to half of int's
// range so that two of them can be added.
func Index(v any) (int, bool) {
	const most = math.MaxInt / 2
	switch n := number(v).(type) {
	case int64:
		return int(max(-most, min(n, most))), true
	case *big.Int:
		return n.Sign() * most, true
	}
	return 0, false
}

// Invoke calls any value.
func (r *Run) Invoke(fn any, args []any, kwargs *value.Map) any {
	callable, ok := fn.(Callable)
	if !ok {
		panic(TypeError("'%s' object is not callable", fn))
	}
	return callable.Call(r, args, kwargs)
}

// Bound is a method together with its receiver.
type Bound struct {
	Method *Builtin
	Self   any
}

// Call implements [Callable].
func (b *Bound) Call(r *Run, args []any, kwargs *value.Map) any {
	return b.Method.Call(r, append([]any{b.Self}, args...), kwargs)
}
