package runners

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type surveyArgs struct {
	Target     any        `arg:"tgt,required" help:"The nodes to ask."`
	Function   string     `arg:"fun,required" help:"The function to run."`
	Args       []any      `arg:"args,rest" help:"Its arguments."`
	TargetType string     `arg:"tgt_type" default:"compound" help:"How the target is read."`
	Sort       string     `arg:"survey_sort" default:"down" help:"With up, the smallest pool comes first."`
	Kwargs     *value.Map `arg:"kwargs,kwargs" help:"Its keyword arguments."`
}

// pool is the nodes that gave one result.
type pool struct {
	ids    []string
	result string
}

func (r *Runners) surveyFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("survey.hash", "Run a function on nodes and pool those that gave the same result.", func(c *funcs.Call, a surveyArgs) (any, error) {
			pools, err := r.survey(c, a)
			return listPools(pools), err
		}),
		funcs.Define("survey.diff", "Do as survey.hash, and first show how each pool's result differs from the first's.", func(c *funcs.Call, a surveyArgs) (any, error) {
			pools, err := r.survey(c, a)
			return printed{comparePools(pools), listPools(pools)}, err
		}),
	}
}

func (r *Runners) survey(c *funcs.Call, a surveyArgs) (pools []pool, _ error) {
	results, err := r.results(c.Ctx, selector(a.Target, a.TargetType), a.Function, saltargs.Join(a.Args, a.Kwargs), seconds(c, 0, "timeout"))
	places := map[string]int{}
	for id, result := range results.All() {
		text := value.Str(result)
		if _, known := places[text]; !known {
			places[text], pools = len(pools), append(pools, pool{result: text})
		}
		pools[places[text]].ids = append(pools[places[text]].ids, value.Str(id))
	}
	slices.SortStableFunc(pools, func(x, y pool) int {
		if a.Sort == "up" {
			x, y = y, x
		}
		return cmp.Compare(len(y.ids), len(x.ids))
	})
	return pools, err
}

func listPools(pools []pool) *value.List {
	list := value.NewList()
	for _, p := range pools {
		list.Items = append(list.Items, value.MapOf("pool", p.ids, "result", p.result))
	}
	return list
}

func comparePools(pools []pool) string {
	var text strings.Builder
	section := func(title, body string) {
		fmt.Fprintf(&text, "%s :\n%s\n%s\n", title, strings.Repeat("-", len(title)+1), body)
	}
	whole := func(result string) string { return strings.TrimSuffix(result, "\n") + "\n" }
	for i, p := range pools {
		section("minion pool", value.Repr(value.From(p.ids)))
		section("pool size", fmt.Sprint("    ", len(p.ids)))
		if first := pools[0]; i == 0 {
			section("pool result", "    "+p.result+"\n")
		} else {
			section(`differences from "`+first.ids[0]+`" results`, udiff.Named(whole(first.result), whole(p.result), first.ids[0], p.ids[0])+"\n")
		}
	}
	return text.String()
}
