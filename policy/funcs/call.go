package funcs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
)

// MaxCallDepth bounds functions that call each other, as templates that render
// themselves do.
const MaxCallDepth = 64

// Mine answers mine.get with a map from node id to data.
type Mine interface {
	Get(ctx context.Context, target any, targetType string, function any) (*value.Map, error)
}

// Returners hand results to other places than the masters.
type Returners interface {
	// Check reports one that the node lacks, or that is set up wrongly. job has
	// Salt's fields ret, ret_config and ret_kwargs.
	Check(c *Call, job *value.Map) error
	// Deliver gives a record to those of a job and of the node's config.
	Deliver(c *Call, job, record *value.Map)
}

// Node is the node on whose behalf functions run. Only ID and Table are
// required; a function that needs something absent fails and says so. Templates
// can change the three maps, so give each job its own [Node.Copy].
type Node struct {
	ID                   string
	Grains, Pillar, Opts *value.Map
	Table                *Table
	Files                Files
	Mine                 Mine
	Returners            Returners
	Log                  *slog.Logger
	// Engine holds how templates are rendered: Host, Limits, Cache and Decrypt.
	// [Call.Renderer] fills in the rest.
	Engine render.Renderer

	// PlainPillar makes pillar.* show values unless told not to, as before Salt 3008.
	PlainPillar bool

	// FreshPillar compiles the node's pillar anew, with override (which may be
	// nil) merged over it. An empty pillarenv means the configured one. Render
	// errors are in the result's "_errors", as in Salt. When FreshPillar is
	// nil, Pillar is all there is.
	FreshPillar func(ctx context.Context, pillarenv string, override *value.Map) (*value.Map, error)
}

// Copy returns a node with grains, pillar and options of its own.
func (n *Node) Copy() *Node {
	own := *n
	// One copy of all three keeps opts['grains'] the same map as the grains.
	all := value.Tuple{cmp.Or(n.Grains, &value.Map{}), cmp.Or(n.Pillar, &value.Map{}), cmp.Or(n.Opts, &value.Map{})}
	all = value.Copy(all).(value.Tuple)
	own.Grains, own.Pillar, own.Opts = all[0].(*value.Map), all[1].(*value.Map), all[2].(*value.Map)
	return &own
}

// Logger returns Log, or a logger that discards if there is none.
func (n *Node) Logger() *slog.Logger {
	if n.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return n.Log
}

// Job asks for one function.
type Job struct {
	Function string
	Args     []any
	Kwargs   *value.Map
	// Published describes the job (jid, tgt, user...). Salt shows it to
	// functions as __pub_* arguments.
	Published *value.Map
}

// Result is what a function returned.
type Result struct {
	Value   any
	Retcode int
	Out     string // the outputter that suits Value, or ""
}

// Run runs a job. An error is an [*UnknownError], an [*ArgumentError] or the
// function's own, and comes with a Retcode other than 0.
func (n *Node) Run(ctx context.Context, job Job) (Result, error) {
	c := n.NewCall(ctx)
	c.Published = job.Published.Clone()
	f, ok := n.Table.Lookup(job.Function)
	if !ok {
		return Result{Retcode: 1}, &UnknownError{job.Function}
	}
	v, err := f.run(c, job.Args, job.Kwargs)
	if *c.retcode == 0 && (err != nil || reportsFailure(v)) {
		*c.retcode = 1
	}
	return Result{Value: v, Retcode: *c.retcode, Out: f.Out}, err
}

func reportsFailure(v any) bool {
	m, _ := v.(*value.Map)
	for _, key := range []string{"result", "success"} {
		if outcome, ok := m.Lookup(key); ok && !value.Truthy(outcome) {
			return true
		}
	}
	return false
}

// Call is what a running function sees. It serves one goroutine.
type Call struct {
	*Node
	Ctx context.Context
	// Published is set only for the function that a job names itself.
	Published *value.Map
	// Rendering is set for calls from a template, and those that they make.
	Rendering bool
	// Memory is what the functions of one job remember, as in Salt's __context__.
	// Each package uses keys of a type of its own.
	Memory *sync.Map

	retcode *int
	depth   int
}

// NewCall starts a chain of calls outside any job, as for rendering pillar.
func (n *Node) NewCall(ctx context.Context) *Call {
	return &Call{Node: n, Ctx: ctx, Memory: new(sync.Map), retcode: new(int)}
}

// SetRetcode sets the exit status of the job that led to this call.
func (c *Call) SetRetcode(code int) { *c.retcode = code }

// Retcode is the exit status set so far.
func (c *Call) Retcode() int { return *c.retcode }

// As returns a call that carries on c for a changed node.
func (c *Call) As(n *Node) *Call {
	next := *c
	next.Node = n
	return &next
}

// Apart returns a call that carries on c with an exit status of its own.
func (c *Call) Apart() *Call {
	next := *c
	next.retcode = new(int)
	return &next
}

// Invoke calls another function. kwargs may be nil.
func (c *Call) Invoke(name string, args []any, kwargs *value.Map) (any, error) {
	f, ok := c.Table.Lookup(name)
	switch {
	case !ok:
		return nil, &UnknownError{name}
	case c.depth >= MaxCallDepth:
		return nil, fmt.Errorf("%s: functions call each other more than %d deep", name, MaxCallDepth)
	case c.Ctx.Err() != nil:
		return nil, context.Cause(c.Ctx)
	}
	inner := *c
	inner.Published = nil
	inner.depth++
	return f.run(&inner, args, kwargs)
}

// Renderer returns a renderer whose templates see c's node and call its functions.
func (c *Call) Renderer() *render.Renderer {
	r := c.Engine
	r.Files, r.Functions, r.Opts, r.Grains, r.Pillar = c.Files, c.Template(), c.Opts, c.Grains, c.Pillar
	return &r
}

// Template is a [Call] as templates see it, under the name salt.
type Template struct{ call Call }

// Template returns the functions for templates that c renders.
func (c *Call) Template() *Template {
	t := &Template{*c}
	t.call.Rendering = true
	return t
}

// Has reports whether a function exists.
func (t *Template) Has(name string) bool {
	_, ok := t.call.Table.Lookup(name)
	return ok
}

// Names lists the functions in order.
func (t *Template) Names() []string { return t.call.Table.Names() }

// Call calls a function for a template.
func (t *Template) Call(name string, args []any, kwargs *value.Map) (any, error) {
	return t.call.Invoke(name, args, kwargs)
}
