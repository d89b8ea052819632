package timing

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/cronline"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	// maxSeconds keeps intervals and splays within a time.Duration.
	maxSeconds = 100 * 366 * 86400
	// maxRunning bounds the runs of one job that are under way.
	maxRunning = 64
)

// Options is the options of a job that mean the same in a schedule and to the
// functions that add one.
type Options struct {
	Seconds      any `arg:"seconds,keyword" help:"Run at this interval. It adds to minutes, hours and days."`
	Minutes      any `arg:"minutes,keyword" help:"See seconds."`
	Hours        any `arg:"hours,keyword" help:"See seconds."`
	Days         any `arg:"days,keyword" help:"See seconds."`
	When         any `arg:"when,keyword" help:"Run at a time such as 'Monday 5:00pm', or at each in a list."`
	Cron         any `arg:"cron,keyword" help:"Run by these five fields of cron."`
	Once         any `arg:"once,keyword" help:"Run once, at this date and time."`
	OnceFormat   any `arg:"once_fmt,keyword" help:"The form of once; %Y-%m-%dT%H:%M:%S unless given."`
	Splay        any `arg:"splay,keyword" help:"Wait up to this many seconds more, at random; or a dict with start and end."`
	Range        any `arg:"range,keyword" help:"Run only between start and end or, with invert, only outside."`
	Skip         any `arg:"skip_during_range,keyword" help:"Do not run between start and end."`
	After        any `arg:"after,keyword" help:"Run only after this time."`
	Until        any `arg:"until,keyword" help:"Run only before this time."`
	RunOnStart   any `arg:"run_on_start,keyword" help:"Also run at once. True for an interval unless given."`
	MaxRunning   any `arg:"maxrunning,keyword" help:"How many runs may be under way; 1 unless given."`
	Enabled      any `arg:"enabled,keyword" help:"With False, keep the job but do not run it."`
	JIDInclude   any `arg:"jid_include,keyword" help:"With False, maxrunning does not apply."`
	ReturnJob    any `arg:"return_job,keyword" help:"With False, do not tell the masters."`
	Metadata     any `arg:"metadata,keyword" help:"A dict for the returners."`
	Returner     any `arg:"returner,keyword" help:"Returners that also get the result."`
	ReturnConfig any `arg:"return_config,keyword" help:"Prefix of the options that they use."`
	ReturnKwargs any `arg:"return_kwargs,keyword" help:"A dict of options for them."`
}

// Job is one entry of a schedule.
type Job struct {
	Name     string     `arg:"name" help:"What results call it."`
	Function string     `arg:"function,required" help:"What to run."`
	Args     any        `arg:"args" help:"Its arguments."`
	Kwargs   *value.Map `arg:"kwargs" help:"Its keyword arguments."`
	Options
}

// Parse reads an entry of a Salt schedule. whens are the names that a node's pillar and grains give to times.
func Parse(name string, entry any, whens *value.Map) (job Job, p Plan, err error) {
	options, ok := entry.(*value.Map)
	if !ok {
		return job, p, errors.New("it must be a dict with a function and a time")
	}
	options = options.Clone()
	for _, alias := range []string{"func", "fun"} {
		if function, ok := options.Delete(alias); ok && !options.Has("function") {
			options.Set("function", function)
		}
	}
	options.Delete("run") // a minion saves its own note with the job
	if err := funcs.Bind(&job, funcs.ParamsOf(reflect.TypeFor[Job]()), nil, options); err != nil {
		return job, p, err
	}
	job.Name = cmp.Or(job.Name, name)
	err = errors.Join(p.readTimes(job.Options, whens), p.readLimits(job.Options), p.readSplay(job.Splay))
	p.OnStart = value.Truthy(job.RunOnStart) || job.RunOnStart == nil && p.Every > 0
	return job, p, err
}

