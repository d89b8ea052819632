package runners

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

type executeArgs struct {
	Target     any        `arg:"tgt,required" help:"The nodes to run on."`
	Function   string     `arg:"fun,required" help:"The function to run."`
	Args       any        `arg:"arg" help:"A list of its arguments."`
	Timeout    float64    `arg:"timeout" help:"Seconds to wait for a silent node."`
	TargetType string     `arg:"tgt_type" default:"glob" help:"How the target is read."`
	Kwargs     *value.Map `arg:"kwarg,keyword" help:"A dict of its keyword arguments."`
	Full       bool       `arg:"full_return,keyword" help:"Give each result as ret, beside its retcode and jid."`
}

func (r *Runners) executeFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("salt.execute", "Run a function on nodes and return their results; False for a node that gave none.", r.execute),
	}
}

func (r *Runners) execute(c *funcs.Call, a executeArgs) (any, error) {
	args, isList := value.Items(a.Args)
	if !isList && a.Args != nil {
		return nil, apierr.Invalid("arg must be a list, as in arg='[%s]'", value.Str(a.Args))
	}
	form := bareReturn
	if a.Full {
		form = fullReturn
	}
	return r.resultsAs(c.Ctx, form, selector(a.Target, a.TargetType), a.Function, saltargs.Join(args, a.Kwargs), seconds(c, a.Timeout, "timeout"))
}

func bareReturn(_ string, t client.Target) any { return returned(t) }

func fullReturn(jid string, t client.Target) any {
	full := value.MapOf("ret", returned(t), "retcode", t.Retcode, "jid", jid)
	if t.Out != "" {
		full.Set("out", t.Out)
	}
	return full
}

// results runs a job and returns each target's result, by id, or False for one without.
func (r *Runners) results(ctx context.Context, on client.Selector, function string, args []any, patience time.Duration) (*value.Map, error) {
	return r.resultsAs(ctx, bareReturn, on, function, args, patience)
}

func (r *Runners) resultsAs(ctx context.Context, form func(jid string, t client.Target) any, on client.Selector, function string, args []any, patience time.Duration) (*value.Map, error) {
	packed, err := value.Pack(value.NewList(args...))
	if err != nil {
		return nil, err
	}
	job, err := r.master.SubmitJob(ctx, client.JobRequest{Selector: on, Call: client.Call{Function: function, PackedArgs: packed}})
	if err != nil {
		return nil, err
	}
	if job.State == client.AwaitingApproval {
		return nil, apierr.Conflict("job %s is red and awaits approval, so nothing has run: another user can run `brine job approve %[1]s`", job.JID)
	}
	results := map[string]any{}
	for t, err := range r.master.WatchJob(ctx, job.JID, patience) {
		if err != nil {
			return nil, err
		}
		if results[t.ID] = false; t.State.Returned() {
			results[t.ID] = form(job.JID, t)
		}
	}
	byID := value.NewMap(len(results))
	for _, id := range slices.Sorted(maps.Keys(results)) {
		byID.Set(id, results[id])
	}
	return byID, nil
}

// askAll is [Runners.results] for the whole fleet, which may be empty.
func (r *Runners) askAll(c *funcs.Call, function string) (*value.Map, error) {
	results, err := r.results(c.Ctx, client.Selector{Target: "*"}, function, nil, seconds(c, 0, "timeout"))
	if client.HasCode(err, client.CodeNoMatch) {
		return nil, nil
	}
	return results, err
}

// returned never fails, so that one node's odd result cannot hide the others'.
func returned(t client.Target) any {
	data, err := value.Packed(t.PackedReturn).Unpack()
	if err != nil {
		return "The minion's return cannot be read: " + err.Error()
	}
	return data
}

// selector reads Salt's tgt, which for a list may be data or text.
func selector(target any, kind string) client.Selector {
	switch words, isList := value.Items(target); {
	case kind == "list":
		target = strings.Join(funcs.Words(target), ",")
	case isList && kind == "compound":
		target = strings.Join(value.StrEach(words), " ")
	}
	return client.Selector{Target: value.Str(target), TargetType: kind}
}

// seconds is the given time if it is above zero, and else the config's option.
func seconds(c *funcs.Call, given float64, option string) time.Duration {
	const fallback, longest = 5, 365 * 24 * 60 * 60
	configured, _ := value.Float(c.Opts.Get(option))
	for _, n := range []float64{given, configured} {
		if n > 0 {
			return duration.Seconds(min(n, longest))
		}
	}
	return fallback * time.Second
}
