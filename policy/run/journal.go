package run

import (
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/state"
)

// Journal remembers one run, so that a run which was cut off can be started
// again and carry on where it was. It must be safe for concurrent use. If it
// cannot write, it should end the run's context.
type Journal interface {
	// Plan gives the run's plan, and calls fresh only if it has none yet.
	Plan(fresh func() (*compile.Plan, error)) (*compile.Plan, error)
	// Ended gives what became of a state that has had its turn.
	Ended(key string) (Entry, bool)
	// Begun reports whether a state has done something already, and so is past its guards.
	Begun(key string) bool
	End(key string, entry Entry)
}

// Entry is what became of a state, as plain data.
type Entry struct {
	Verdict  uint8         `cbor:"1,keyasint,omitempty"`
	Report   value.Packed  `cbor:"2,keyasint"` // its name, comment and changes
	Warnings []string      `cbor:"3,keyasint,omitempty"`
	Cosmetic bool          `cbor:"4,keyasint,omitempty"`
	Skipped  bool          `cbor:"5,keyasint,omitempty"`
	Guarded  bool          `cbor:"6,keyasint,omitempty"`
	Started  time.Time     `cbor:"7,keyasint"`
	Took     time.Duration `cbor:"8,keyasint"`
}

// key names a turn in the journal. That of a real one is its chunk's tag.
func (t *turn) key() string {
	if t.Preview {
		return t.Tag() + "_|-prereq"
	}
	return t.Tag()
}

// recall fills in the result of a turn that the journal has.
func (r *run) recall(t *turn) bool {
	if r.Journal == nil {
		return false
	}
	e, ended := r.Journal.Ended(t.key())
	if !ended {
		return false
	}
	report, _ := e.Report.Map() // remember packed it
	t.result = result{verdict: verdict(e.Verdict), skipped: e.Skipped, guarded: e.Guarded, started: e.Started, took: e.Took, Report: state.Report{
		Name: report.Get("name"), Comment: report.Text("comment"), Changes: report.Map("changes"), JID: report.Text("jid"), Warnings: e.Warnings, Cosmetic: e.Cosmetic,
	}}
	return true
}

func (r *run) remember(t *turn) {
	if r.Journal == nil || r.call.Ctx.Err() != nil {
		return // a state that was interrupted has not ended
	}
	report, err := value.Pack(value.MapOf("name", t.Report.Name, "comment", t.Comment, "changes", t.Changes.Clone(), "jid", t.JID))
	if err != nil {
		report, _ = value.Pack(value.MapOf("comment", t.Comment+" Its changes cannot be kept: "+err.Error())) // text always packs
	}
	r.Journal.End(t.key(), Entry{uint8(t.verdict), report, t.Warnings, t.Cosmetic, t.skipped, t.guarded, t.started, t.took})
}

// checkedPlan compiles a job, unless the journal has its plan.
func (r *Runner) checkedPlan(j job, compiler *compile.Compiler, has func(function string) bool) (*compile.Plan, error) {
	fresh := func() (*compile.Plan, error) {
		plan, err := j.plan(compiler)
		if err != nil {
			return nil, err
		}
		return plan, r.Check(has, plan.Steps)
	}
	if r.Journal == nil {
		return fresh()
	}
	return r.Journal.Plan(fresh)
}
