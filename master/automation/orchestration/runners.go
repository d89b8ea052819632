package orchestration

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/orchestrate"
)

type slsArgs struct {
	Mods      any    `arg:"mods,required" help:"The SLS: a list, or text with commas."`
	Saltenv   string `arg:"saltenv" default:"base" help:"Environment to take them from."`
	Test      any    `arg:"test" help:"Only preview the steps."`
	Exclude   any    `arg:"exclude" help:"SLS or IDs to leave out."`
	Pillar    any    `arg:"pillar" help:"Data to merge over the master's pillar."`
	Pillarenv any    `arg:"pillarenv" help:"Environment to take that from."`
	PillarEnc any    `arg:"pillar_enc" help:"With gpg, decrypt that data first."`
}

func (a slsArgs) job(function string) funcs.Job {
	job := funcs.Job{Function: function, Args: []any{a.Mods}, Kwargs: &value.Map{}}
	for key, v := range value.MapOf("saltenv", a.Saltenv, "test", a.Test, "exclude", a.Exclude, "pillar", a.Pillar, "pillarenv", a.Pillarenv, "pillar_enc", a.PillarEnc).All() {
		if v != nil {
			job.Kwargs.Set(key, v)
		}
	}
	return job
}

type singleArgs struct {
	Fun    string     `arg:"fun,required" help:"The state function, such as salt.wheel."`
	Name   string     `arg:"name,required" help:"The state's name."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Its other arguments, and test or pillar."`
}

type highArgs struct {
	Data   *value.Map `arg:"data,required" help:"Steps, as an SLS renders them."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Arguments of state.high, such as test or pillar."`
}

type killArgs struct {
	JID string `arg:"jid,required" help:"The orchestration's job id."`
}

func resumables() []string {
	return append(orchestrate.Aliases(), "state.orchestrate_single", "state.orchestrate_high")
}

func resumable(name string) bool { return slices.Contains(resumables(), name) }

// Runners returns the runners of the module "state".
func (s *Service) Runners() []*funcs.Func {
	sls := funcs.Define("state.orchestrate", "Run an orchestration: SLS whose states are steps across nodes.", s.orchestrate)
	show := funcs.Define("state.orchestrate_show_sls", "Show the steps of an orchestration.", func(c *funcs.Call, a slsArgs) (any, error) {
		return s.run(c, a.job("state.show_sls"))
	})
	return []*funcs.Func{
		sls, sls.Alias("state.orch"), sls.Alias("state.sls"), show, show.Alias("state.orch_show_sls"),
		funcs.Define("state.orchestrate_single", "Run one step.", func(c *funcs.Call, a singleArgs) (any, error) {
			return s.run(c, funcs.Job{Function: "state.single", Args: []any{a.Fun, a.Name}, Kwargs: a.Kwargs.Clone()})
		}),
		funcs.Define("state.orchestrate_high", "Run steps that are given as data.", func(c *funcs.Call, a highArgs) (any, error) {
			return s.run(c, funcs.Job{Function: "state.high", Args: []any{a.Data}, Kwargs: a.Kwargs.Clone()})
		}),
		funcs.Define("state.soft_kill", "Stop an orchestration. Jobs that it has sent run on.", s.softKill),
	}
}

func (s *Service) orchestrate(c *funcs.Call, a slsArgs) (any, error) {
	data, err := s.run(c, a.job("state.sls"))
	return value.MapOf("data", data, "outputter", "highstate", "retcode", int64(c.Retcode())), err
}

func (j *journal) record() (r record) {
	j.config.Group.View(func(tx *consensus.Tx) { r, _ = runs.Get(tx, j.jid) })
	return r
}

// run calls a function of the module "state" on the master, and gives its result under the master's id.
func (s *Service) run(c *funcs.Call, job funcs.Job) (*value.Map, error) {
	j := &journal{Service: s, jid: c.Published.Text("jid"), count: map[string]int{}}
	j.ctx, j.fail = context.WithCancelCause(c.Ctx)
	defer j.fail(nil)
	s.stops.Store(j.jid, j.fail)
	defer s.stops.Delete(j.jid)
	running := s.running.Add(1)
	defer s.running.Add(-1)
	_, j.resumed = j.page(planKey)
	switch r := j.record(); {
	case j.jid == "" && job.Function != "state.show_sls":
		return nil, apierr.Invalid("an orchestration cannot be run from here")
	case r.KilledBy != "":
		return nil, killedBy(r.KilledBy)
	case r.Depth >= MaxDepth:
		return nil, apierr.Invalid("orchestrations call each other more than %d deep: does one call itself?", MaxDepth)
	case j.resumed:
		job.Kwargs.Set("force", true) // its plan was made from a sound pillar
	case running > MaxRunning:
		return nil, apierr.Unavailable("%d orchestrations are running, which is the limit", MaxRunning)
	}
	node, err := j.node()
	if err != nil {
		return nil, err
	}
	job.Published = c.Published
	result, err := node.Run(j.ctx, job)
	if err != nil {
		return nil, apierr.Invalid("%v", err)
	}
	c.SetRetcode(min(result.Retcode, 1))
	return value.MapOf(node.ID, result.Value), nil
}

func (s *Service) softKill(c *funcs.Call, a killArgs) (any, error) {
	stop, running := s.stops.Load(a.JID)
	if !running {
		return nil, apierr.NotFound("no orchestration is running as job %.40s: see `brine job list --state running`", a.JID)
	}
	by := audit.By(c.Ctx)
	if _, err := s.kill.Submit(c.Ctx, killing{a.JID, by}); err != nil {
		return nil, err
	}
	stop.(context.CancelCauseFunc)(killedBy(by.User))
	return nil, nil
}
