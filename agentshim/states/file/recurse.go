package file

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type recurseArgs struct {
	target
	selection
	Clean         bool `arg:"clean" help:"Remove all else in the folder, but what the file states that this one requires manage."`
	FileMode      any  `arg:"file_mode" help:"The mode of files in octal, or keep for that of each source."`
	SymMode       any  `arg:"sym_mode" help:"The mode of folders that are made for links."`
	ForceSymlinks bool `arg:"force_symlinks" help:"Replace a file where a link should be."`
	Mode          any  `arg:"mode" help:"Fails the state, as in Salt; use file_mode and dir_mode."`
	Makedirs      any  `arg:"makedirs" help:"Makes no difference: folders are always made."`
	copying
}

// Check implements [state.Checker].
func (a recurseArgs) Check() error {
	return errors.Join(managedArgs{Mode: a.FileMode, copying: a.copying}.Check(), checkModes(a.SymMode))
}

// A part is one path's share of a file.recurse. It is planned when its turn comes.
type part struct {
	path string
	plan func() (state.Plan, error)
}

func planRecurse(c *state.Call, a recurseArgs) (state.Plan, error) {
	if a.Mode != nil {
		return state.Plan{}, state.Failf("'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.")
	}
	root, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	root = filepath.Clean(root)
	cs, err := a.list(c.Call, c.Env, root)
	if err != nil {
		return state.Plan{}, err
	}
	if hostfs.Exists(root) && !hostfs.IsDir(root) {
		return state.Plan{}, state.Failf("The path %s exists and is not a directory", root)
	}
	p, err := a.perms(c, a.DirMode)
	parts := a.parts(c, cs)
	return state.Plan{
		Probe: func() (state.Report, error) { return combine(root, parts, preview) },
		Apply: func() (state.Report, error) {
			if err := cmp.Or(p.Check(), hostfs.MkdirAll(root, p)); err != nil { // MkdirAll checks only a new folder
				return state.Report{}, err
			}
			return combine(root, parts, apply)
		},
	}, err
}

func (a recurseArgs) parts(c *state.Call, cs copies) (parts []part) {
	for _, path := range slices.Sorted(maps.Keys(cs.dirs)) {
		if !cs.dirs[path] {
			continue
		}
		parts = append(parts, part{path, func() (state.Plan, error) {
			plan := func() (state.Plan, error) {
				return planDirectory(c, directoryArgs{target: target{path}, owner: a.owner, DirMode: a.DirMode, MaxDepth: -1, Makedirs: true, AllowSymlink: true})
			}
			if a.Clean && hostfs.Exists(path) && !hostfs.IsDir(path) {
				return displace(path, "Replacing "+path+" with a directory", plan), nil
			}
			return plan()
		}})
	}
	for _, path := range slices.Sorted(maps.Keys(cs.files)) {
		parts = append(parts, part{path, func() (state.Plan, error) {
			file := managedArgs{target: target{path}, Source: cs.files[path], Mode: a.FileMode, creating: creating{true, true}, copying: a.copying}
			if a.Clean && a.Replace && hostfs.IsDir(path) {
				return displace(path, "Replacing directory "+path+" with a file", func() (state.Plan, error) { return file.plan(c) }), nil
			}
			return file.plan(c)
		}})
	}
	for _, path := range slices.Sorted(maps.Keys(cs.links)) {
		parts = append(parts, part{path, func() (state.Plan, error) {
			return planSymlink(c, symlinkArgs{target: target{path}, Target: cs.links[path], owner: a.owner, Mode: a.SymMode, Force: a.ForceSymlinks, Makedirs: true})
		}})
	}
	if a.Clean {
		parts = append(parts, part{"removed", func() (state.Plan, error) { return a.planClean(c, cs) }})
	}
	return parts
}

// displace removes what is of the wrong kind, and then follows the plan for its place.
func displace(path, comment string, next func() (state.Plan, error)) state.Plan {
	return state.Plan{Report: state.Report{Comment: comment}, Apply: func() (state.Report, error) {
		if err := hostfs.Remove(path); err != nil {
			return state.Report{}, err
		}
		plan, err := next()
		if err != nil {
			return state.Report{}, err
		}
		return apply(plan)
	}}
}

func (a recurseArgs) planClean(c *state.Call, cs copies) (state.Plan, error) {
	strays, err := findStrays(c, cs.root, cs.paths(), a.ExcludePat)
	if err != nil || strays == nil {
		return state.Plan{}, err
	}
	return state.Plan{Report: state.Report{Comment: strings.Join(strays, "\n")}, Apply: func() (state.Report, error) {
		removed, err := removeAll(strays)
		return state.Report{Changes: value.MapOf("removed", removed)}, err
	}}, nil
}

func apply(plan state.Plan) (state.Report, error) {
	if plan.Apply == nil {
		return plan.Report, nil
	}
	return plan.Apply()
}

// preview gives a plan's preview, in which Pending tells whether it has work to do.
func preview(plan state.Plan) (r state.Report, err error) {
	if r = plan.Report; plan.Probe != nil {
		r, err = plan.Probe()
	}
	r.Pending = r.Pending || r.Changes.Len() > 0 || plan.Probe == nil && plan.Apply != nil
	return r, err
}

// combine takes every part through one step, preview or apply, and sums them up.
func combine(root string, parts []part, step func(state.Plan) (state.Report, error)) (state.Report, error) {
	whole, failed := state.Report{Changes: &value.Map{}}, false
	var comments []string
	for _, p := range parts {
		var r state.Report
		plan, err := p.plan()
		if err == nil {
			r, err = step(plan)
		}
		if err != nil {
			r.Comment, failed = err.Error(), true
		}
		if whole.Pending = whole.Pending || r.Pending; r.Pending || err != nil {
			comments = append(comments, "#### "+p.path+" ####\n"+r.Comment)
		}
		if p.path == "removed" {
			whole.Changes.Update(r.Changes)
		} else if r.Changes.Len() > 0 {
			whole.Changes.Set(p.path, r.Changes)
		}
	}
	switch whole.Comment = strings.TrimSpace(strings.Join(comments, "\n\n")); {
	case failed:
		return whole, errors.New(whole.Comment)
	case whole.Pending:
	case whole.Changes.Len() > 0:
		whole.Comment = "Recursively updated " + root
	default:
		whole.Comment = "The directory " + root + " is in the correct state"
	}
	return whole, nil
}
