package py

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Object is a value of a type other than the builtin ones.
type Object interface {
	TypeName() string
	// Attr returns an attribute, and whether there is one.
	Attr(r *Run, name string) (any, bool)
}

// Callable is a value that can be called. The slice args is only lent; kwargs
// may be nil.
type Callable interface {
	Call(r *Run, args []any, kwargs *value.Map) any
}

// Markup is text that is safe in HTML. The json and yaml filters make it too,
// so adding a string to their result escapes that string, as in Salt.
type Markup string

func (m Markup) String() string { return string(m) }

// Repr is Python's repr.
func (m Markup) Repr() string { return "Markup(" + value.Repr(string(m)) + ")" }

// Escape returns v as markup, escaping it unless it is markup already.
func (r *Run) Escape(v any) Markup {
	if m, ok := v.(Markup); ok {
		return m
	}
	s := r.Str(v)
	for _, pair := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {`"`, "&#34;"}} {
		s = r.Replace(s, pair[0], pair[1], -1)
	}
	return Markup(s)
}

// Text returns the text of a string or of markup.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Markup:
		return string(v), true
	}
	return "", false
}

// Like returns s as markup if that is what model is.
func Like(model any, s string) any {
	if _, ok := model.(Markup); ok {
		return Markup(s)
	}
	return s
}

// Undefined is what a missing variable, attribute or item evaluates to. A
// strict one raises on any use but a test; a lenient one is also empty.
type Undefined struct {
	Strict bool
	// Hint is the whole message, if there is no Name.
	Hint string
	// Name is missing from an object of the type Owner, or else from the scope.
	Name  any
	Owner string
	// read records that a salt function took the text of this value.
	read bool
}

// Undefined returns a value whose use fails with a message.
func (r *Run) Undefined(hint string) *Undefined { return &Undefined{Strict: !r.Lenient, Hint: hint} }

// Missing returns the value of an attribute or item that owner lacks.
func (r *Run) Missing(owner, name any) *Undefined {
	return &Undefined{Strict: !r.Lenient, Name: name, Owner: TypeName(owner)}
}

// Error is what using the value raises.
func (u *Undefined) Error() *Error {
	_, named := u.Name.(string)
	switch {
	case u.Hint != "":
		return Errorf("%s", u.Hint)
	case u.Owner == "":
		return Errorf("%s is undefined", Brief(u.Name))
	case u.Owner == saltType:
		return Errorf("salt function or module %s is not available", Brief(u.Name))
	case named:
		return Errorf("'%s object' has no attribute %s", u.Owner, Brief(u.Name))
	}
	return Errorf("%s object has no element %s", u.Owner, Brief(u.Name))
}

func (u *Undefined) use() {
	if u.Strict {
		panic(u.Error())
	}
}

// String serves code outside the evaluator, into which nothing may panic.
func (u *Undefined) String() string {
	u.read = true
	return ""
}

// Repr is Python's repr.
func (u *Undefined) Repr() string { return "Undefined" }

// IsUndefined reports whether v is an [*Undefined].
func IsUndefined(v any) bool {
	_, ok := v.(*Undefined)
	return ok
}

// Defined returns v, unless it is undefined and strict: then it raises.
func Defined(v any) any {
	if u, ok := v.(*Undefined); ok {
		u.use()
	}
	return v
}

// TypeError is an error about the types of culprits, unless one is undefined:
// then that is the cause to report.
func TypeError(message string, culprits ...any) *Error {
	names := make([]any, len(culprits))
	for i, v := range culprits {
		if u, ok := v.(*Undefined); ok {
			return u.Error()
		}
		names[i] = TypeName(v)
	}
	return Errorf(message, names...)
}

// View is a sequence that cannot change: a range, a dict's keys, values or
// items, or a tuple whose items have names.
type View struct {
	Kind   string // "range", "dict_keys", "dict_values", "dict_items" or "tuple"
	Items  []any
	Fields []string
	bounds [3]int64   // of a range
	dict   *value.Map // which takes the place of Items, so that its changes show
}

func (v *View) size() int { return len(v.Items) + v.dict.Len() }

func (v *View) items(r *Run) []any {
	switch v.Kind {
	case "dict_items":
		return r.Pairs(v.dict)
	case "dict_keys":
		return r.items(v.dict)
	case "dict_values":
		values := r.items(v.dict) // a dict's keys are a new slice
		for i := range values {
			_, values[i] = v.dict.At(i)
		}
		return values
	}
	return v.Items
}

// maxRange is the limit of Jinja's sandbox.
const maxRange = 100_000

// Range is Python's range.
func (r *Run) Range(start, stop, step int64) *View {
	if step == 0 {
		panic(Errorf("range() arg 3 must not be zero"))
	}
	v := &View{Kind: "range", bounds: [3]int64{start, stop, step}}
	var count uint64
	if step > 0 && start < stop {
		count = (uint64(stop-start)-1)/uint64(step) + 1
	} else if step < 0 && start > stop {
		count = (uint64(start-stop)-1)/uint64(-step) + 1
	}
	if count > maxRange {
		panic(Errorf("range is longer than the limit of %d", maxRange))
	}
	r.Grow(int(count), int(count))
	v.Items = make([]any, count)
	for i := range v.Items {
		v.Items[i] = start + int64(i)*step
	}
	return v
}

func (v *View) indexable() bool { return !strings.HasPrefix(v.Kind, "dict_") }

func (v *View) setLike() bool { return v.Kind == "dict_keys" || v.Kind == "dict_items" }

// Namespace holds attributes that set can assign from inside a loop.
type Namespace struct{ Attrs *value.Map }

// TypeName implements [Object].
func (*Namespace) TypeName() string { return "Namespace" }

// Attr implements [Object].
func (n *Namespace) Attr(_ *Run, name string) (any, bool) { return n.Attrs.Lookup(name) }

// TypeName is the name of v's type in Python.
func TypeName(v any) string {
	switch v := v.(type) {
	case Markup:
		return "Markup"
	case *Undefined:
		return "Undefined"
	case *View:
		return v.Kind
	case *Set:
		return "set"
	case *Generator:
		return "generator"
	case Object:
		return v.TypeName()
	case Callable:
		return "function"
	}
	return value.TypeName(v)
}

// Brief is the start of v's repr, for a message.
func Brief(v any) string {
	switch v.(type) {
	case *value.List, *value.Map, value.Tuple, *Set, *View, *Generator, Object, Callable:
		return "<" + TypeName(v) + ">"
	}
	return fmt.Sprintf("%.200s", value.Repr(v))
}
