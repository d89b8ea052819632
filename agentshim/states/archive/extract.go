package archive

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// plan compares the folder with an archive that is on this host. It always has an Apply.
func (j *job) plan() (_ state.Plan, err error) {
	if j.listing, err = j.archive.List(j.c.Ctx); err != nil {
		return state.Plan{}, state.Failf("Unable to list contents of %s: %w", j.ref, err)
	}
	if top := j.listing.Top(); j.Toplevel && (len(top.Dirs) > 1 || len(top.Files) > 0) {
		return state.Plan{}, state.Failf("Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False. "+
			"To avoid a '%s-bomb' it may also be advisable to set a top-level directory by adding it to the 'name' value (for example, setting 'name' to %ssome_dir instead of %[2]s).", j.archive.Format, j.dir)
	}
	missing, misfits := j.survey()
	if misfits != nil && !j.Force && !j.Clean && !j.CleanParent {
		return state.Plan{}, state.Failf("The below paths exist, but are the incorrect type (file instead of directory, symlink instead of file, etc.). "+
			"To proceed with extraction, set 'force' to True. Note that this will remove these paths before extracting.\n\n- %s", strings.Join(misfits, "\n- "))
	}
	reason := ""
	switch last := j.recorded("sha256"); {
	case missing:
		reason = ", due to absence of one or more files/dirs"
	case j.Overwrite || misfits != nil:
	case j.HashUpdate && last.Kind != "" && !last.Fits(source.Content{Path: j.archive.Path}):
		reason = ", due to source_hash update"
	default:
		return j.planOwnership(), nil
	}
	if j.ref.Where() == source.Local && !j.SkipVerify && j.sum.Kind != "" && !j.sum.Fits(source.Content{Path: j.archive.Path}) {
		return state.Plan{}, state.Failf("%s does not match the desired source_hash %s", j.ref, j.sum.Hex)
	}
	preview := "Archive " + j.ref.String() + " would be extracted to " + j.dir
	if j.Clean {
		preview += ", after cleaning destination path(s)"
	}
	return state.Plan{Report: state.Report{Comment: preview + reason}, Apply: func() (state.Report, error) {
		r := state.Report{Comment: j.ref.String() + " extracted to " + j.dir + reason, Changes: &value.Map{}}
		if err := j.clear(misfits, r.Changes); err != nil {
			return r, err
		}
		return r, j.extract(&r)
	}}, nil
}

// survey tells whether a member is missing, and lists those that are there as another kind of file.
func (j *job) survey() (missing bool, misfits []string) {
	for i, names := range [][]string{j.listing.Dirs, j.listing.Files, j.listing.Links} {
		for _, name := range names {
			path := filepath.Join(j.dir, name)
			switch kind := hostfs.Kind(hostfs.Stat(path, path+"/" == j.dir)); kind {
			case "":
				missing = true
			case []string{"dir", "file", "link"}[i]:
			default:
				misfits = append(misfits, j.dir+name)
			}
		}
	}
	return missing, misfits
}

// clear removes what is to go before the extraction.
func (j *job) clear(doomed []string, changes *value.Map) error {
	if j.Clean {
		top := j.listing.Top()
		doomed = nil
		for _, name := range slices.Concat(top.Dirs, top.Files) {
			doomed = append(doomed, j.dir+name)
		}
	} else if j.CleanParent {
		doomed = []string{j.dir}
	}
	var removed []string
	for _, name := range doomed {
		path := filepath.Clean(name)
		if !hostfs.Taken(path) {
			continue
		}
		if path == filepath.Dir(path) || path+"/" != j.dir && !hostfs.Within(hostfs.Real(j.dir), hostfs.Real(filepath.Dir(path))) {
			return fmt.Errorf("%s is not removed: it is the root folder, or lies behind a link that leads out of %s", name, j.dir)
		}
		if err := hostfs.Remove(path); err != nil {
			return err
		}
		removed = append(removed, name)
		changes.Set("removed", value.From(removed))
	}
	if j.CleanParent && removed != nil {
		changes.Set("removed", "Directory "+j.dir+" was removed prior to the extraction")
	}
	return nil
}

func (j *job) extract(r *state.Report) error {
	creates := !hostfs.IsDir(j.dir)
	if err := hostfs.MkdirAll(j.dir, hostfs.Perms{User: j.owner.User}); err != nil {
		return err
	}
	names, err := j.unpack()
	if err != nil || names == nil {
		return cmp.Or(err, state.Failf("No files were extracted from %s", j.ref))
	}
	if err := j.own(r.Changes); err != nil {
		return err
	}
	if creates {
		r.Changes.Set("directories_created", value.NewList(j.dir))
	}
	limit, _ := j.Trim.(int64)
	if j.Trim == true {
		limit = 100
	}
	if limit > 0 {
		r.Comment += fmt.Sprintf(". Output was trimmed to %d number of lines", limit)
	}
	if limit > 0 && int64(len(names)) > limit {
		if names = names[:limit]; j.archive.Format == "zip" {
			names = append(names, fmt.Sprintf("List trimmed after %d files.", limit))
		}
	}
	r.Changes.Set("extracted_files", value.From(names))
	return j.remember()
}

func (j *job) planOwnership() state.Plan {
	const present = "All files in archive are already present"
	return state.Plan{
		Probe: func() (state.Report, error) {
			paths, err := j.misowned()
			if paths == nil {
				return state.Report{Comment: present}, err
			}
			return state.Report{Comment: present + ". Ownership would be updated on one or more files/directories.", Changes: value.MapOf("updated ownership", true)}, err
		},
		Apply: func() (state.Report, error) {
			r := state.Report{Comment: present, Changes: &value.Map{}}
			return r, errors.Join(j.own(r.Changes), j.remember())
		},
	}
}

// misowned lists the paths that lack the owner or the group.
func (j *job) misowned() (paths []string, err error) {
	if j.owner.User.Given == nil && j.owner.Group.Given == nil {
		return nil, nil
	}
	tops := []string{j.OwnershipOn}
	if j.OwnershipOn == "" {
		tops = j.listing.Top().All()
		for i, name := range tops {
			tops[i] = filepath.Join(j.dir, name)
		}
	} else if !hostfs.Taken(j.OwnershipOn) {
		return nil, state.Failf("While trying to enforce user/group ownership, the following paths were missing:\n\n- %s", j.OwnershipOn)
	}
	for _, top := range tops {
		var below []hostfs.Entry
		if !hostfs.IsLink(top) {
			if below, err = hostfs.Walk(top, -1); err != nil {
				return nil, err
			}
		}
		for _, entry := range append(below, hostfs.Entry{Path: top}) {
			if info := hostfs.Stat(entry.Path, false); info != nil && j.owner.Diff(info).Len() > 0 {
				paths = append(paths, entry.Path)
			}
		}
	}
	return paths, nil
}

func (j *job) own(changes *value.Map) error {
	paths, err := j.misowned()
	for _, path := range paths {
		if _, err := j.owner.Set(path, false); err != nil {
			return err
		}
		changes.Set("updated ownership", true)
	}
	return err
}
