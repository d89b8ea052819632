package jobrun

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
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

// Open is a job that a node runs, or is about to.
type Open struct {
	*endpoint.Job
	Stop context.CancelCauseFunc
}

// Manages reports whether a job's function must get through to a node that is busy.
func Manages(function string) bool {
	return strings.HasPrefix(function, "saltutil.") && !strings.Contains(function, ",")
}

type lister func(*funcs.Call) []Open

// Funcs returns the functions that describe and end a node's jobs. open gives a new list of those, oldest first.
func Funcs(open func(*funcs.Call) []Open) []*funcs.Func {
	l := lister(open)
	all := []*funcs.Func{
		funcs.Define("saltutil.running", "Describe the other jobs that are running.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return l.running(c, func(Open) bool { return true }), nil
		}),
		funcs.Define("saltutil.is_running", "Describe the running jobs whose function matches a glob.", func(c *funcs.Call, args functionArgs) (any, error) {
			return l.running(c, func(job Open) bool { return glob.Match(args.Pattern, job.Fun) }), nil
		}),
		funcs.Define("saltutil.find_job", "Describe a job if it is running.", func(c *funcs.Call, args jidArgs) (any, error) {
			if found := l.running(c, func(job Open) bool { return job.JID == args.JID }); len(found) > 0 {
				return found[0], nil
			}
			return &value.Map{}, nil
		}),
		funcs.Define("saltutil.signal_job", "End a job and its commands.", func(c *funcs.Call, args signalArgs) (any, error) {
			if args.Signal != sigKill && args.Signal != sigTerm {
				return nil, fmt.Errorf("a job is no process here, so it takes no signal %d; only 9 and 15, which end it", args.Signal)
			}
			return l.stopJob(c, args.JID, args.Signal), nil
		}),
	}
	for verb, signal := range map[string]int{"kill": sigKill, "term": sigTerm} {
		all = append(all,
			funcs.Define("saltutil."+verb+"_job", "End a job and its commands.", func(c *funcs.Call, args jidArgs) (any, error) {
				return l.stopJob(c, args.JID, signal), nil
			}),
			funcs.Define("saltutil."+verb+"_all_jobs", "End every other job.", func(c *funcs.Call, _ funcs.None) (any, error) {
				var answers []string
				for _, job := range l.others(c) {
					answers = append(answers, l.stopJob(c, job.JID, signal))
				}
				return answers, nil
			}))
	}
	return all
}

// others lists the open jobs, but for the caller's own.
func (l lister) others(c *funcs.Call) []Open {
	own := c.Ctx.Value(jidKey{})
	return slices.DeleteFunc(l(c), func(job Open) bool { return job.JID == own })
}

// jidKey finds, in a job's context, its id.
type jidKey struct{}

func (l lister) running(c *funcs.Call, wanted func(Open) bool) (described []any) {
	for _, job := range l.others(c) {
		if description, err := describe(c.ID, job.Job); err == nil && wanted(job) {
			described = append(described, description)
		}
	}
	return described
}

// stopJob answers as Salt does, with nothing for a job that is not running.
func (l lister) stopJob(c *funcs.Call, jid string, signal int) string {
	for _, job := range l.others(c) {
		if job.JID == jid {
			job.Stop(fmt.Errorf("it was ended by job %v", c.Ctx.Value(jidKey{})))
			return fmt.Sprintf("Signal %d sent to job %s at pid %d", signal, jid, os.Getpid())
		}
	}
	return ""
}
