// Package jinja renders Jinja2 templates as Salt sets them up: sandboxed, with
// Salt's tags, filters and tests, over the values of package value.
//
// Fill in an [Env] and call [Env.Render]. A template reaches the world only
// through the Env, and runs within its [Limits]. Most callers want package
// render, which adds Salt's context and the other renderers.
package jinja

import (
	"context"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// Functions is the table that templates know as salt.
type Functions = py.Functions

// Host is what filters may ask of the machine. A filter whose part is missing
// is refused by name.
type Host = py.Host

// Limits bound one render, its imports included. A zero field means its default.
type Limits = py.Limits

// Syntax holds the delimiters and whitespace options. The zero value is Jinja's
// default.
type Syntax = syntax.Options

// Env is the setting in which templates render. The zero Env is usable.
type Env struct {
	Syntax Syntax
	// AllowUndefined makes an undefined name empty instead of an error.
	AllowUndefined bool
	// Globals are seen by every template, imported ones too. Templates can
	// change the lists and dicts in it. Relative imports start at its "tpldir".
	Globals *value.Map
	// Functions, if set, is the global named salt.
	Functions Functions
	// Load returns the text of an imported file, or an error that wraps
	// fs.ErrNotExist. The name is a clean path that stays below the root.
	Load func(name string) (string, error)

	Host   Host
	Limits Limits
	// Cache, if set, keeps templates compiled.
	Cache *Cache
	// Guide, if set, chooses the branches.
	Guide Guide
}

// File is the source of a template.
type File struct {
	Name, Text string
	// Header, unless 0, is the number of a line that was cut out of Text.
	Header int
}

// Render renders a template. A failure is an [*Error].
func (e *Env) Render(ctx context.Context, file File) (out *Output, err error) {
	r := newRun(ctx, e)
	defer r.catch(&err)
	r.place, r.out = place{file: &file}, make([]byte, 0, len(file.Text))
	if e.Guide != nil {
		e.Guide.Start(r)
	}
	r.execute(r.compile(&file), &environment{})
	return &Output{Text: string(r.out), spans: r.spans}, nil
}

// Check reports the syntax errors of a template without rendering it.
func (e *Env) Check(ctx context.Context, file File) (err error) {
	r := newRun(ctx, e)
	defer r.catch(&err)
	r.place = place{file: &file}
	r.compile(&file)
	return nil
}

// Func returns a value that templates can call. kwargs may be nil.
func Func(name string, fn func(args []any, kwargs *value.Map) (any, error)) any {
	return py.Def(name+"(*args, **kwargs)", func(c py.Call) any {
		return value.From(py.Must(fn(c.Rest(), c.Keywords())))
	})
}

// Salt returns the value of the global named salt, to offer under another name.
func Salt() any { return &py.Salt{} }
