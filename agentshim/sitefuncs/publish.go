package sitefuncs

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

const longestPoll = 300 * time.Millisecond

type publishArgs struct {
	Target   any     `arg:"tgt,required" help:"The nodes to run it on."`
	Function string  `arg:"fun,required" help:"The function, which the masters' option peer must allow."`
	Args     any     `arg:"arg" help:"Its argument, or a list of them."`
	Type     string  `arg:"tgt_type" default:"glob" help:"How to read the target."`
	Timeout  float64 `arg:"timeout,keyword" default:"5" help:"Seconds to wait for the results."`
}

type runnerArgs struct {
	Function string `arg:"fun,required" help:"The runner, which the masters' option peer_run must allow."`
	Args     any    `arg:"arg" help:"Its argument, or a list of them."`
	Timeout  any    `arg:"timeout" default:"5" help:"Passed on to the masters."`
}

func publishFuncs(site Site) []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("publish.publish", "Run a function on other nodes, and return what each returned.", func(c *funcs.Call, a publishArgs) (any, error) {
			results, err := a.publish(c, site, "clean")
			clean := &value.Map{}
			for id, result := range results.All() {
				whole, _ := result.(*value.Map)
				clean.Set(id, whole.Get("ret"))
			}
			return clean, err
		}),
		funcs.Define("publish.full_data", "Run a function on other nodes, and return each whole result.", func(c *funcs.Call, a publishArgs) (any, error) {
			results, err := a.publish(c, site, "full")
			return results.Clone(), err
		}),
		funcs.Define("publish.runner", "Call a runner on the masters.", func(c *funcs.Call, a runnerArgs) (any, error) {
			return request(c, site, "minion_runner", value.MapOf("fun", a.Function, "arg", argumentList(a.Args), "tmo", a.Timeout))
		}),
	}
}

func (a publishArgs) publish(c *funcs.Call, site Site, form string) (results *value.Map, err error) {
	if strings.HasPrefix(a.Function, "publish.") {
		return nil, errors.New("a publish function cannot be published")
	}
	reply, err := request(c, site, "minion_pub", value.MapOf(
		"fun", a.Function, "arg", argumentList(a.Args), "tgt", a.Target, "tgt_type", a.Type, "ret", "", "tmo", int(a.Timeout), "form", form))
	job, _ := reply.(*value.Map)
	missing := func(id string) bool { return !results.Has(id) }
	begun := time.Now()
	for pause := 10 * time.Millisecond; err == nil && slices.ContainsFunc(value.Strings(job.Get("minions")), missing); pause = min(2*pause, longestPoll) {
		if time.Since(begun).Seconds() > a.Timeout || !wake.Sleep(c.Ctx, pause) {
			return results, c.Ctx.Err()
		}
		reply, err = request(c, site, "pub_ret", value.MapOf("jid", job.Get("jid")))
		results, _ = reply.(*value.Map)
	}
	return results, err
}

// request gives an empty dict for a refusal, as Salt does.
func request(c *funcs.Call, site Site, command string, load *value.Map) (any, error) {
	load.Set("id", c.ID)
	reply, err := site.Call(c.Ctx, command, load)
	if errors.Is(err, endpoint.ErrRefused) {
		c.Logger().Warn("The masters refused a peer's request", "error", err)
		return &value.Map{}, nil
	}
	return reply, err
}

func argumentList(given any) *value.List {
	if text, ok := given.(string); ok {
		given = saltargs.Value(text)
	}
	if items, isList := value.Items(given); isList || given == nil {
		return value.NewList(items...)
	}
	return value.NewList(given)
}
