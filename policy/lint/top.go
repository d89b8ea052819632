package lint

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/render"
)

// checkTop looks for every SLS that the top file names, for whichever node, and
// compiles this node's highstate.
func (s *stateCheck) checkTop(top *compile.File, available []string) {
	if top.Err == nil {
		s.warn(top)
		for _, t := range topTargets(top.Result.Data) {
			for i, entry := range t.entries {
				if sls, ok := entry.(string); ok && t.env == s.env && !s.exists(sls, available) {
					at, _ := top.Result.Origin(t.env, t.expr, i)
					err := fmt.Errorf("there is no SLS '%s'%s", sls, suggest.Hint(sls, available))
					s.add(s.scope, Error, KindCompile, &render.Error{Position: at, Source: top.Line(at), Err: err})
				}
			}
		}
	}
	names, err := s.compiler.Top()
	if s.assigned = map[compile.Name]bool{}; err == nil {
		err = s.planHighstate(slices.DeleteFunc(names, func(n compile.Name) bool { return n.Env == s.env && !s.exists(n.SLS, available) }))
	}
	for _, p := range compile.ProblemsIn(err) {
		s.assigned[p.SLS()] = true
		s.report(p)
	}
}

func (s *stateCheck) planHighstate(names []compile.Name) error {
	high, err := s.compiler.Load(names)
	if err == nil {
		_, err = high.Plan()
	}
	return err
}

func (s *stateCheck) exists(sls string, available []string) bool {
	return s.compiler.File(compile.Name{Env: s.env, SLS: sls}) != nil || len(glob.Filter(sls, available)) > 0
}

// topTarget is one target of a top file, with what is listed under it.
type topTarget struct {
	env     string
	expr    any
	entries []any
}

func topTargets(top any) (targets []topTarget) {
	envs, _ := top.(*value.Map)
	for env, body := range envs.All() {
		byExpr, _ := body.(*value.Map)
		for expr, listed := range byExpr.All() {
			entries, _ := value.Items(listed)
			targets = append(targets, topTarget{value.Str(env), expr, entries})
		}
	}
	return targets
}