func (p *Plan) readTimes(t Options, whens *value.Map) (err error) {
	interval := t.Seconds != nil || t.Minutes != nil || t.Hours != nil || t.Days != nil
	if ways := slices.DeleteFunc([]bool{interval, t.When != nil, t.Cron != nil, t.Once != nil}, func(used bool) bool { return !used }); len(ways) > 1 {
		return errors.New("give only one of when, cron, once, and an interval in seconds, minutes, hours and days")
	}
	switch {
	case interval:
		for unit, count := range map[int]any{1: t.Seconds, 60: t.Minutes, 3600: t.Hours, 86400: t.Days} {
			part, bad := duration(count, unit)
			p.Every, err = p.Every+part, cmp.Or(err, bad)
		}
		p.Every = max(p.Every, time.Second)
	case t.Cron != nil:
		p.Cron, err = cronline.Parse(value.Str(t.Cron))
	case t.Once != nil:
		p.moments = make([]moment, 1)
		p.moments[0], err = parseOnce(value.Str(t.Once), value.Str(cmp.Or(t.OnceFormat, any("%Y-%m-%dT%H:%M:%S"))))
	}
	for _, when := range value.Listed(t.When) {
		if named, ok := whens.Lookup(value.Str(when)); ok {
			when = named
		}
		m, bad := parseMoment(when)
		p.moments, err = append(p.moments, m), cmp.Or(err, bad)
	}
	return err
}

func duration(count any, unit int) (time.Duration, error) {
	n, err := whole(count)
	if err == nil && n > maxSeconds/int64(unit) {
		err = fmt.Errorf("%d is more than a hundred years", n)
	}
	return time.Duration(n) * time.Duration(unit) * time.Second, err
}

func whole(v any) (n int64, err error) {
	if v == nil {
		return 0, nil
	}
	if _, err := fmt.Sscanln(strings.TrimSuffix(value.Str(v), ".0"), &n); err != nil || n < 0 {
		return 0, fmt.Errorf("%s must be a whole number, and not negative", value.Repr(v))
	}
	return n, nil
}

func (p *Plan) readLimits(t Options) error {
	for i, given := range []any{t.Range, t.Skip} {
		if given == nil {
			continue
		}
		limits, _ := given.(*value.Map)
		s, err := parseSpan(limits)
		if err != nil {
			return fmt.Errorf("in a range, %w", err)
		}
		s.invert = s.invert || i == 1
		p.within = append(p.within, s)
	}
	for into, given := range map[**moment]any{&p.after: t.After, &p.until: t.Until} {
		if given != nil {
			m, err := parseMoment(given)
			if *into = &m; err != nil {
				return err
			}
		}
	}
	most, err := whole(t.MaxRunning)
	if p.AtOnce = int(min(max(most, 1), maxRunning)); t.JIDInclude == false {
		p.AtOnce = maxRunning
	}
	return err
}

func (p *Plan) readSplay(splay any) error {
	var start any
	if limits, ok := splay.(*value.Map); ok {
		start, splay = limits.Get("start"), limits.Get("end")
	}
	var errs [2]error
	p.MinSplay, errs[0] = duration(start, 1)
	p.MaxSplay, errs[1] = duration(splay, 1)
	if p.MaxSplay < p.MinSplay {
		return errors.New("the splay ends before it starts")
	}
	return errors.Join(errs[:]...)
}

// IsJob tells a schedule's jobs from its settings for all, and from Salt's own entries such as __mine_interval.
func IsJob(name string) bool { return !IsSetting(name) && !strings.HasPrefix(name, "__") }

// IsSetting reports whether a name in a schedule is that of a setting for all its jobs.
func IsSetting(name string) bool {
	return name == "enabled" || name == "splay" || name == "skip_during_range"
}

// Complete adds a schedule's settings to one of its entries, and takes out
// whether it is enabled: switching a job off and on must not make it a new one.
func Complete(schedule *value.Map, entry any) (whole any, enabled bool) {
	enabled = schedule.Get("enabled") != false
	options, ok := entry.(*value.Map)
	if !ok {
		return entry, enabled
	}
	shared := value.MapOf("splay", schedule.Get("splay"), "skip_during_range", schedule.Get("skip_during_range"))
	shared.Update(options)
	own, _ := shared.Delete("enabled")
	return shared, enabled && (own == nil || value.Truthy(own))
}

// Trigger says in words when a job with these options and their plan runs, or gives "" if they name no time.
func (t Options) Trigger(p Plan) string {
	switch {
	case p.Every > 0:
		return "every " + p.Every.String()
	case t.Cron != nil:
		return "cron " + value.Str(t.Cron)
	case t.When != nil || t.Once != nil:
		return "at " + value.Str(cmp.Or(t.When, t.Once))
	}
	return ""
}
