package funcs

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/value"
)

// Func is one execution function. Make one with [Define].
type Func struct {
	Name string
	Doc  string
	Out  string // the outputter that suits its result, or ""
	// Foreign marks an extension, whose Doc is all that is known of it.
	Foreign bool

	params func() []Param
	run    func(c *Call, args []any, kwargs *value.Map) (any, error)
}

// None is the arguments of a function that takes none.
type None struct{}

// Define declares a function whose parameters are the fields of struct A, in
// Salt's order:
//
//	type getArgs struct {
//		Key       string `arg:"key,required" help:"Path to look up."`
//		Delimiter string `arg:"delimiter" default:":" help:"Separates the path's steps."`
//	}
//
// The options after the name are required, keyword (never positional), rest
// (a []any for *args) and kwargs (a *value.Map for **kwargs). A field is an any,
// a string (numbers are spelt out), a bool (Python's truth), an int, a float64,
// a *value.Map or an [Optional]. Passing None leaves a string, number or map at
// its default. The fields of an embedded struct count as A's own.
//
// The result of run is converted with [value.From]. A is inspected on first
// use, which keeps building a table cheap.
//
//go:noinline
func Define[A any](name, doc string, run func(*Call, A) (any, error)) *Func {
	return define(name, doc, (*A)(nil), func(c *Call, bound any) (any, error) { return run(c, *bound.(*A)) })
}

// define is all of Define that need not be generic. Go copies a generic function
// for each struct, and an inlined one for each call, which comes to megabytes.
func define(name, doc string, pointer any, run func(c *Call, bound any) (any, error)) *Func {
	f, arguments := &Func{Name: name, Doc: doc}, reflect.TypeOf(pointer).Elem()
	f.params = sync.OnceValue(func() []Param { return ParamsOf(arguments) })
	f.run = func(c *Call, args []any, kwargs *value.Map) (any, error) {
		bound := reflect.New(arguments).Interface()
		if err := Bind(bound, f.params(), args, kwargs); err != nil {
			return nil, &ArgumentError{Func: f, Problem: err.Error()}
		}
		result, err := run(c, bound)
		return value.From(result), err
	}
	return f
}

// Alias returns the same function under another name.
func (f *Func) Alias(name string) *Func {
	alias := *f
	alias.Name, alias.Doc = name, "Another name for "+f.Name+"."
	return &alias
}

// WithOut sets the outputter that suits f's result, and returns f.
func (f *Func) WithOut(outputter string) *Func {
	f.Out = outputter
	return f
}

// Params lists the parameters. The caller must not change them.
func (f *Func) Params() []Param { return f.params() }

// Signature shows how to call f, as in "grains.get(key, default=..., delimiter=':')".
func (f *Func) Signature() string { return signature(f.Name, f.Params()) }

func signature(name string, params []Param) string {
	var words []string
	starred := false
	for _, p := range inCallOrder(params) {
		if p.Kind == Keyword && !starred {
			words = append(words, "*")
		}
		starred = p.Kind != Plain
		words = append(words, p.String())
	}
	return name + "(" + strings.Join(words, ", ") + ")"
}

// inCallOrder puts the parameters that can be given by position before the others.
func inCallOrder(params []Param) []Param {
	order := []Kind{Plain, Rest, Keyword, Kwargs}
	return slices.SortedStableFunc(slices.Values(params), func(a, b Param) int {
		return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
	})
}

// Help is the text that sys.doc shows.
func (f *Func) Help() string {
	if f.Foreign {
		return f.Doc
	}
	return Help(f.Name, f.Doc, f.Params())
}

// Help describes anything that has parameters, as sys.doc does.
func Help(name, doc string, params []Param) string {
	var b strings.Builder
	b.WriteString(doc + "\n\nUsage: " + signature(name, params) + "\n")
	for i, p := range params {
		if i == 0 {
			b.WriteString("\n")
		}
		b.WriteString("    " + p.Name + ": " + p.Help + "\n")
	}
	return b.String()
}

// ArgumentError reports arguments that do not fit a function's parameters.
type ArgumentError struct {
	Func    *Func
	Problem string
}

func (e *ArgumentError) Error() string {
	return "Passed invalid arguments to " + e.Func.Name + ": " + e.Problem
}

// Hint shows how to call the function.
func (e *ArgumentError) Hint() string { return "call it as " + e.Func.Signature() }

// Argspec describes parameters as sys.argspec does.
func Argspec(params []Param) *value.Map {
	spec := value.MapOf("args", nil, "defaults", nil, "varargs", nil, "kwargs", nil)
	add := func(key string, item any) {
		items, _ := value.Items(spec.Get(key))
		spec.Set(key, value.NewList(append(items, item)...))
	}
	for _, p := range inCallOrder(params) {
		switch p.Kind {
		case Rest:
			spec.Set("varargs", true)
		case Kwargs:
			spec.Set("kwargs", true)
		default:
			if add("args", p.Name); !p.Required {
				add("defaults", p.Default)
			}
		}
	}
	return spec
}
