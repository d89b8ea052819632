package runners

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	pageSize  = 1000
	maxListed = 100_000 // jobs in one answer
)

type outputterArgs struct {
	Outputter string `arg:"outputter,keyword" help:"The outputter to show the result with."`
}

type listArgs struct {
	outputterArgs
	Metadata *value.Map `arg:"search_metadata,keyword" help:"A dict, of which one pair must be in the job's metadata."`
	Function any        `arg:"search_function,keyword" help:"Globs, of which one must match the function."`
	Target   any        `arg:"search_target,keyword" help:"Globs, of which one must match the target as it was written."`
	Start    string     `arg:"start_time,keyword" help:"The earliest start, in UTC unless it names an offset."`
	End      string     `arg:"end_time,keyword" help:"The latest start."`
}

type latestArgs struct {
	Count       int  `arg:"count,required" help:"How many jobs."`
	HideFindJob bool `arg:"filter_find_job" default:"true" help:"Leave out saltutil.find_job."`
	outputterArgs
}

type lastRunArgs struct {
	outputterArgs
	Metadata *value.Map `arg:"metadata,keyword" help:"A dict, of which one pair must be in the job's metadata."`
	Function any        `arg:"function,keyword" help:"Globs, of which one must match the function."`
	Target   any        `arg:"target,keyword" help:"Globs, of which one must match the target as it was written."`
}

// search picks jobs. Its zero value picks all.
type search struct {
	metadata           *value.Map
	functions, targets []string
	start, end         time.Time
}

// matches judges a job's description.
func (s search) matches(details *value.Map) bool {
	anyMatch := func(patterns []string, subject any) bool {
		names := []string{value.Str(subject)}
		if _, isList := value.Items(subject); isList {
			names = value.Strings(subject)
		}
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return glob.Match(pattern, name) })
		})
	}
	tagged := s.metadata.Len() == 0
	for key, want := range s.metadata.All() {
		got, ok := details.Map("Metadata").Lookup(key)
		tagged = tagged || ok && value.Equal(got, want)
	}
	return tagged && anyMatch(s.functions, details.Get("Function")) && anyMatch(s.targets, details.Get("Target"))
}

type found struct {
	jid     string
	details *value.Map
}

// history yields the jobs that s picks, newest first.
func (r *Runners) history(ctx context.Context, s search) iter.Seq2[found, error] {
	return func(yield func(found, error) bool) {
		for query := (client.JobQuery{Limit: pageSize, Calls: true}); ; {
			page, err := r.master.Jobs(ctx, query)
			if err != nil {
				yield(found{}, err)
				return
			}
			for _, job := range page {
				query.Before = job.JID
				if job.OnMasters && job.State == client.Running { // Salt records a call when it ends
					continue
				}
				if job.Created.Before(s.start) || !s.end.IsZero() && job.Created.After(s.end) {
					continue
				}
				if details := describe(job); s.matches(details) && !yield(found{job.JID, details}, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func (r *Runners) listJobs(c *funcs.Call, a listArgs) (_ any, err error) {
	s := search{metadata: a.Metadata, functions: funcs.Words(a.Function), targets: funcs.Words(a.Target)}
	if s.start, err = parseTime("start_time", a.Start); err != nil {
		return nil, err
	}
	if s.end, err = parseTime("end_time", a.End); err != nil {
		return nil, err
	}
	jobs := map[string]any{}
	for job, err := range r.history(c.Ctx, s) {
		if err != nil {
			return nil, err
		}
		if jobs[job.jid] = job.details; len(jobs) > maxListed {
			return nil, apierr.Invalid("more than %d jobs match; add start_time or search_function, or page with `brine job list`", maxListed)
		}
	}
	return shownAs(a.Outputter, jobs), nil
}

func (r *Runners) listLatest(c *funcs.Call, a latestArgs) (any, error) {
	if a.Count < 1 || a.Count > maxListed {
		return nil, apierr.Invalid("count must be from 1 to %d", maxListed)
	}
	var jobs []any
	for job, err := range r.history(c.Ctx, search{}) {
		if err != nil {
			return nil, err
		}
		if a.HideFindJob && job.details.Text("Function") == "saltutil.find_job" {
			continue
		}
		job.details.Set("JID", job.jid)
		if jobs = append(jobs, job.details); len(jobs) == a.Count {
			break
		}
	}
	slices.Reverse(jobs)
	return shownAs(a.Outputter, jobs), nil
}

func (r *Runners) lastRun(c *funcs.Call, a lastRunArgs) (any, error) {
	for job, err := range r.history(c.Ctx, search{metadata: a.Metadata, functions: funcs.Words(a.Function), targets: funcs.Words(a.Target)}) {
		if err != nil {
			return nil, err
		}
		details, err := r.printJob(c, jidArgs{job.jid})
		return shownAs(a.Outputter, details), err
	}
	return false, nil
}

// parseTime reads a date with an optional time of day. No text gives the zero time.
func parseTime(argument, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	plain := strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
	for _, date := range []string{"2006-1-2", "2006/1/2", "20060102", "2006 Jan 2", "2006 January 2", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05"} {
			for _, zone := range []string{"", "Z07:00", " -0700", " UTC"} {
				if t, err := time.Parse(date+clock+zone, plain); err == nil {
					return t, nil
				}
			}
		}
	}
	return time.Time{}, apierr.Invalid("%s: '%s' is not a time such as '2026-03-16 19:00' or '2026, Mar 16 19:00'", argument, text)
}
