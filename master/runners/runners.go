// Package runners holds the functions that salt-run calls on a master. Start
// at [New]. Runners act only through a [Master], so their jobs pass the same
// gate as any other, in the name of the caller that the context carries.
package runners

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

// Master is what runners need of a master. Methods that [client.Client] also
// has mean the same, with values in the Packed fields and refusals as [*client.Error].
type Master interface {
	SubmitJob(ctx context.Context, request client.JobRequest) (client.Job, error)
	WatchJob(ctx context.Context, jid string, patience time.Duration) iter.Seq2[client.Target, error]
	Job(ctx context.Context, jid string) (client.Job, error)
	Jobs(ctx context.Context, query client.JobQuery) ([]client.Job, error)
	Preview(ctx context.Context, selector client.Selector) (client.Preview, error)
	Nodes(ctx context.Context) ([]client.Node, error)
	Keys(ctx context.Context) (client.Keys, error)
	ChangeKeys(ctx context.Context, change client.KeysRequest) ([]client.Key, error)
	Status(ctx context.Context) (client.Status, error)

	// Files rescans the file server's sources and returns what it now serves, or what some of its backends do.
	Files(ctx context.Context, backends ...string) (*tree.Tree, error)
	// Fire adds an event to the log.
	Fire(ctx context.Context, tag string, data value.Packed) error
}

// Runners is a table of runners. It is safe for concurrent use.
type Runners struct {
	master Master
	node   *funcs.Node
	plugin Plugin
}

// New returns the built-in runners, and any more. opts is the master's config.
func New(master Master, opts *value.Map, more ...[]*funcs.Func) *Runners {
	r := &Runners{master: master, node: &funcs.Node{ID: opts.Text("id"), Opts: opts}}
	r.node.Table = funcs.NewTable(r.jobFuncs(), r.manageFuncs(), r.fileFuncs(), r.syncFuncs(), r.executeFuncs(), r.surveyFuncs(), r.smallFuncs()).With(more...)
	return r
}

// Of returns the same for another table of functions that run on a master.
func Of(node *funcs.Node) *Runners { return &Runners{node: node} }

// Check refuses a name that no runner has, with a [*client.Error].
func (r *Runners) Check(name string) error {
	if _, ok := r.node.Table.Lookup(name); !ok && !r.isPlugin(name) {
		return r.unknown(name)
	}
	return nil
}

// Run calls the runner that a request names with its PackedArgs, and fills the
// result's PackedReturn. The runner finds jid in its call's Published. An unknown
// runner or a wrong argument is a [*client.Error].
func (r *Runners) Run(ctx context.Context, jid string, request client.RunnerRequest) (client.RunnerResult, error) {
	if err := r.Check(request.Function); err != nil {
		return client.RunnerResult{}, err
	}
	list, err := unpackList(request.PackedArgs)
	if err != nil {
		return client.RunnerResult{}, apierr.Invalid("the arguments of %s cannot be read: %v", request.Function, err)
	}
	node, job := r.nodeFor(request.Function), funcs.Job{Function: request.Function, Published: value.MapOf("jid", jid)}
	if request.TimeoutSeconds > 0 {
		node.Opts.Set("timeout", int64(request.TimeoutSeconds))
	}
	job.Args, job.Kwargs = saltargs.Split(list)
	ran, err := node.Run(ctx, job)
	if wrong, ok := errors.AsType[*funcs.ArgumentError](err); ok {
		err = apierr.Invalid("%v; %s", wrong, wrong.Hint())
	}
	if err != nil {
		return client.RunnerResult{}, err
	}
	result := client.RunnerResult{JID: jid, Out: ran.Out, Retcode: ran.Retcode}
	if p, ok := ran.Value.(printed); ok {
		result.Printed, ran.Value = p.text, p.result
	}
	if m, _ := ran.Value.(*value.Map); m.Has("data") && m.Text("outputter") != "" {
		if result.Out = m.Text("outputter"); m.Len() == 2 {
			ran.Value = m.Get("data")
		}
	}
	result.PackedReturn, err = value.Pack(ran.Value)
	return result, err
}

// Call calls a runner for other code, such as a template's saltutil.runner.
func (r *Runners) Call(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error) {
	if err := r.Check(name); err != nil {
		return nil, err
	}
	return r.nodeFor(name).NewCall(ctx).Invoke(name, args, kwargs)
}

// printed is the result of a runner that, in Salt, prints something first.
type printed struct {
	text   string
	result any
}

// shownAs is Salt's way for a runner to choose the outputter of its result.
func shownAs(outputter string, data any) any {
	if outputter == "" {
		return data
	}
	return value.MapOf("outputter", outputter, "data", data)
}

func (r *Runners) unknown(name string) error {
	hint := suggest.Hint(name, r.node.Table.Names())
	if advice := insteadOf(name); advice != "" {
		hint = "; " + advice
	} else if hint == "" && r.master != nil {
		hint = "; `salt-run -d` lists the runners"
	}
	return apierr.NotFound("'%s' is not available%s", name, hint)
}

// insteadOf says what to use for a runner of Salt's that Brine leaves out.
func insteadOf(name string) string {
	switch name {
	case "reactor.add", "reactor.delete":
		return "every leader must have the same rules, so use `brine apply` with an event-rule"
	case "manage.safe_accept", "manage.bootstrap", "manage.bootstrap_psexec":
		return "the masters log in to no machine, so use `brine enrollment`, or compare `salt-key -f ID` with the node's `salt-call --local key.finger`"
	case "state.pause", "state.resume":
		return "hold an orchestration with a salt.wait_for_event step, or a batch with `brine rollout pause`"
	case "cache.clear_git_lock":
		return "Git remotes have no locks to clear"
	}
	return ""
}

// unpackList reads an argument list, which may be absent.
func unpackList(packed value.Packed) ([]any, error) {
	data, err := packed.Unpack()
	list, isList := value.Items(data)
	if err == nil && !isList && data != nil {
		err = fmt.Errorf("they are a %s, not a list", value.TypeName(data))
	}
	return list, err
}
