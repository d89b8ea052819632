package risk

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// Reach names the SLS that a job reads, in any environment. closed is false if it
// might read others too: by a top file or a pattern, by a name that cannot be read
// ahead, or once a file that it lacks appears.
func (r *Rater) Reach(ctx context.Context, job Job) (names []string, closed bool, err error) {
	defer catch(&err)
	a := r.analyse(ctx, job)
	closed = !a.open && !slices.ContainsFunc(slices.Collect(maps.Keys(a.findings)), func(f Finding) bool {
		return strings.HasSuffix(f.Reason, harm.Unreadable("").Reason)
	})
	var paths []string
	for f := range a.reached {
		paths = append(paths, f.path)
	}
	return funcs.StateNames(paths), closed, a.failure()
}

// readsServedFiles reports whether a function fetches files that the rating does not follow, since fetching does no harm.
func readsServedFiles(module, function string) bool {
	return module == "cp" || module == "jinja" || function == "defaults.get"
}
