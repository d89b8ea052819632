package lint

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

var errNoMine = errors.New("the mine is on the master")

// NoMine is the mine of a node that is being checked: templates that read it
// are unchecked.
type NoMine struct{}

// Get always fails.
func (NoMine) Get(context.Context, any, string, any) (*value.Map, error) { return nil, errNoMine }

// failed records why a file did not render, and returns what that makes of it.
func (r *Report) failed(in scope, detail *render.Error, table *funcs.Table) Status {
	if reason := r.whyOffline(detail, table); reason != "" {
		return r.unchecked(in, detail, reason)
	}
	r.add(in, Error, KindRender, detail)
	return Failed
}

func (r *Report) unchecked(in scope, at *render.Error, reason string) Status {
	r.add(in, Warning, KindUnchecked, &render.Error{Position: at.Position, Source: at.Source, Err: errors.New("not checked: " + reason)})
	return Unchecked
}

// lacksData reports whether a template failed on a key that is not there, as it
// may with the pillar or grains of the wrong node.
func lacksData(detail *render.Error) bool {
	message := detail.Err.Error()
	return strings.Contains(message, " has no attribute ") || strings.Contains(message, " has no element ")
}

// whyOffline explains a failure that a real node or master need not have.
func (r *Report) whyOffline(detail *render.Error, table *funcs.Table) string {
	message := detail.Err.Error()
	switch {
	case errors.Is(detail, errNoMine):
		return errNoMine.Error()
	case strings.HasPrefix(detail.Source, "#!") && strings.Contains(detail.Source, "py"):
		return "it is written in Python"
	case message == "'data' is undefined" || message == "'tag' is undefined":
		return "it looks like a reactor, which needs an event"
	}
	for _, name := range regexp.MustCompile(`\b[a-z]\w*\.[a-z]\w*`).FindAllString(message, -1) {
		if _, known := table.Lookup(name); known || !callsFunction(detail.Source, name) {
			continue
		}
		if slices.Contains(r.HostFunctions, name) {
			return name + " needs a real node"
		}
		if !isTypo(name, slices.Concat(table.Names(), r.HostFunctions)) {
			return fmt.Sprintf("Brine has no function %s, though a stock minion may", name)
		}
	}
	return ""
}

func callsFunction(line, name string) bool {
	return regexp.MustCompile(`\bsalt(\[\s*['"]|\.)` + regexp.QuoteMeta(name) + `\b`).MatchString(line)
}

// isTypo reports whether a name differs from a known one by a slip in its
// module or in its function.
func isTypo(name string, known []string) bool {
	module, function, _ := strings.Cut(name, ".")
	var functions, modules []string
	for _, other := range known {
		switch m, f, _ := strings.Cut(other, "."); {
		case m == module:
			functions = append(functions, f)
		case f == function:
			modules = append(modules, m)
		}
	}
	return suggest.Closest(function, functions) != "" || functions == nil && suggest.Closest(module, modules) != ""
}
