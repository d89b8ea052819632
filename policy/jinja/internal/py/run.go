// Package py gives values Python's behaviour: operators, conversions,
// formatting and the methods of the builtin types.
//
// Everything happens within a [Run], which counts work and memory. Like Python,
// the package reports a failure by raising: it panics with an [*Error], which
// package jinja recovers before any caller sees it.
package py

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// Functions is the table that templates know as salt.
type Functions interface {
	Has(name string) bool
	// Names lists the functions in order.
	Names() []string
	// Call runs a function; kwargs may be nil.
	Call(name string, args []any, kwargs *value.Map) (any, error)
}

// Host is what filters may ask of the machine.
type Host struct {
	// Now gives the time, in the zone in which dates are shown.
	Now func() time.Time
	// Random defaults to the system's source.
	Random io.Reader
	// Disk is the machine's files from the root down.
	Disk fs.FS
}

// Limits bound one render. A zero field means its default.
type Limits struct {
	Steps  int // statements, loop turns and calls: 20 million
	Depth  int // macros, imports and generators inside each other: 250
	Text   int // bytes of one string, or of the output: 32 MiB
	Items  int // items of one collection: about a million
	Memory int // bytes allocated in all, whether still in use or not: 512 MiB
}

const (
	itemSize     = 32   // an interface and what it typically points to
	bytesPerStep = 64   // scanning this much text counts as one step
	pollEvery    = 4096 // steps between looks at the context
	timePerStep  = 250 * time.Nanosecond
)

// Run is the state of one render. It serves one goroutine.
type Run struct {
	Host      Host
	Functions Functions
	// Lenient makes undefined values empty rather than errors.
	Lenient bool
	// Autoescape is set inside an autoescape block.
	Autoescape bool
	// Filter and Test find those that map and select are given by name.
	Filter, Test func(name string) (*Builtin, error)
	// Stack holds the arguments of the calls in progress.
	Stack []any

	ctx                        context.Context
	functionNames              []string
	limits                     Limits
	steps, poll, depth, memory int
}

// NewRun starts a render that ends when ctx does.
func NewRun(ctx context.Context, l Limits) *Run {
	return &Run{ctx: ctx, limits: Limits{
		Steps:  cmp.Or(l.Steps, 20_000_000),
		Depth:  cmp.Or(l.Depth, 250),
		Text:   cmp.Or(l.Text, 32<<20),
		Items:  cmp.Or(l.Items, 1<<20),
		Memory: cmp.Or(l.Memory, 512<<20),
	}}
}

// Error is what a failing operation panics with.
type Error struct {
	Err error
	// Text, if set, is a document that is at fault at Line and Column.
	Text         string
	Line, Column int
}

// Errorf returns an error to panic with.
func Errorf(format string, args ...any) *Error { return &Error{Err: fmt.Errorf(format, args...)} }

// Must raises err, if there is one, and otherwise returns v.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(&Error{Err: err})
	}
	return v
}

// Step counts n steps of work.
func (r *Run) Step(n int) {
	if r.steps += n; r.steps > r.poll {
		r.checkpoint()
	}
}

func (r *Run) checkpoint() {
	if r.steps > r.limits.Steps {
		panic(Errorf("rendering took more than the limit of %d steps; look for a loop that is too long", r.limits.Steps))
	}
	if r.ctx.Err() != nil {
		panic(Errorf("rendering was stopped: %w", context.Cause(r.ctx)))
	}
	r.poll = min(r.steps+pollEvery, r.limits.Steps)
}

// Scan counts the work of reading n bytes.
func (r *Run) Scan(n int) { r.Step(n / bytesPerStep) }

// Spend counts the time since start, for work that cannot count its own steps.
func (r *Run) Spend(start time.Time) { r.steps += int(time.Since(start) / timePerStep) }

// Enter counts one more level of recursion, which Leave ends.
func (r *Run) Enter() {
	if r.depth++; r.depth > r.limits.Depth {
		panic(Errorf("recursion is deeper than the limit of %d; look for a macro or import that never ends", r.limits.Depth))
	}
}

// Leave ends the level that Enter began.
func (r *Run) Leave() { r.depth-- }

// Depth is the number of levels that have been entered.
func (r *Run) Depth() int { return r.depth }

// Unwind goes back to a depth, after a failure that was recovered.
func (r *Run) Unwind(depth int) { r.depth = depth }

// Steps is the work done so far.
func (r *Run) Steps() int { return r.steps }

// Exhausted reports whether the render is out of steps, memory or time.
func (r *Run) Exhausted() bool {
	return r.steps > r.limits.Steps || r.memory > r.limits.Memory || r.ctx.Err() != nil
}

// Alloc counts n bytes of memory.
func (r *Run) Alloc(n int) {
	if r.memory += n; r.memory > r.limits.Memory {
		panic(Errorf("rendering used more than the limit of %d MiB of memory in all; in a long loop, append to a list rather than adding with + or ~", r.limits.Memory>>20))
	}
}

// FitText raises if a string of n bytes would be too long.
func (r *Run) FitText(n int) {
	if n > r.limits.Text || n < 0 {
		panic(Errorf("text is longer than the limit of %d MiB", r.limits.Text>>20))
	}
}

// Reserve counts a string of n bytes before it is built.
func (r *Run) Reserve(n int) {
	r.FitText(n)
	r.Alloc(n)
}

// Made counts a string that has been built, and returns it.
func (r *Run) Made(s string) string {
	r.Reserve(len(s))
	return s
}

// Grow counts items added to a collection, which then has total.
func (r *Run) Grow(added, total int) {
	if total > r.limits.Items || total < 0 {
		panic(Errorf("a collection has more than the limit of %d items", r.limits.Items))
	}
	r.Alloc(added * itemSize)
}

// List counts items as new, and returns a list that owns them.
func (r *Run) List(items []any) *value.List {
	r.Grow(len(items)+1, len(items))
	return &value.List{Items: items}
}

// Append is Go's append, counted.
func (r *Run) Append(items []any, more ...any) []any {
	r.Grow(len(more), len(items)+len(more))
	return append(items, more...)
}

// Dict counts and returns an empty dict with room for size keys.
func (r *Run) Dict(size int) *value.Map {
	r.Alloc(2 * itemSize)
	return value.NewMap(size)
}

// Put is m[key] = v.
func (r *Run) Put(m *value.Map, key, v any) {
	before := m.Len()
	m.Set(r.Key(key), v)
	r.Grow(2*(m.Len()-before), m.Len())
}

// Times is a product of sizes that saturates rather than overflows.
func Times(size, count int) int {
	const huge = 1 << 30
	if size > 0 && count > huge/size {
		return huge
	}
	return size * max(count, 0)
}
