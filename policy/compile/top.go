package compile

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
	"github.com/brinemesh/brine/policy/top"
)

// Top returns the SLS that the top files give the node, environment by
// environment. They may repeat, and may be globs. The error is [Problems].
func (c *Compiler) Top() ([]Name, error) {
	source := &topSource{Compiler: c}
	chosen, err := top.States(c.call.Ctx, source, top.Options{
		Opts: c.call.Opts, Saltenv: c.call.Opts.Text("saltenv"),
		Node: target.Facts{Name: c.call.ID, GrainData: c.call.Grains, PillarData: c.call.Pillar},
	})
	if err != nil {
		return nil, source.explain(err)
	}
	if chosen, err = c.withMasterTops(chosen); err != nil {
		return nil, source.explain(err)
	}
	var names []Name
	for env, patterns := range chosen.All() {
		for _, pattern := range value.Strings(patterns) {
			names = append(names, Name{value.Str(env), pattern})
		}
	}
	return names, nil
}

// MasterTops is what a node's files also offer, if its masters may have master_tops.
type MasterTops interface {
	// MasterTops gives a list of SLS for each environment.
	MasterTops(ctx context.Context) (*value.Map, error)
}

func (c *Compiler) withMasterTops(chosen *value.Map) (*value.Map, error) {
	masters, ok := c.call.Files.(MasterTops)
	if !ok {
		return chosen, nil
	}
	more, err := masters.MasterTops(c.call.Ctx)
	for env, names := range more.All() {
		first, second := value.Strings(chosen.Get(value.Str(env))), value.Strings(names)
		if value.Truthy(c.call.Opts.Get("master_tops_first")) {
			first, second = second, first
		}
		chosen.Set(env, value.From(append(first, second...)))
	}
	return chosen, err
}

// TopFile renders an environment's top file. It returns nil if there is none.
func (c *Compiler) TopFile(env string) *File {
	return c.renderFirst(Name{Env: env}, topPath(c.call.Opts))
}

func topPath(opts *value.Map) string {
	return strings.TrimLeft(strings.TrimPrefix(cmp.Or(opts.Text("state_top"), "top.sls"), "salt://"), "/")
}

// topSource renders top files, and remembers which.
type topSource struct {
	*Compiler
	rendered []*File
}

func (s *topSource) Render(env, sls string) (data any, found bool, err error) {
	var f *File
	if sls == "" {
		f = s.TopFile(env)
	} else {
		f = s.renderFirst(Name{Env: env}, slsPaths(sls)...)
	}
	if f == nil {
		return nil, false, nil
	}
	if s.rendered = append(s.rendered, f); f.Err != nil {
		return nil, true, f.Err
	}
	return f.Result.Data, true, nil
}

func (s *topSource) explain(err error) (problems Problems) {
	var at place
	if last := len(s.rendered) - 1; last == 0 || last > 0 && s.rendered[last].Err != nil {
		at.file = s.rendered[last] // merged files share the blame
	}
	malformed := &top.MalformedError{}
	if !errors.As(err, &malformed) {
		problems.failed(at, "Unable to render top file", err)
	}
	for _, p := range malformed.Problems {
		problems = append(problems, &Problem{Message: p.Message, Listed: malformed.Listed, at: s.locate(p.Path, at)})
	}
	return problems
}

// locate finds the first top file that has a path.
func (s *topSource) locate(path []any, otherwise place) place {
	for _, f := range s.rendered {
		if f.Err != nil || path == nil {
			continue
		}
		if _, found := f.Result.Origin(path...); found {
			return place{f, path}
		}
	}
	return otherwise
}
