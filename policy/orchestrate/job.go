package orchestrate

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/waves"
)

// jobArgs are the arguments that salt.state and salt.function share.
type jobArgs struct {
	Name        string     `arg:"name,required" help:"A label or, for salt.function, the function."`
	Target      any        `arg:"tgt,required" help:"The nodes."`
	TargetType  string     `arg:"tgt_type" default:"glob" help:"How the target is read."`
	SSH         bool       `arg:"ssh" help:"Not supported."`
	Ret         string     `arg:"ret" help:"Returners for the nodes' results."`
	RetConfig   string     `arg:"ret_config" help:"The returners' alternative configuration."`
	RetKwargs   *value.Map `arg:"ret_kwargs" help:"Options for the returners."`
	FailMinions any        `arg:"fail_minions" help:"Nodes that may fail."`
	Timeout     float64    `arg:"timeout" help:"Seconds to wait for a silent node."`
	Batch       string     `arg:"batch" help:"Run on this many nodes at a time, or on this share."`
	BatchWait   float64    `arg:"batch_wait" help:"Seconds between one node's end and the next one's start."`
	Subset      int        `arg:"subset" help:"Run on this many of the nodes, picked at random."`
	Failhard    bool       `arg:"failhard" help:"Start no more nodes of a batch once one has failed."`
}

// Check implements [state.Checker].
func (a jobArgs) Check() error {
	if a.SSH {
		return errors.New("ssh is not supported: Brine has no salt-ssh")
	}
	_, err := waves.ParseSize(a.Batch)
	return err
}

func (a jobArgs) job(c *state.Call, fun string, args []any, kwargs *value.Map) Job {
	job := Job{
		Target: value.Str(a.Target), TargetType: a.TargetType, Fun: fun, Args: saltargs.Join(args, kwargs), Options: &value.Map{},
		Timeout: seconds(a.Timeout), Batch: a.Batch, BatchWait: a.BatchWait, Failhard: a.Failhard || value.Truthy(c.Opts.Get("failhard")),
	}
	if words, isList := value.Items(a.Target); a.TargetType == "list" {
		job.Target = strings.Join(funcs.Words(a.Target), ",")
	} else if isList && a.TargetType == "compound" {
		job.Target = strings.Join(value.StrEach(words), " ")
	}
	if a.Batch == "" { // as in Salt
		job.Subset = a.Subset
	}
	for key, v := range value.MapOf("ret", a.Ret, "ret_config", a.RetConfig, "ret_kwargs", a.RetKwargs.Clone()).All() {
		if value.Truthy(v) {
			job.Options.Set(key, v)
		}
	}
	return job
}

func (a jobArgs) mayFail(id string) bool {
	return slices.ContainsFunc(funcs.Words(a.FailMinions), func(word string) bool { return strings.TrimSpace(word) == id })
}

// run gives the returns that count, and a report that names the job and the
// silent nodes that are not expected. A batch expects them all.
func (s steps) run(c *state.Call, job Job, expect bool) (returns []Return, report state.Report, err error) {
	all, err := s.master.Run(c.Ctx, c.Turn, job)
	var silent []string
	for _, r := range all {
		if job.Batch == "" {
			report.JID = r.JID
		}
		if r.Missing && !expect && job.Batch == "" {
			silent = append(silent, r.ID)
		} else {
			returns = append(returns, r)
		}
	}
	if silent != nil {
		report.Warnings = []string{"No result came from " + strings.Join(silent, ", ") + "; with expect_minions: True, that fails the step."}
	}
	return returns, report, err
}

// result is what stands for a node in a step's changes.
func (r Return) result() any {
	if r.Missing {
		return false
	}
	return r.Value
}
