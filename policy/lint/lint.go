// Package lint checks a whole tree without a fleet: it compiles every SLS, and
// warns of what compiles but may not mean what its author meant.
//
// Make a [Report], then call [Report.CheckPillar] and [Report.CheckStates].
// Templates run for one node, so a branch that it does not take is only parsed.
package lint

import (
	"cmp"
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/render"
)

// Severity tells whether a finding breaks the tree.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Kinds of finding, besides those of [render.Warning].
const (
	KindRender        = "render"        // a file does not render
	KindCompile       = "compile"       // its states are faulty
	KindUnchecked     = "unchecked"     // it cannot be rendered offline
	KindMissingFile   = "missing-file"  // a salt:// source is not in the tree
	KindNoEffect      = "no-effect"     // Salt passes over a requisite
	KindTarget        = "target"        // a target of a top file cannot be what was meant
	KindMisspelt      = "misspelt"      // an argument is nearly a requisite
	KindAgent         = "agent"         // the agent cannot run it
	KindExtension     = "extension"     // the agent may not be able to run it
	KindGrainSelects  = "grain-selects" // a node can choose its own pillar
	KindInterpolation = "interpolation" // data goes into YAML unquoted
)

// WarningKinds lists the kinds that a warning can have.
func WarningKinds() []string {
	return []string{
		KindUnchecked, KindMissingFile, KindNoEffect, KindTarget, KindMisspelt,
		KindExtension, KindGrainSelects, KindInterpolation, "renderer", "jinja-option",
		string(yaml.TrapBase60), string(yaml.TrapLeadingZero), string(yaml.TrapFloat), string(yaml.TrapBool),
	}
}

// Finding is one error or warning.
type Finding struct {
	Severity Severity `json:"severity"`
	Kind     string   `json:"kind"`
	// Tree is "states" or "pillar".
	Tree    string `json:"tree"`
	Env     string `json:"saltenv"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`

	// Detail also has the line, what it rendered as, and the imports that led there.
	Detail *render.Error `json:"-"`
}

// Status is the outcome for one SLS.
type Status string

// The statuses.
const (
	OK        Status = "ok"
	Failed    Status = "failed"
	Unchecked Status = "unchecked"
)

// SLS is what was learnt about one SLS.
type SLS struct {
	File   string `json:"file"`
	Status Status `json:"status"`
	// Count is the number of states, with those that it includes.
	Count int `json:"count"`
}

// Report gathers findings, each once. The zero Report is ready for use.
type Report struct {
	// Skip, if set, keeps files from being checked, though others may include them.
	Skip func(path string) bool
	// HostFunctions are those that only a real node has. A template that calls
	// one is unchecked, not faulty.
	HostFunctions []string
	// Agent, if set, makes an error of what it cannot run.
	Agent *Agent

	// States is by name, which has the environment in front unless that is base.
	States map[string]*SLS

	findings map[findingKey]Finding
}

// findingKey lets a place have one warning of a kind, and any number of errors.
type findingKey struct {
	scope
	at            render.Position
	kind, message string
}

// scope is the tree and the environment that are being checked.
type scope struct{ tree, env string }

func (r *Report) add(in scope, severity Severity, kind string, detail *render.Error) {
	key := findingKey{scope: in, at: detail.Position, kind: kind}
	if severity == Error {
		key.message = detail.Err.Error()
	} else if r.skips(detail.File) {
		return
	}
	if r.findings == nil {
		r.findings = map[findingKey]Finding{}
	}
	if _, known := r.findings[key]; !known {
		r.findings[key] = Finding{severity, kind, in.tree, in.env, detail.File, detail.Line, detail.Column, detail.Err.Error(), detail}
	}
}

func (r *Report) skips(path string) bool { return r.Skip != nil && r.Skip(path) }

// Findings lists the findings by file and line.
func (r *Report) Findings() []Finding {
	all := make([]Finding, 0, len(r.findings))
	for _, f := range r.findings {
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Tree, b.Tree), cmp.Compare(a.Env, b.Env), cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return all
}

// hasErrorAt reports whether a place has an error already.
func (r *Report) hasErrorAt(in scope, at render.Position) bool {
	for key, f := range r.findings {
		if key.scope == in && key.at == at && f.Severity == Error {
			return true
		}
	}
	return false
}

// located gives an error that has no place the whole of a file as one.
func located(err error, file string) *render.Error {
	if detail, ok := errors.AsType[*render.Error](err); ok {
		return detail
	}
	return &render.Error{Position: render.Position{File: file}, Err: err}
}
