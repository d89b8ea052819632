package file

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type absentArgs struct {
	target
	Others *value.Map `arg:"kwargs,kwargs" help:"Those of other file states, which have no effect, so that a template can choose the function alone."`
}

// Check implements [state.Checker].
func (a absentArgs) Check() error {
	for key := range a.Others.All() {
		if !slices.ContainsFunc(All(), func(f *state.Func) bool { return f.Declares(value.Str(key)) }) {
			return fmt.Errorf("no file state has the argument '%s'", value.Str(key))
		}
	}
	return nil
}

func planAbsent(c *state.Call, a absentArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	if clean := filepath.Clean(path); clean == filepath.Dir(clean) {
		return state.Plan{}, state.Failf(`Refusing to make "/" absent`)
	}
	kind := "File"
	switch hostfs.Kind(hostfs.Stat(filepath.Clean(path), false)) {
	case "":
		return state.Settled("File %s is not present", path), nil
	case "dir":
		kind = "Directory"
	}
	changes := value.MapOf("removed", path)
	return change(report(changes, "%s %s is set for removal", kind, path), report(changes, "Removed %s %s", strings.ToLower(kind), path),
		func() error { return hostfs.Remove(filepath.Clean(path)) }), nil
}

type prunedArgs struct {
	target
	Recurse      bool `arg:"recurse" help:"Remove the empty folders in it first."`
	IgnoreErrors bool `arg:"ignore_errors" help:"Recurse, and succeed if any folder could be removed."`
	OlderThan    int  `arg:"older_than" help:"Remove only folders unchanged for so many days."`
}

func planPruned(c *state.Call, a prunedArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil || !hostfs.IsDir(path) {
		return state.Settled("Directory %s is not present", path), err
	}
	recurse := a.Recurse || a.IgnoreErrors
	return state.Plan{Report: report(value.MapOf("deleted", path), "Directory %s is set for removal", path), Apply: func() (state.Report, error) {
		switch removed, failures := hostfs.Prune(path, recurse, a.OlderThan); {
		case removed != nil && recurse && (failures == nil || a.IgnoreErrors):
			return report(value.MapOf("deleted", slices.Sorted(slices.Values(removed))), "Recursively removed empty directories under %s", path), nil
		case failures != nil || removed == nil && !recurse:
			return state.Report{Changes: hostfs.PruneReport(removed, failures)}, state.Failf("Failed to remove directory %s", path)
		case removed != nil:
			return report(value.MapOf("deleted", path), "Removed directory %s", path), nil
		}
		return state.Report{}, nil
	}}, nil
}

type tidiedArgs struct {
	target
	Age       int    `arg:"age" help:"Days after which a file is old."`
	Size      string `arg:"size" default:"0" help:"The size from which a file is large, such as 10M."`
	Operator  string `arg:"age_size_logical_operator" default:"OR" help:"With AND, a file must be both old and large."`
	Only      string `arg:"age_size_only" help:"Go by age alone, or by size alone."`
	Time      string `arg:"time_comparison" default:"atime" help:"One of atime, mtime and ctime."`
	Matches   any    `arg:"matches" default:".*" help:"Regular expressions, of which one must match the start of a name."`
	Exclude   any    `arg:"exclude" help:"Regular expressions for names to spare."`
	FullPath  bool   `arg:"full_path_match" help:"Match whole paths."`
	Rmdirs    bool   `arg:"rmdirs" help:"Remove folders too, with all that they hold."`
	Rmlinks   bool   `arg:"rmlinks" default:"true" help:"Remove links too."`
	Following bool   `arg:"followlinks" help:"Only False is supported."`
}

// Check implements [state.Checker].
func (a tidiedArgs) Check() error {
	if a.Following {
		return errors.New("followlinks is not supported, since a planted link could lead anywhere; tidy the linked folder with a state of its own")
	}
	_, err := parseSize(a.Size)
	return err
}

// parseSize reads bytes, or a number and a unit: K and KiB are 1024, and KB is 1000.
func parseSize(text string) (float64, error) {
	unit := strings.ToUpper(strings.TrimLeft(text, "0123456789. "))
	number, err := strconv.ParseFloat(strings.TrimSpace(text[:len(text)-len(unit)]), 64)
	if unit == "" || unit == "B" {
		return number, err
	}
	power, base := strings.IndexByte("KMGTPEZY", unit[0])+1, map[string]float64{"": 1024, "IB": 1024, "B": 1000}[unit[1:]]
	if err != nil || power == 0 || base == 0 {
		return 0, fmt.Errorf("the size '%s' is not a number of bytes, or such as 10M", text)
	}
	return number * math.Pow(base, float64(power)), nil
}

func planTidied(c *state.Call, a tidiedArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err == nil && !hostfs.IsDir(path) {
		err = state.Failf("%s does not exist or is not a directory.", path)
	}
	var doomed []string
	if err == nil {
		doomed, err = a.find(path, nil)
	}
	if err != nil || doomed == nil {
		return state.Settled("Nothing to remove from directory %s", path), err
	}
	changes := value.MapOf("removed", doomed)
	return change(report(changes, "%s is set for tidy", path), report(changes, "Removed %d files or directories from directory %s", len(doomed), path), func() error {
		_, err := removeAll(doomed)
		return err
	}), nil
}

// find adds what is to go from a folder: the innermost first, and files before folders.
func (a tidiedArgs) find(dir string, doomed []string) ([]string, error) {
	entries, err := hostfs.Walk(dir, 1)
	for _, entry := range entries {
		if err == nil && entry.Dir && !hostfs.IsLink(entry.Path) {
			doomed, err = a.find(entry.Path, doomed)
		}
	}
	for _, entry := range entries {
		if err != nil || !a.due(entry.Path) {
			continue
		}
		name := entry.Path
		if !a.FullPath {
			name = filepath.Base(name)
		}
		matched, errM := startsLike(name, a.Matches)
		spared, errS := startsLike(name, a.Exclude)
		if err = errors.Join(errM, errS); matched && !spared {
			doomed = append(doomed, entry.Path)
		}
	}
	return doomed, err
}

func startsLike(name string, patterns any) (bool, error) {
	for _, pattern := range value.Listed(patterns) {
		re, err := pyre.Compile(value.Str(pattern), 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Match(name); match != nil || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

func (a tidiedArgs) due(path string) bool {
	info, err := os.Lstat(path)
	details, _ := hostfs.Inspect(path)
	kind := hostfs.Kind(info)
	if err != nil || kind == "dir" && !a.Rmdirs || kind == "link" && !a.Rmlinks {
		return false
	}
	when, known := map[string]time.Time{"mtime": details.Modified, "ctime": details.Changed}[strings.ToLower(a.Time)]
	if !known {
		when = details.Accessed
	}
	day := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
	old := int(day(time.Now()).Sub(day(when)).Abs().Hours())/24 >= a.Age
	limit, _ := parseSize(a.Size)
	large := limit == 0 || kind != "dir" && kind != "link" && float64(info.Size()) >= limit
	switch {
	case strings.EqualFold(a.Only, "age"):
		return old
	case strings.EqualFold(a.Only, "size"):
		return large
	case strings.EqualFold(a.Operator, "AND"):
		return old && large
	}
	return old || large
}
