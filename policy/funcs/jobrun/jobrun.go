// Package jobrun runs a job as a minion does, for every kind of node whose
// functions are Brine's own. Start at [Execute].
package jobrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

// Execute runs a job's function, or its several functions in turn.
func Execute(ctx context.Context, node *funcs.Node, job *endpoint.Job) endpoint.Result {
	ctx = context.WithValue(ctx, jidKey{}, job.JID)
	published, err := describe(node.ID, job)
	if err != nil {
		return NotRun(job, err)
	}
	args, _ := value.Items(published.Get("arg"))
	names := strings.Split(job.Fun, ",")
	switch {
	case !direct(published.Get("module_executors")):
		err = errors.New("this node has no module executors; send it without them")
	case len(names) > 1 && len(args) != len(names):
		err = fmt.Errorf("it names %d functions, and has arguments for %d", len(names), len(args))
	case node.Returners != nil:
		err = node.Returners.Check(node.NewCall(ctx), published)
	case value.Truthy(published.Get("ret")):
		err = errors.New("this node has no returners; send it without them")
	}
	if err != nil {
		return NotRun(job, err)
	}
	var result funcs.Result
	if len(names) == 1 {
		result = call(ctx, node, job.Fun, args, published)
	} else {
		result = callEach(ctx, node, names, args, published)
	}
	if node.Returners != nil {
		record := value.MapOf("success", result.Retcode == 0, "return", result.Value, "retcode", result.Retcode,
			"jid", job.JID, "fun", published.Get("fun"), "fun_args", published.Get("arg"), "id", node.ID)
		for _, key := range []string{"user", "metadata", "schedule"} {
			if value.Truthy(published.Get(key)) {
				record.Set(key, published.Get(key))
			}
		}
		node.Returners.Deliver(node.NewCall(ctx), published, record)
	}
	return ResultOf(job, result)
}

func callEach(ctx context.Context, node *funcs.Node, names []string, args []any, published *value.Map) funcs.Result {
	byName, inOrder, retcode := &value.Map{}, &value.List{}, 0
	for i, name := range names {
		own, _ := value.Items(args[i])
		result := call(ctx, node, name, own, published)
		byName.Set(name, result.Value)
		inOrder.Items = append(inOrder.Items, result.Value)
		if retcode == 0 || result.Retcode > retcode {
			retcode = result.Retcode
		}
	}
	if value.Truthy(node.Opts.Get("multifunc_ordered")) {
		return funcs.Result{Value: inOrder, Retcode: retcode}
	}
	return funcs.Result{Value: byName, Retcode: retcode}
}

// direct reports whether a list of executors leaves functions to run as they are.
func direct(executors any) bool {
	return !value.Truthy(executors) || slices.Equal(value.Strings(executors), []string{"direct_call"})
}

// describe gives a job the fields that Salt publishes.
func describe(id string, job *endpoint.Job) (*value.Map, error) {
	args, err := job.Args.Unpack()
	if err != nil {
		return nil, err
	}
	options, err := job.Options.Map()
	if err != nil {
		return nil, err
	}
	items, _ := value.Items(args)
	var function any = job.Fun
	if strings.Contains(job.Fun, ",") {
		function = strings.Split(job.Fun, ",")
	}
	described := value.MapOf("fun", function, "arg", value.NewList(items...), "tgt", []string{id}, "jid", job.JID,
		"ret", "", "tgt_type", "list", "user", job.User, "pid", os.Getpid())
	described.Update(options)
	return described, nil
}

// call runs one function. Its error becomes its value, as in Salt.
func call(ctx context.Context, node *funcs.Node, name string, arguments []any, published *value.Map) funcs.Result {
	args, kwargs := saltargs.Split(arguments)
	result, err := Run(ctx, node, funcs.Job{Function: name, Args: args, Kwargs: kwargs, Published: published})
	if err == nil {
		return result
	}
	text := "ERROR: " + err.Error()
	if unknown, ok := errors.AsType[*funcs.UnknownError](err); ok && unknown.Name == name {
		text = err.Error()
		if meant := suggest.Closest(name, node.Table.Names()); meant != "" {
			text += " Did you mean '" + meant + "'?"
		}
	} else if wrong, ok := errors.AsType[*funcs.ArgumentError](err); ok {
		text = err.Error() + "; " + wrong.Hint()
	} else if ctx.Err() != nil {
		text = fmt.Sprintf("ERROR: %s did not finish: %v", name, context.Cause(ctx))
	}
	return funcs.Result{Value: text, Retcode: max(result.Retcode, 1), Out: "nested"}
}

// Run is [funcs.Node.Run] for a node in service, which a function's panic must not end.
func Run(ctx context.Context, node *funcs.Node, job funcs.Job) (result funcs.Result, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			node.Logger().Error("a function panicked", "function", job.Function, "panic", failure, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in Brine stopped %s: %v", job.Function, failure)
		}
	}()
	if blackedOut(node.Pillar, job.Function) || blackedOut(node.Grains, job.Function) {
		return result, errors.New("this node is in blackout; set minion_blackout to False in its pillar and grains, then run saltutil.refresh_pillar")
	}
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	return node.Run(ctx, job)
}

func blackedOut(data *value.Map, function string) bool {
	return value.Truthy(data.Get("minion_blackout")) && function != "saltutil.refresh_pillar" &&
		!slices.Contains(value.Strings(data.Get("minion_blackout_whitelist")), function)
}

// ResultOf packs what a function returned.
func ResultOf(job *endpoint.Job, result funcs.Result) endpoint.Result {
	packed, err := value.Pack(result.Value)
	if err == nil && len(packed) > agentwire.MaxResult {
		err = fmt.Errorf("it has %d bytes, and the limit is %d", len(packed), agentwire.MaxResult)
	}
	if err != nil {
		return Dropped(job, err)
	}
	return endpoint.Result{JID: job.JID, Return: packed, Retcode: result.Retcode, Success: result.Retcode == 0, Out: result.Out}
}

// Dropped is the result of a job whose own cannot be sent.
func Dropped(job *endpoint.Job, reason error) endpoint.Result {
	return failure(job, "The job ran, but its result was dropped: "+reason.Error())
}

// NotRun is the result of a job that was turned away.
func NotRun(job *endpoint.Job, reason error) endpoint.Result {
	return failure(job, "The job was not run: "+reason.Error())
}

func failure(job *endpoint.Job, text string) endpoint.Result {
	packed, _ := value.Pack(text) // text always packs
	return endpoint.Result{JID: job.JID, Return: packed, Retcode: 1, Out: "nested"}
}

// Offer gives a node's result to its relay, again each second until that takes or refuses it, or ctx ends.
func Offer(ctx context.Context, site endpoint.Site, id string, result endpoint.Result) {
	for {
		if err := site.Return(ctx, id, result); err == nil || errors.Is(err, endpoint.ErrRefused) || !wake.Sleep(ctx, time.Second) {
			return
		}
	}
}
