package agent

import (
	"fmt"
	"os"
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

const sigKill, sigTerm = 9, 15

type jidArgs struct {
	JID string `arg:"jid,required" help:"The job's id."`
}

type signalArgs struct {
	jidArgs
	Signal int `arg:"sig,required" help:"9 or 15. Either kills the job's commands."`
}

type functionArgs struct {
	Pattern string `arg:"fun,required" help:"Glob for the function's name."`
}

type refreshPillarArgs struct {
	Wait       any `arg:"wait" help:"Makes no difference: the agent always waits."`
	Timeout    any `arg:"timeout" help:"Makes no difference: the agent waits a minute for its relay."`
	CleanCache any `arg:"clean_cache" help:"Makes no difference: pillar is always rendered anew."`
}

type refreshGrainsArgs struct {
	Pillar     bool `arg:"refresh_pillar,keyword" default:"true" help:"Refresh the pillar too, which gives the masters the new grains."`
	CleanCache any  `arg:"clean_pillar_cache,keyword" help:"Makes no difference: pillar is always rendered anew."`
}

// saltutilFuncs are the functions that manage the agent itself.
func (a *agent) saltutilFuncs() []*funcs.Func {
	refresh := funcs.Define("saltutil.refresh_pillar", "Fetch the node's pillar anew.", func(c *funcs.Call, _ refreshPillarArgs) (any, error) {
		return true, a.facts.refreshPillar(c.Ctx)
	})
	all := []*funcs.Func{
		refresh, refresh.Alias("saltutil.pillar_refresh"),
		funcs.Define("saltutil.refresh_grains", "Gather the node's grains anew.", func(c *funcs.Call, args refreshGrainsArgs) (any, error) {
			if err := a.facts.refreshGrains(c.Ctx); err != nil || !args.Pillar {
				return true, err
			}
			return true, a.facts.refreshPillar(c.Ctx)
		}),
		funcs.Define("saltutil.running", "Describe the other jobs that are running.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return a.running(c, func(openJob) bool { return true }), nil
		}),
		funcs.Define("saltutil.is_running", "Describe the running jobs whose function matches a glob.", func(c *funcs.Call, args functionArgs) (any, error) {
			return a.running(c, func(job openJob) bool { return glob.Match(args.Pattern, job.Fun) }), nil
		}),
		funcs.Define("saltutil.find_job", "Describe a job if it is running.", func(c *funcs.Call, args jidArgs) (any, error) {
			if found := a.running(c, func(job openJob) bool { return job.JID == args.JID }); len(found) > 0 {
				return found[0], nil
			}
			return &value.Map{}, nil
		}),
		funcs.Define("saltutil.signal_job", "End a job and its commands.", func(c *funcs.Call, args signalArgs) (any, error) {
			if args.Signal != sigKill && args.Signal != sigTerm {
				return nil, fmt.Errorf("a job is no process here, so it takes no signal %d; only 9 and 15, which end it", args.Signal)
			}
			return a.stopJob(c, args.JID, args.Signal), nil
		}),
	}
	for verb, signal := range map[string]int{"kill": sigKill, "term": sigTerm} {
		all = append(all,
			funcs.Define("saltutil."+verb+"_job", "End a job and its commands.", func(c *funcs.Call, args jidArgs) (any, error) {
				return a.stopJob(c, args.JID, signal), nil
			}),
			funcs.Define("saltutil."+verb+"_all_jobs", "End every other job.", func(c *funcs.Call, _ funcs.None) (any, error) {
				var answers []string
				for _, job := range a.others(c) {
					answers = append(answers, a.stopJob(c, job.JID, signal))
				}
				return answers, nil
			}))
	}
	return all
}

// others lists the open jobs, but for the caller's own.
func (a *agent) others(c *funcs.Call) []openJob {
	own := c.Ctx.Value(jidKey{})
	return slices.DeleteFunc(a.jobs.list(), func(job openJob) bool { return job.JID == own })
}

// jidKey finds, in a job's context, its id.
type jidKey struct{}

func (a *agent) running(c *funcs.Call, wanted func(openJob) bool) (described []any) {
	for _, job := range a.others(c) {
		if description, err := jobrun.Describe(c.ID, job.Job); err == nil && wanted(job) {
			described = append(described, description)
		}
	}
	return described
}

// stopJob answers as Salt does, with nothing for a job that is not running.
func (a *agent) stopJob(c *funcs.Call, jid string, signal int) string {
	for _, job := range a.others(c) {
		if job.JID == jid {
			job.stop(fmt.Errorf("it was ended by job %v", c.Ctx.Value(jidKey{})))
			return fmt.Sprintf("Signal %d sent to job %s at pid %d", signal, jid, os.Getpid())
		}
	}
	return ""
}
