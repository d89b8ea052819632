// Package funcs is the table of execution functions: what a job, salt-call or
// a template's salt['...'] can call.
//
// Declare a function once with [Define]; argument binding and sys.doc derive
// from that. Gather functions with [NewTable], describe who calls them with a
// [Node], and run one with [Node.Run] (a job) or [Call.Invoke] (from a template
// or another function). The functions themselves live in other packages.
package funcs

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// SaltVersion is the release of Salt whose behaviour the functions follow.
const SaltVersion = "3008.4"

// SaltVersionInfo is [SaltVersion] as a list of numbers.
func SaltVersionInfo() *value.List {
	parts := &value.List{}
	for part := range strings.SplitSeq(SaltVersion, ".") {
		n, _ := strconv.ParseInt(part, 10, 64) // a release has only numbers
		parts.Items = append(parts.Items, n)
	}
	return parts
}

// Table holds functions by name. It never changes, so nodes may share one.
type Table struct{ byName map[string]*Func }

// NewTable gathers groups of functions. Of two with one name, the later wins.
func NewTable(groups ...[]*Func) *Table { return new(Table).With(groups...) }

// With returns a copy of t with more functions, which replace their namesakes.
func (t *Table) With(groups ...[]*Func) *Table {
	byName := make(map[string]*Func, len(t.byName))
	maps.Copy(byName, t.byName)
	for _, group := range groups {
		for _, f := range group {
			byName[f.Name] = f
		}
	}
	return &Table{byName}
}

// Lookup finds a function. A nil table has none.
func (t *Table) Lookup(name string) (*Func, bool) {
	if t == nil {
		return nil, false
	}
	f, ok := t.byName[name]
	return f, ok
}

// Names lists the functions in order.
func (t *Table) Names() []string { return slices.Sorted(maps.Keys(t.byName)) }

// Select returns the names that any of patterns picks: a module, a whole name or
// a glob. With no pattern it returns all.
func Select(names []string, patterns []any) []string {
	wanted := value.StrEach(patterns)
	return slices.DeleteFunc(names, func(name string) bool {
		return wanted != nil && !slices.ContainsFunc(wanted, func(p string) bool {
			return p == "" || glob.Match(p, name) || strings.HasPrefix(name, strings.TrimSuffix(p, ".")+".")
		})
	})
}

// Modules returns the modules of sorted names.
func Modules(names []string) []string {
	modules := make([]string, len(names))
	for i, name := range names {
		modules[i], _, _ = strings.Cut(name, ".")
	}
	return slices.Compact(modules)
}

// UnknownError reports a call of a function that the table lacks.
type UnknownError struct{ Name string }

func (e *UnknownError) Error() string { return "'" + e.Name + "' is not available." }
