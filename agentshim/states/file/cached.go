package file

import (
	"cmp"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type address struct {
	Name string `arg:"name,required" help:"A salt:// address, a URL or a path."`
}

// Check implements [state.Checker].
func (a address) Check() error { return source.Check(a.Name) }

type cachedArgs struct {
	address
	source.Trust
}

func planCached(c *state.Call, a cachedArgs) (state.Plan, error) {
	ref := source.Ref{URL: a.Name, Env: c.Env, Trust: a.Trust}
	if ref.Unverifiable() {
		return state.Plan{}, state.Failf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify or use_etag to True", ref)
	}
	ref, sum, err := ref.Pinned(c.Call, "")
	preview, old := report(nil, "File will be cached: %s", ref), ref.Cached(c.Call)
	switch {
	case old == "":
	case sum.Kind == "":
		preview.Comment = "No hash found. " + preview.Comment
	case sum.Fits(source.Content{Path: old}):
		preview = report(nil, "File already cached: %s", ref)
	default:
		preview.Comment = "Hashes don't match.\n" + preview.Comment
	}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) { return Cache(c, ref, sum) }}, err
}

// Cache does the work of file.cached. want may be the zero Sum.
func Cache(c *state.Call, ref source.Ref, want source.Sum) (state.Report, error) {
	if ref.SkipVerify {
		ref.SkipVerify, want = false, source.Sum{} // and so it is fetched anew
	}
	kind := cmp.Or(want.Kind, c.Opts.Text("hash_type"), "sha256")
	var before any
	if old := ref.Cached(c.Call); old != "" {
		before, _ = hostfs.Hash(old, kind)
	}
	path, err := ref.Cache(c.Call)
	if err != nil {
		return state.Report{}, err
	}
	after, err := hostfs.Hash(path, kind)
	r := report(nil, "File is cached to %s", path)
	switch local := ref.Where() == source.Local; {
	case local && want.Kind != "":
		r = report(nil, "File %s is present on the minion and has hash %s", path, after)
	case local:
		r = report(nil, "File %s is present on the minion", path)
	case want.Kind != "":
		r = report(nil, "File is already cached to %s with hash %s", path, after)
	}
	if before != after && ref.Where() != source.Local {
		r.Changes = value.MapOf("hash", value.MapOf("old", before, "new", after))
	}
	if err == nil && want.Kind != "" && after != want.Hex {
		err = state.Failf("File is cached to %s, but the hash (%s) does not match the specified hash (%s)", path, after, want.Hex)
	}
	return r, err
}

func planNotCached(c *state.Call, a address) (state.Plan, error) {
	ref := source.Ref{URL: a.Name, Env: c.Env}
	path := ref.Cached(c.Call)
	switch {
	case ref.Where() == source.Local:
		return state.Settled("File %s is a local path, no action taken", a.Name), nil
	case path == "":
		return state.Settled("%s is not cached", ref), nil
	}
	changes := value.MapOf("deleted", true)
	return change(report(changes, "%s would be deleted", path), report(changes, "%s was deleted", path), func() error { return ref.Forget(c.Call) }), nil
}
