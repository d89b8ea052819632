package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/target"
)

// checkTop looks for every SLS that the top file names, for whichever node, and
// compiles this node's highstate.
func (s *stateCheck) checkTop(top *compile.File, available []string) {
	if top.Err == nil {
		s.warn(top)
		for _, t := range topTargets(top.Result.Data) {
			s.checkTarget(s.scope, top.Result, t, s.compiler.Call().Opts)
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

// setting returns what the last entry such as "match: grain" says, or nil.
func (t topTarget) setting(key string) (v any) {
	for _, entry := range t.entries {
		if settings, _ := entry.(*value.Map); settings.Has(key) {
			v = settings.Get(key)
		}
	}
	return v
}

func (t topTarget) kind() string {
	if kind := t.setting("match"); kind != nil {
		return value.Str(kind)
	}
	return "compound"
}

// checkTarget warns of a target that Salt passes over in silence.
func (r *Report) checkTarget(in scope, top *render.Result, t topTarget, opts *value.Map) {
	text, isText := t.expr.(string)
	nodegroups := opts.Map("nodegroups")
	if t.env == "include" || nodegroups.Len() == 0 && (t.kind() == "nodegroup" || strings.Contains(text, "N@")) {
		return // nodegroups are in the master's config
	}
	_, err := target.Compile(t.expr, t.kind(), target.Options{Nodegroups: nodegroups})
	if err == nil && isText && t.setting("match") == nil && sourcePatterns().keyAndValue.MatchString(text) {
		err = fmt.Errorf("'%s' is matched against ids; write G@%[1]s for a grain, or I@%[1]s for pillar", text)
	}
	if err != nil {
		detail, _ := top.Blame(err, t.env, t.expr)
		r.add(in, Warning, KindTarget, detail)
	}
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
