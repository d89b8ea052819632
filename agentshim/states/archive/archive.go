// Package archive holds the state archive.extracted. [All] lists it.
package archive

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/states/file"
	"github.com/brinemesh/brine/agentshim/unpack"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{state.Define("archive.extracted", "Extract a tar or zip archive, unless all that it holds is there.", planExtracted)}
}

type arguments struct {
	Name   string `arg:"name,required" help:"The folder to extract into."`
	Source any    `arg:"source,required" help:"A salt:// address, a URL or a path; of a list, the first that exists."`
	source.Trust
	Format       string `arg:"archive_format" help:"Either tar or zip; told from the source's name unless given."`
	Options      string `arg:"options" help:"Options of tar or unzip, such as --strip-components=1."`
	TarOptions   any    `arg:"tar_options" help:"Has no effect, as in Salt; use options."`
	Password     string `arg:"password" help:"The password of a zip."`
	UseUnzip     bool   `arg:"use_cmd_unzip" help:"Extract a zip with the command unzip."`
	ExtractPerms bool   `arg:"extract_perms" default:"true" help:"With False, leave out the modes of a zip."`
	IfMissing    string `arg:"if_missing" help:"Do nothing if this path exists."`
	HashUpdate   bool   `arg:"source_hash_update" help:"Extract again when the archive's hash changes."`
	SkipList     bool   `arg:"skip_files_list_verify" help:"Do nothing if source_hash is that of the last extraction."`
	Overwrite    bool   `arg:"overwrite" help:"Extract on every run."`
	Force        bool   `arg:"force" help:"Remove what is there as another kind of file."`
	Clean        bool   `arg:"clean" help:"Remove the archive's top folders and files before extracting."`
	CleanParent  bool   `arg:"clean_parent" help:"Remove the whole folder before extracting."`
	Toplevel     bool   `arg:"enforce_toplevel" default:"true" help:"Fail unless the archive has one folder at its top."`
	User         any    `arg:"user" help:"The owner of all that is extracted."`
	Group        any    `arg:"group" help:"Its group."`
	OwnershipOn  string `arg:"enforce_ownership_on" help:"Give user and group to this path, and not to what is extracted."`
	Trim         any    `arg:"trim_output" help:"Report only so many names; with True, 100."`
	KeepSource   bool   `arg:"keep_source" default:"true" help:"With False, remove the archive from the cache afterwards."`
	Keep         bool   `arg:"keep" default:"true" help:"An older name for keep_source."`
}

// Check implements [state.Checker].
func (a arguments) Check() error {
	if format := strings.ToLower(a.Format); format != "" && format != "tar" && format != "zip" {
		return fmt.Errorf("the archive_format '%s' is not supported; use tar or zip", a.Format)
	}
	return source.Check(a.Source)
}

func (a arguments) validate() error {
	switch {
	case a.SkipList && a.SkipVerify:
		return state.Failf(`Only one of "skip_files_list_verify" and "skip_verify" can be set to True`)
	case a.Clean && a.CleanParent:
		return state.Failf("Only one of 'clean' and 'clean_parent' can be set to True")
	case !filepath.IsAbs(a.Name):
		return state.Failf("%s is not an absolute path", a.Name)
	case hostfs.IsFile(filepath.Clean(a.Name)):
		return state.Failf("%s exists and is not a directory", filepath.Clean(a.Name))
	case a.IfMissing != "" && !filepath.IsAbs(a.IfMissing):
		return state.Failf("Value for 'if_missing' is not an absolute path")
	case a.OwnershipOn != "" && !hostfs.Within(a.Name, a.OwnershipOn):
		return state.Failf("Value for 'enforce_ownership_on' must be within %s", a.Name)
	}
	return nil
}

// job is an archive.extracted at work.
type job struct {
	arguments
	c       *state.Call
	dir     string // with a slash at its end
	ref     source.Ref
	sum     source.Sum
	owner   hostfs.Perms
	archive unpack.Archive
	tool    []string // the options, if it takes tar or unzip to honour them
	take    unpack.Options
	listing unpack.Listing
}

