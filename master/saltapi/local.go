package saltapi

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// jobRequest reads the fields of Salt's LocalClient. As there, any others count for nothing.
func (c command) jobRequest() (request client.JobRequest, err error) {
	kwargs, err := c.keywords()
	if err = cmp.Or(c.need("tgt", "fun"), err); err != nil {
		return request, err
	}
	if value.Truthy(c.Get("jid")) {
		return request, refusal(http.StatusBadRequest, "jid: the masters choose each job's id; leave it out")
	}
	request.TargetType = cmp.Or(c.Text("tgt_type"), c.Text("expr_form"))
	between := ","
	if request.TargetType == "compound" {
		between = " "
	}
	request.Target, request.Function, request.Delimiter = joined(c.Get("tgt"), between), joined(c.Get("fun"), ","), c.Text("delimiter")
	if request.PackedArgs, err = value.Pack(value.NewList(saltargs.Join(value.Listed(c.Get("arg")), kwargs)...)); err != nil {
		return request, refusal(http.StatusBadRequest, "arg: %v", err)
	}
	if c.Text("client") == "local_subset" {
		if request.Subset, err = strconv.Atoi(cmp.Or(value.Text(c.Get("sub")), value.Text(c.Get("subset")), "3")); err != nil || request.Subset < 1 {
			return request, refusal(http.StatusBadRequest, "subset must be a number above zero")
		}
	}
	options := &value.Map{}
	for _, key := range []string{"ret", "ret_config", "ret_kwargs", "metadata", "module_executors", "executor_opts"} {
		if value.Truthy(c.Get(key)) {
			options.Set(key, c.Get(key))
		}
	}
	text, err := asJSON(options)
	request.Options = []byte(text)
	return request, err
}

func joined(v any, between string) string {
	return strings.Join(value.Strings(value.NewList(value.Listed(v)...)), between)
}

// submit gives a job without an id if the target matches nothing, which to Salt is no error.
func (c command) submit(ctx context.Context) (client.Job, error) {
	request, err := c.jobRequest()
	if err != nil {
		return client.Job{}, err
	}
	job, err := c.api.SubmitJob(ctx, request)
	if client.HasCode(err, client.CodeNoMatch) {
		err = nil
	}
	return job, err
}

func (c command) localAsync(ctx context.Context) ([]any, error) {
	job, err := c.submit(ctx)
	if err != nil || job.JID == "" {
		return []any{&value.Map{}}, err
	}
	if job, err = c.api.Job(ctx, job.JID); err != nil {
		return nil, err
	}
	var minions, missing []string
	for _, id := range slices.Sorted(maps.Keys(job.Targets)) {
		if job.Targets[id].Site == "" {
			missing = append(missing, id)
		} else {
			minions = append(minions, id)
		}
	}
	started := value.MapOf("jid", job.JID, "minions", minions)
	if len(missing) > 0 {
		started.Set("missing", missing)
	}
	return []any{started}, nil
}

func (c command) local(ctx context.Context) ([]any, error) {
	job, err := c.submit(ctx)
	results := &value.Map{}
	if err != nil || job.JID == "" {
		return []any{results}, err
	}
	if job.State == client.AwaitingApproval {
		return nil, refusal(http.StatusAccepted, "job %s waits for a second person: `brine job approve %[1]s`", job.JID)
	}
	last := map[string]client.Target{}
	for t, err := range c.api.WatchJob(ctx, job.JID, c.patience) {
		if err != nil {
			return nil, err
		}
		last[t.ID] = t
	}
	for _, id := range slices.Sorted(maps.Keys(last)) {
		results.Set(id, c.result(job.JID, last[id]))
	}
	return []any{results}, nil
}

func (c command) result(jid string, t client.Target) any {
	full := value.MapOf("ret", unpack(t.PackedReturn), "retcode", t.Retcode, "jid", jid)
	switch {
	case t.State.Returned() && t.Out != "":
		full.Set("out", t.Out)
	case t.State.Returned():
	case c.Get("expect_minions") == false:
		return false
	default:
		full = value.MapOf("out", "no_return", "ret", absence(jid, t), "retcode", 1)
	}
	if value.Truthy(c.Get("full_return")) {
		return full
	}
	return full.Get("ret")
}

// absence is Salt's text for a node without a result, which scripts look for.
func absence(jid string, t client.Target) string {
	if t.Away && t.Site != "" {
		return "Minion did not return. [Not connected]"
	}
	return "Minion did not return. [No response]\nThe minions may not have all finished running and any remaining minions will return upon completion. " +
		"To look up the return data for this job later, run the following command:\n\nsalt-run jobs.lookup_jid " + jid
}

// localBatch has the masters run the batches, and gives an item for each node as it ends.
func (c command) localBatch(ctx context.Context) (results []any, _ error) {
	request, err := c.jobRequest()
	if err != nil {
		return nil, err
	}
	plan := client.RolloutPlan{Size: cmp.Or(value.Text(c.Get("batch")), "10%"), Sliding: true, WaitSeconds: seconds(c.Get("batch_wait")).Seconds()}
	if value.Truthy(c.Get("failhard")) {
		plan.MaxFailures = "0"
	}
	rollout, err := c.api.StartRollout(ctx, client.RolloutRequest{JobRequest: request, Plan: plan})
	if client.HasCode(err, client.CodeNoMatch) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for progress, err := range c.api.WatchRollout(ctx, rollout.ID) {
		if err != nil {
			return nil, err
		}
		if state := progress.Rollout.State; state == client.AwaitingApproval {
			return nil, refusal(http.StatusAccepted, "rollout %s waits for a second person: see `brine rollout show %[1]s`", rollout.ID)
		}
		for _, n := range progress.Nodes {
			if n.Result != nil && n.Result.State.Returned() {
				results = append(results, c.batchItem(n))
			}
		}
	}
	return results, nil
}

func (c command) batchItem(n client.RolloutNode) any {
	returned := unpack(n.Result.PackedReturn)
	if !value.Truthy(c.Get("raw")) {
		return value.MapOf(n.ID, returned)
	}
	data := value.MapOf("id", n.ID, "jid", n.JID, "fun", c.Get("fun"), "return", returned, "retcode", n.Result.Retcode, "success", n.Result.Success)
	return value.MapOf("tag", "salt/job/"+n.JID+"/ret/"+n.ID, "data", data)
}
