package orchestration

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/orchestrate"
	"github.com/brinemesh/brine/policy/reaction"
)

func callOf(fun string, args []any) (client.Call, error) {
	packed, err := value.Pack(value.NewList(args...))
	return client.Call{Function: fun, PackedArgs: packed}, err
}

func requestOf(job orchestrate.Job) (request client.JobRequest, err error) {
	request = client.JobRequest{Selector: client.Selector{Target: job.Target, TargetType: job.TargetType}, Subset: job.Subset}
	if request.Call, err = callOf(job.Fun, job.Args); err != nil || job.Options.Len() == 0 {
		return request, err
	}
	options, err := pyjson.Dump(job.Options, pyjson.Options{})
	request.Options = []byte(options)
	return request, err
}

func returnOf(jid string, t client.Target) orchestrate.Return {
	r := orchestrate.Return{ID: t.ID, JID: jid, Missing: !t.State.Returned(), Retcode: t.Retcode}
	var err error
	if r.Value, err = value.Packed(t.PackedReturn).Unpack(); err != nil {
		r.Value, r.Retcode = "The minion's return cannot be read: "+err.Error(), 1
	}
	return r
}

func (j *journal) Run(ctx context.Context, step string, job orchestrate.Job) (returns []orchestrate.Return, err error) {
	request, err := requestOf(job)
	if err != nil {
		return nil, err
	}
	if j.resumed { // or the step would pass over nodes that have yet to reconnect
		picked, _ := j.config.Gate.Preview(ctx, request.Selector) // the job reports a faulty target
		j.config.Rollouts.Gather(ctx, picked.Matched)
	}
	if job.Timeout = cmp.Or(job.Timeout, j.patience); job.Batch != "" {
		returns, err = j.runBatch(ctx, step, job, request)
	} else {
		returns, err = j.runJob(ctx, step, job.Timeout, request)
	}
	if client.HasCode(err, client.CodeNoMatch) {
		return nil, nil
	} else if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	slices.SortFunc(returns, func(a, b orchestrate.Return) int { return cmp.Compare(a.ID, b.ID) })
	return returns, nil
}

func (j *journal) runJob(ctx context.Context, step string, patience time.Duration, request client.JobRequest) (returns []orchestrate.Return, _ error) {
	_, d, err := j.once(ctx, step, func(in beginning) error {
		_, err := j.config.Gate.SubmitFor(ctx, request, j.beginJob(in))
		return err
	})
	if err != nil {
		return nil, err
	}
	err = j.config.Rollouts.Await(ctx, d.JIDs[0], patience, func(t client.Target) { returns = append(returns, returnOf(d.JIDs[0], t)) })
	return returns, err
}

func (j *journal) runBatch(ctx context.Context, step string, job orchestrate.Job, request client.JobRequest) (returns []orchestrate.Return, _ error) {
	plan := client.RolloutPlan{Size: job.Batch, Sliding: true, WaitSeconds: job.BatchWait, TimeoutSeconds: job.Timeout.Seconds()}
	if job.Failhard {
		plan.MaxFailures = "0"
	}
	key, _, err := j.once(ctx, step, func(in beginning) error { return j.note(ctx, in) })
	var started client.Rollout
	if err == nil {
		err = persist(ctx, func() (err error) {
			started, err = j.config.Rollouts.StartOnce(ctx, j.jid+key, client.RolloutRequest{JobRequest: request, Plan: plan})
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	err = j.config.Rollouts.Watch(ctx, started.ID, func(line client.RolloutProgress) error {
		for _, n := range line.Nodes {
			if n.Result != nil {
				returns = append(returns, returnOf(n.JID, *n.Result))
			} else if n.State == client.NotRun {
				returns = append(returns, orchestrate.Return{ID: n.ID, Missing: true})
			}
		}
		return nil
	})
	if err != nil && j.record().KilledBy != "" {
		_, cannot := j.config.Rollouts.Steer(context.WithoutCancel(ctx), started.ID, "abort")
		err = errors.Join(err, cannot)
	}
	return returns, err
}

func (j *journal) note(ctx context.Context, in beginning) error {
	_, err := j.begin.Submit(ctx, in)
	return err
}

func runnerRequest(call orchestrate.Call) (request client.RunnerRequest, err error) {
	if call.Wheel {
		request.Client = reaction.Wheel
	}
	request.Call, err = callOf(call.Fun, call.Args)
	return request, err
}

func (j *journal) Call(ctx context.Context, step string, calls ...orchestrate.Call) (returns []orchestrate.Return, _ error) {
	_, d, err := j.once(ctx, step, func(in beginning) error {
		for _, call := range calls {
			request, err := runnerRequest(call)
			if err != nil {
				return err
			}
			ready, err := j.config.Calls.Prepare(ctx, request)
			if err != nil {
				return err
			}
			in.Calls = append(in.Calls, ready)
		}
		return j.note(ctx, in)
	})
	for _, jid := range d.JIDs {
		if err := j.config.Jobs.Watch(ctx, jid, 0, func(client.JobProgress) error { return nil }); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		result, err := j.config.Calls.Result(ctx, jid)
		r := returnOf(jid, client.Target{State: client.Succeeded, Retcode: result.Retcode, PackedReturn: result.PackedReturn})
		if err != nil {
			r.Value, r.Retcode = err.Error(), 1
		}
		returns = append(returns, r)
	}
	return returns, err
}

func (j *journal) Events(ctx context.Context, step, pattern string, timeout time.Duration) iter.Seq2[*value.Map, error] {
	return func(yield func(*value.Map, error) bool) {
		_, d, err := j.once(ctx, step, func(in beginning) error {
			in.Wait = true
			return j.note(ctx, in)
		})
		deadline := time.After(d.Time.Add(timeout).Std().Sub(j.config.Jobs.Now().Std()))
		for after := d.Cursor; err == nil; {
			grown, before := j.config.Events.Grown(), after
			var page []client.Event
			page, after, err = j.config.Events.Read(ctx, after, func(tag string) bool { return glob.Match(pattern, tag) })
			for _, event := range page {
				if data, _ := value.Packed(event.PackedData).Map(); !yield(data, nil) {
					return
				}
			}
			if after != before || err != nil {
				continue
			}
			select {
			case <-grown:
			case <-deadline:
				return
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		yield(nil, err)
	}
}