func planExtracted(c *state.Call, a arguments) (state.Plan, error) {
	if err := a.validate(); err != nil {
		return state.Plan{}, err
	}
	if a.IfMissing != "" && hostfs.Exists(a.IfMissing) {
		return state.Settled("Path %s exists", a.IfMissing), nil
	}
	j := &job{arguments: a, c: c, dir: strings.TrimSuffix(filepath.Clean(a.Name), "/") + "/"}
	j.owner = hostfs.Perms{User: hostfs.User(c.Ctx, a.User), Group: hostfs.Group(c.Ctx, a.Group)}
	if err := cmp.Or(j.owner.Check(), j.choose()); err != nil {
		return state.Plan{}, err
	}
	if a.SkipList && j.sum.Kind != "" && j.recorded(j.sum.Kind) == j.sum {
		done := state.Report{Comment: "Archive " + j.ref.String() + " existing source sum is the same as the expected one and skip_files_list_verify argument was set to True. Extraction is not needed"}
		return state.Plan{Report: done, Apply: func() (state.Report, error) { return done, nil }}, nil
	}
	if j.ref.Where() == source.Local {
		content, err := j.ref.Fetch(c.Call)
		if j.archive.Path = content.Path; err != nil {
			return state.Plan{}, state.Failf("Source file '%s' does not exist", j.ref)
		}
		return j.plan()
	}
	preview := state.Report{Comment: "Archive " + j.ref.String() + " would be cached (if necessary) and checked to discover if extraction is needed"}
	return state.Plan{Report: preview, Apply: j.fetchAndApply}, nil
}

// choose settles the source, its hash and how it is to be read.
func (j *job) choose() (err error) {
	if j.ref, err = source.Choose(j.c.Call, j.Source, source.Ref{Env: j.c.Env, Trust: j.Trust}); err != nil {
		return err
	}
	name, _, _ := strings.Cut(j.ref.URL, "?")
	j.archive = unpack.Archive{Format: cmp.Or(strings.ToLower(j.Format), unpack.Format(name)), Password: j.Password}
	switch {
	case j.archive.Format == "":
		return state.Failf("Could not guess archive_format from the value of the 'source' argument. Please set this archive_format to one of the following: tar, zip")
	case j.Password != "" && j.archive.Format != "zip":
		return state.Failf("The 'password' argument is only supported for zip archives")
	}
	if err := j.readOptions(); err != nil {
		return err
	}
	j.ref, j.sum, err = j.ref.Pinned(j.c.Call, "")
	return err
}

func (j *job) fetchAndApply() (r state.Report, err error) {
	if r, err = file.Cache(j.c, j.ref, j.sum); err != nil {
		return r, err
	}
	if !j.KeepSource || !j.Keep {
		defer func() { err = errors.Join(err, j.ref.Forget(j.c.Call)) }()
	}
	j.archive.Path = j.ref.Cached(j.c.Call)
	plan, err := j.plan()
	if err != nil {
		return state.Report{}, err
	}
	return plan.Apply()
}

// record is the file in which Salt, too, notes the hash of an archive that it has extracted.
func (j *job) record() string {
	cache := j.c.Opts.Text("cachedir")
	name := filepath.Join("local", hostfs.Real(strings.TrimPrefix(j.ref.URL, "file://")))
	if path, err := j.ref.CachePath(j.c.Call); err == nil && j.ref.Where() != source.Local {
		name = strings.TrimPrefix(path, filepath.Clean(cache)) + ".hash"
	}
	return filepath.Join(cache, "archive_hash", name)
}

func (j *job) recorded(kind string) source.Sum {
	text, _ := hostfs.Read(j.record())
	for line := range strings.FieldsSeq(text) {
		if hex, ok := strings.CutPrefix(line, kind+":"); ok {
			return source.Sum{Kind: kind, Hex: hex}
		}
	}
	return source.Sum{}
}

// remember follows a run that has succeeded, so that one that fails is tried again.
func (j *job) remember() error {
	if !j.HashUpdate || j.sum.Kind == "" || j.SkipVerify {
		return nil
	}
	sum, err := source.Content{Path: j.archive.Path}.Sum("sha256")
	if err != nil || j.recorded("sha256") == sum {
		return err
	}
	if err := hostfs.MkdirAll(filepath.Dir(j.record()), hostfs.Perms{}); err != nil {
		return err
	}
	return hostfs.WriteText(j.record(), "sha256:"+sum.Hex+"\n")
}
