// Package risk rates states and jobs by what they would do: red if it cannot be
// undone, and yellow if it is risky but reversible, or cannot be read ahead.
//
// Make one [Rater] for a revision and keep it. [Rater.State] rates an SLS, and
// [Rater.Job] a job. Nothing is ever executed, and all work is bounded.
// A rating guards against mistakes, not against a hostile author.
package risk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// Level is how much can go wrong. Levels compare with <, and are text in JSON.
type Level = harm.Level

// The levels, in rising order.
const (
	None   = harm.None
	Yellow = harm.Yellow
	Red    = harm.Red
)

// MaxFindings is the most that a rating lists. It keeps the worst.
const MaxFindings = 100

// Finding is one reason for a rating. One in a job's own arguments has no file.
type Finding struct {
	Level  Level  `json:"level" cbor:"1,keyasint"`
	Env    string `json:"saltenv,omitempty" cbor:"2,keyasint,omitempty"`
	File   string `json:"file" cbor:"3,keyasint,omitempty"`
	Line   int    `json:"line" cbor:"4,keyasint,omitempty"`
	Reason string `json:"reason" cbor:"5,keyasint"`
	// InPreview is set if test=True does not prevent it, as with a call that a
	// template makes, or an onlyif.
	InPreview bool `json:"in_preview,omitempty" cbor:"6,keyasint,omitempty"`
}

func (f Finding) String() string {
	if f.File == "" {
		return f.Reason
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Reason)
}

// Rating is the level of the worst finding, and the findings, the worst first.
type Rating struct {
	Level    Level     `json:"risk" cbor:"1,keyasint,omitempty"`
	Findings []Finding `json:"findings" cbor:"2,keyasint,omitempty"`
}

func ratingOf(findings []Finding) Rating {
	findings = append([]Finding{}, findings...)
	late := func(f Finding) int {
		if f.InPreview {
			return 0
		}
		return 1
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(a.Env, b.Env), cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Reason, b.Reason), late(a)-late(b))
	})
	if findings = slices.Compact(findings); len(findings) == 0 {
		return Rating{Findings: findings}
	}
	return Rating{findings[0].Level, findings[:min(len(findings), MaxFindings)]}
}

// State is what is known of one SLS, with all that it includes.
type State struct {
	Rating
	// File is the SLS's own path.
	File string
	// Files are the paths in its environment that it reaches, sorted: its own,
	// and those that it includes, imports or serves.
	Files []string
	// Unparsable, if set, says why the SLS renders on no node. It is then at least yellow.
	Unparsable string
}

// Job is a job as the gate has it.
type Job struct {
	// Function has commas if the job is compound.
	Function string
	// Args is Salt's list, in which a map marked __kwarg__ holds the keywords.
	// A compound job has one such list for each function.
	Args []any
	// Top, if not nil, is what the top files give the targets: SLS names or globs
	// by environment. Without it, a highstate is rated by all that top files name.
	Top map[string][]string
}
