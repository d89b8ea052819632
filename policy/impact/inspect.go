package impact

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

// SLS is what the change means to one SLS.
type SLS struct {
	// Uses lists the changed files that it imports or serves, in any branch.
	Uses []string
	// Fault, if set, keeps it from working on any node.
	Fault *Fault
	// Problem says why else it does not work for this node.
	Problem string
}

// Fault is a failure that is the same on every node.
type Fault struct {
	// Files are those that may be to blame.
	Files []string
	// Syntax is set if the SLS, or what it imports, does not parse.
	Syntax bool
	Reason string
}

// Inspector looks at SLS as one node would.
type Inspector struct{ n *node }

// Inspector returns one for a node, which may lack grains and pillar.
func (c *Change) Inspector(sample Node) Inspector { return Inspector{c.newNode(sample)} }

// Inspect looks at a file of the changed environment, as it is after the change.
func (in Inspector) Inspect(path string) SLS {
	n, name := in.n, funcs.StateNames([]string{path})[0]
	r := n.render(n.After, render.Input{Saltenv: n.Env, SLS: name, Path: path})
	start := []place{{n.Env, path}}
	for read := range r.trace.changed {
		start = append(start, place{n.Env, read})
	}
	included, files := n.missingInclude(path, name, r)
	reached := n.reach(append(start, files...)...)
	sls := SLS{Uses: slices.DeleteFunc(slices.Clone(reached), func(used string) bool { return used == path })}
	switch {
	case len(reached) == 0:
	case r.err == nil:
		var chunks []*compile.Chunk
		chunks, sls.Fault = n.checkStates(path, name, r)
		if problem := cmp.Or(included, n.missingSource(chunks)); problem != "" {
			sls.Problem = n.masker(r.trace).message(problem)
		}
	default:
		if sls.Fault = n.faultIn(r); sls.Fault == nil {
			sls.Problem = n.masker(r.trace).message(describe(r))
		}
	}
	return sls
}

// describe gives a failed render's place and cause, without the rendered line, which may hold a secret.
func describe(r rendered) string {
	text := r.err.Error()
	if located, ok := errors.AsType[*render.Error](r.err); ok {
		text = brief(located)
	}
	if r.trace.needsNode {
		return "only the node itself can render it: " + text
	}
	return text
}

func brief(e *render.Error) string {
	if e.File == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("%v: %v", e.Position, e.Err)
}

func (n *node) faultIn(r rendered) *Fault {
	located, ok := errors.AsType[*render.Error](r.err)
	if !ok {
		return nil
	}
	fault := &Fault{Files: []string{located.File}, Syntax: true, Reason: brief(located)}
	cause := located.Err.Error()
	switch unparsed := n.parse(located.File, "any"); {
	case unparsed != nil && unparsed.Err.Error() == cause:
		return fault
	case r.trace.personal():
		return nil
	case strings.HasPrefix(cause, "YAML: "), strings.HasPrefix(cause, "JSON: "):
		return fault
	case r.trace.missing != "" && strings.Contains(cause, r.trace.missing):
		fault.Files, fault.Syntax = []string{r.trace.missing}, false
		return fault
	}
	return nil
}

// parse returns the syntax error of a template, if it has one. Without an sls, it has the Jinja settings of a managed file.
func (n *node) parse(path, sls string) *render.Error {
	err := n.plain(n.After).NewCall(n.ctx).Renderer().Check(n.ctx, render.Input{Saltenv: n.Env, SLS: sls, Path: path})
	located, _ := errors.AsType[*render.Error](err)
	return located
}

// checkStates looks at the shape of what an SLS rendered to, and at the templates that its states serve.
func (n *node) checkStates(path, name string, r rendered) ([]*compile.Chunk, *Fault) {
	if path == n.TopFile() {
		return nil, nil
	}
	data := r.result.Data
	if body, ok := data.(*value.Map); ok {
		body = body.Clone()
		body.Delete("include")
		data = body
	}
	high, err := compile.New(n.plain(n.After).NewCall(n.ctx)).LoadData(name, data)
	problems := slices.Concat(compile.ProblemsIn(err), compile.ProblemsIn(high.Verify()))
	if len(problems) > 0 && !r.trace.personal() && !n.isData(path, name) {
		return nil, &Fault{Files: []string{path}, Reason: path + ": " + problems[0].Message}
	}
	chunks := high.Chunks()
	for _, chunk := range chunks {
		source, served := strings.CutPrefix(chunk.Low.Text("source"), "salt://")
		if !served || chunk.Low.Get("template") != "jinja" || !n.differs(place{n.Env, clean(source)}) {
			continue
		}
		if located := n.parse(clean(source), ""); located != nil {
			return nil, &Fault{Files: []string{located.File}, Reason: brief(located)}
		}
	}
	return chunks, nil
}

// isData reports whether a file that ends in .sls is imported by another, or included by the top file.
func (n *node) isData(path, name string) bool {
	top, _ := n.After.ReadFile(n.ctx, n.Env, n.TopFile()) // there need be none
	if strings.Contains(string(top), "include:") && strings.Contains(string(top), strings.Split(name, ".")[0]) {
		return true
	}
	return slices.ContainsFunc(n.After.List(n.Env, "").Files, func(other string) bool {
		return slices.Contains(n.mentions(place{n.Env, other}), place{n.Env, path})
	})
}

// TopFile is the path of the top file.
func (c *Change) TopFile() string {
	return clean(strings.TrimPrefix(c.Opts.Text("state_top"), "salt://"))
}
