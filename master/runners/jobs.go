package runners

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/policy/funcs"
)

type jidArgs struct {
	JID string `arg:"jid,required" help:"A job's id."`
}

type lookupArgs struct {
	jidArgs
	Returned bool `arg:"returned,keyword" default:"true" help:"Include the nodes that returned."`
	Missing  bool `arg:"missing,keyword" help:"Include the nodes that did not."`
}

func (r *Runners) jobFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("jobs.active", "Ask the nodes which jobs they are running.", r.active),
		funcs.Define("jobs.master", "List the runners that are running on the masters.", r.onMasters),
		funcs.Define("jobs.lookup_jid", "Return a job's results.", r.lookupJID),
		funcs.Define("jobs.list_job", "Return a job's details and results.", r.listJob),
		funcs.Define("jobs.print_job", "Return a job's details and results, under its id.", r.printJob),
		funcs.Define("jobs.exit_success", "Say for each of a job's nodes whether its result counts as true.", r.exitSuccess),
		funcs.Define("jobs.list_jobs", "List the jobs that match, by id.", r.listJobs),
		funcs.Define("jobs.list_jobs_filter", "List the latest jobs.", r.listLatest),
		funcs.Define("jobs.last_run", "Return the latest job that matches with its results, or False.", r.lastRun),
	}
}

// find returns a job, or as in Salt an empty one for an id that is not known.
func (r *Runners) find(ctx context.Context, jid string) (client.Job, error) {
	job, err := r.master.Job(ctx, jid)
	if client.HasCode(err, client.CodeNotFound) {
		return client.Job{JID: jid}, nil
	}
	return job, err
}

func (r *Runners) lookupJID(c *funcs.Call, a lookupArgs) (any, error) {
	job, err := r.find(c.Ctx, a.JID)
	results, outputter := value.NewMap(len(job.Targets)), ""
	for _, id := range slices.Sorted(maps.Keys(job.Targets)) {
		switch t := job.Targets[id]; {
		case t.State.Returned() && a.Returned:
			if results.Set(id, returned(t)); outputter == "" {
				outputter = t.Out
			}
		case !t.State.Returned() && a.Missing:
			results.Set(id, "Minion did not return")
		}
	}
	return shownAs(outputter, results), err
}

func (r *Runners) listJob(c *funcs.Call, a jidArgs) (any, error) {
	job, err := r.find(c.Ctx, a.JID)
	details := value.MapOf("jid", a.JID)
	details.Update(describeInFull(job))
	return details, err
}

func (r *Runners) printJob(c *funcs.Call, a jidArgs) (any, error) {
	job, err := r.find(c.Ctx, a.JID)
	return value.MapOf(a.JID, describeInFull(job)), err
}

func (r *Runners) exitSuccess(c *funcs.Call, a jidArgs) (any, error) {
	job, err := r.find(c.Ctx, a.JID)
	verdicts := make(map[string]any, len(job.Targets))
	for id, t := range job.Targets {
		verdicts[id] = t.State.Returned() && value.Truthy(returned(t))
	}
	return verdicts, err
}

func (r *Runners) active(c *funcs.Call, _ funcs.None) (any, error) {
	answers, err := r.askAll(c, "saltutil.running")
	if err != nil {
		return nil, err
	}
	loadOf, running := map[string]*value.Map{}, map[string][]any{}
	for id, answer := range answers.All() {
		loads, _ := value.Items(answer)
		for _, item := range loads {
			if load, ok := item.(*value.Map); ok {
				jid := value.Str(load.Get("jid"))
				loadOf[jid], running[jid] = load, append(running[jid], value.MapOf(id, load.Get("pid")))
			}
		}
	}
	active := make(map[string]any, len(loadOf))
	for jid, load := range loadOf {
		job, err := r.find(c.Ctx, jid)
		if err != nil {
			return nil, err
		}
		details := describe(job)
		if job.Function == "" { // only the node knows of it
			details = describeLoad(jid, load)
		}
		details.Update(value.MapOf("Running", running[jid], "Returned", results(job).Keys()))
		active[jid] = details
	}
	return active, nil
}

func (r *Runners) onMasters(c *funcs.Call, _ funcs.None) (any, error) {
	open, err := r.master.Jobs(c.Ctx, client.JobQuery{Limit: pageSize, State: client.Running, Calls: true})
	var running []any
	for _, job := range slices.Backward(open) {
		if job.OnMasters && job.JID != c.Published.Text("jid") {
			running = append(running, jobs.CallRecord(job.Function, job.JID, job.User, job.PackedArgs))
		}
	}
	return running, err
}

// describe gives a job as Salt's job cache lists it.
func describe(job client.Job) *value.Map {
	if job.Function == "" {
		return value.MapOf("Error", "Cannot contact returner or no job with this jid", "StartTime", startTime(job.JID))
	}
	args, _ := unpackList(job.PackedArgs) // the gate has read them
	load := value.MapOf("fun", job.Function, "arg", args, "tgt", job.Target, "tgt_type", job.TargetType, "user", cmp.Or(job.User, "root"))
	if strings.Contains(job.Function, ",") {
		load.Set("fun", value.From(funcs.Words(job.Function)))
	}
	if job.OnMasters { // its arguments are in its result
		load.Set("arg", nil)
	} else if job.TargetType == "list" {
		load.Set("tgt", value.From(funcs.Words(job.Target)))
	}
	if options, err := pyjson.Load(string(job.Options)); err == nil {
		if metadata, ok := value.Traverse(options, "metadata", ":"); ok {
			load.Set("metadata", metadata)
		}
	}
	return describeLoad(job.JID, load)
}

// describeLoad does the same for a job in the form that nodes are sent.
func describeLoad(jid string, load *value.Map) *value.Map {
	args, _ := value.Items(load.Get("arg"))
	details := value.MapOf("Function", load.Get("fun"), "Arguments", args, "Target", load.Get("tgt"), "Target-type", load.Get("tgt_type"), "User", load.Get("user"))
	metadata, ok := load.Lookup("metadata")
	if !ok {
		_, kwargs := saltargs.Split(args)
		metadata, ok = kwargs.Lookup("metadata")
	}
	if ok {
		details.Set("Metadata", metadata)
	}
	details.Set("StartTime", startTime(jid))
	return details
}

func describeInFull(job client.Job) *value.Map {
	details := describe(job)
	if len(job.Targets) > 0 {
		details.Set("Minions", value.From(slices.Sorted(maps.Keys(job.Targets))))
	}
	details.Set("Result", results(job))
	return details
}

// results gives what a job's nodes have returned, by id.
func results(job client.Job) *value.Map {
	all := value.NewMap(len(job.Targets))
	for _, id := range slices.Sorted(maps.Keys(job.Targets)) {
		if t := job.Targets[id]; t.State.Returned() {
			result := value.MapOf("return", returned(t), "retcode", t.Retcode, "success", t.Success)
			if all.Set(id, result); t.Out != "" {
				result.Set("out", t.Out)
			}
		}
	}
	return all
}

// startTime spells out the time, in UTC, that a job id stands for.
func startTime(jid string) string {
	const whole = len("20060102150405")
	digits, _, _ := strings.Cut(jid, "_")
	if len(digits) != whole+6 {
		return ""
	}
	t, err := time.Parse("20060102150405", digits[:whole])
	if err != nil {
		return ""
	}
	return t.Format("2006, Jan 02 15:04:05.") + digits[whole:]
}
