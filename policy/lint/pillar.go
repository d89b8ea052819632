package lint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/target"
)

const selfChosen = "a node sets its own grains, so any node can claim this pillar; select secrets by id"

// CheckPillar renders each SLS of a pillar environment on its own. The files of
// c's node must be the pillar's. The error is a failure to read them.
func (r *Report) CheckPillar(c *funcs.Call, env string) error {
	paths, err := c.Files.List(c.Ctx, env)
	available := funcs.StateNames(paths)
	for _, path := range paths {
		if err == nil && strings.HasSuffix(path, ".sls") && !r.skips(path) {
			err = r.checkPillarFile(c, scope{"pillar", env}, path, available)
		}
	}
	return err
}

// PillarFailed records the failures of compiling the node's own pillar.
func (r *Report) PillarFailed(err error, env string, table *funcs.Table) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			r.PillarFailed(one, env, table)
		}
	} else if err != nil {
		r.failed(scope{"pillar", env}, located(err, "top.sls"), table)
	}
}

func (r *Report) checkPillarFile(c *funcs.Call, in scope, path string, available []string) error {
	source, err := c.Files.Read(c.Ctx, in.env, path)
	if err != nil {
		return err
	}
	lineAt := func(at render.Position) string {
		text, _ := c.Files.Read(c.Ctx, in.env, at.File) // a message can do without
		return textfile.Line(text, at.Line)
	}
	input := render.Input{Saltenv: in.env, SLS: funcs.StateNames([]string{path})[0], Path: path}
	result, err := c.Renderer().Render(c.Ctx, input)
	if err != nil {
		// The file may be meant for a node with other grains, or have an includer's variables.
		detail := located(err, path)
		if !lacksData(detail) && !strings.HasSuffix(detail.Err.Error(), " is undefined") {
			r.failed(in, detail, c.Table)
		} else {
			r.unchecked(in, detail, "with this node's data "+detail.Err.Error())
		}
	}
	r.warnOfTraps(in, path, source, result, lineAt)
	r.warnOfGrainBranches(in, path, textfile.Clean(source))
	if path == "top.sls" && result != nil {
		for _, t := range topTargets(result.Data) {
			r.checkTarget(in, result, t, c.Opts)
			r.checkPillarNames(in, result, t, available)
			if usesGrains(t, c.Opts.Map("nodegroups")) {
				at, _ := result.Origin(t.env, t.expr)
				r.add(in, Warning, KindGrainSelects, &render.Error{Position: at, Source: lineAt(at), Err: errors.New(selfChosen)})
			}
		}
	}
	return c.Ctx.Err()
}

// checkPillarNames looks for the SLS under a target, whichever node it is for. A
// name that Jinja writes may be right for the nodes that the target selects.
func (r *Report) checkPillarNames(in scope, top *render.Result, t topTarget, available []string) {
	if t.env != in.env || value.Truthy(t.setting("ignore_missing")) {
		return
	}
	for i, entry := range t.entries {
		sls, ok := entry.(string)
		dotted := strings.ReplaceAll(sls, "/", ".")
		if !ok || len(glob.Filter(dotted, available)) > 0 || slices.Contains(available, strings.TrimSuffix(dotted, ".init")) {
			continue
		}
		detail, _ := top.Blame(fmt.Errorf("there is no SLS '%s'%s", sls, suggest.Hint(sls, available)), t.env, t.expr, i)
		if strings.Contains(detail.Source, sls) && !r.hasErrorAt(in, detail.Position) {
			r.add(in, Error, KindCompile, detail)
		}
	}
}

func usesGrains(t topTarget, nodegroups *value.Map) bool {
	matcher, err := target.Compile(t.expr, t.kind(), target.Options{Nodegroups: nodegroups, Lenient: true})
	return err == nil && matcher.UsesGrains()
}

// warnOfGrainBranches looks for Jinja that chooses by a grain, in a top file or
// in one that seems to hold secrets. The master vouches for the grain id.
func (r *Report) warnOfGrainBranches(in scope, path, text string) {
	p := sourcePatterns()
	if path != "top.sls" && !p.secret.MatchString(text) {
		return
	}
	for i, line := range strings.Split(text, "\n") {
		for _, branch := range p.branch.FindAllStringIndex(line, -1) {
			for _, grain := range p.grain.FindAllStringSubmatch(line[branch[0]:branch[1]], -1) {
				if grain[1] != "id" {
					r.add(in, Warning, KindGrainSelects, at(path, i+1, line, branch[0], selfChosen))
				}
			}
		}
	}
}
