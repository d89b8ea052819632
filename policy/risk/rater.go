package risk

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/render"
)

// Options are a rater's settings, all optional.
type Options struct {
	// Opts are Salt's options, for the renderer and Jinja's syntax.
	Opts *value.Map
	// Pillar is data that templates are known to get.
	Pillar *value.Map
	// Cache should be the process's one.
	Cache *jinja.Cache
}

// Rater rates against files that never change, and remembers what it has read.
// It is safe for concurrent use. Its errors are failures to read, and ctx's.
type Rater struct {
	files   funcs.Files
	options Options
}

// New returns a rater that has read nothing yet.
func New(files funcs.Files, o Options) *Rater { return &Rater{files, o} }

// State rates an SLS, by its dotted name. If there is none, the error wraps
// fs.ErrNotExist. The caller must not change the result.
func (r *Rater) State(ctx context.Context, env, sls string) (*State, error) {
	base := strings.ReplaceAll(sls, ".", "/")
	for _, path := range []string{base + ".sls", base + "/init.sls"} {
		source, err := r.files.Read(ctx, env, path)
		if err != nil {
			continue
		}
		s := &State{File: path, Files: []string{path}, Rating: ratingOf(nil)}
		if err := (&render.Renderer{}).Check(ctx, render.Input{Path: path, Source: source}); err != nil {
			s.Unparsable = err.Error()
		}
		if text := string(source); strings.Contains(text, "salt-minion") && strings.Contains(text, "service.dead") {
			s.Rating = ratingOf([]Finding{{Red, env, path, 1, "stops the agent"}})
		}
		return s, nil
	}
	return nil, fmt.Errorf("the SLS '%s': %w", sls, fs.ErrNotExist)
}

// Job rates a job. A preview is rated only by what its templates call while they
// render. An SLS that is not there adds nothing, as the job will fail.
func (r *Rater) Job(ctx context.Context, job Job) (Rating, error) {
	var findings []Finding
	for _, c := range job.calls() {
		if len(c.args) > 0 && !c.previews() && slices.Contains([]string{"state.apply", "state.sls"}, c.function) {
			if s, err := r.State(ctx, "base", value.Str(c.args[0])); err == nil {
				findings = append(findings, s.Findings...)
			}
		}
	}
	return ratingOf(findings), ctx.Err()
}

// RedFiles lists the paths of an environment's red SLS, sorted.
func (r *Rater) RedFiles(ctx context.Context, env string) (red []string, err error) {
	paths, err := r.files.List(ctx, env)
	for _, sls := range funcs.StateNames(paths) {
		if s, err := r.State(ctx, env, sls); err == nil && s.Level == Red {
			red = append(red, s.File)
		}
	}
	slices.Sort(red)
	return red, err
}
