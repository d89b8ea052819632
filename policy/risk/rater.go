package risk

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/effect"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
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

	listings  memo[string, *listing]
	sls       memo[file, *notes]
	templates memo[file, *notes]
	tops      memo[file, *notes]
	rated     memo[file, *State]
}

// file is a path in an environment.
type file struct{ env, path string }

// New returns a rater that has read nothing yet.
func New(files funcs.Files, o Options) *Rater {
	if o.Cache == nil {
		o.Cache = jinja.NewCache()
	}
	return &Rater{files: files, options: o}
}

// State rates an SLS, by its dotted name. If there is none, the error wraps
// fs.ErrNotExist. The caller must not change the result.
func (r *Rater) State(ctx context.Context, env, sls string) (_ *State, err error) {
	defer catch(&err)
	a := r.begin(ctx, env)
	path := a.pathOf(env, sls)
	if a.err != nil {
		return nil, a.err
	} else if path == "" {
		return nil, fmt.Errorf("the SLS '%s': %w", sls, fs.ErrNotExist)
	}
	return r.rated.get(file{env, path}, func() (*State, error) {
		a.applies = []application{{env: env, sls: sls}}
		a.follow()
		state := &State{Rating: a.rating(), File: path, Unparsable: a.readSLS(file{env, path}, nil).unparsable}
		for reached := range a.reached {
			if reached.env == env {
				state.Files = append(state.Files, reached.path)
			}
		}
		slices.Sort(state.Files)
		return state, a.failure()
	})
}

// Job rates a job. A preview is rated only by what test=True does not prevent.
// An SLS that is not there adds nothing, as the job will fail.
func (r *Rater) Job(ctx context.Context, job Job) (_ Rating, err error) {
	defer catch(&err)
	a := r.analyse(ctx, job)
	return a.rating(), a.failure()
}

func (r *Rater) analyse(ctx context.Context, job Job) *analysis {
	a := r.begin(ctx, "base")
	a.top = job.Top
	for _, c := range effect.Calls(job.Function, job.Args) {
		a.call(call{function: c.Fun, args: c.Args, kwargs: c.Kwargs})
	}
	a.follow()
	return a
}

// catch makes an error of a bug's panic, because no state may stop a master.
func catch(err *error) {
	if raised := recover(); raised != nil {
		*err = fmt.Errorf("internal error while rating risk, please report it: %v", raised)
	}
}

func (a *analysis) rating() Rating { return ratingOf(slices.Collect(maps.Keys(a.findings))) }

// listing is an environment's paths and the names of its SLS, both sorted.
type listing struct{ paths, names []string }

func (l *listing) has(path string) bool {
	_, found := slices.BinarySearch(l.paths, path)
	return found
}

func (l *listing) under(prefix string) []string {
	from, _ := slices.BinarySearch(l.paths, prefix)
	to := from
	for to < len(l.paths) && strings.HasPrefix(l.paths[to], prefix) {
		to++
	}
	return l.paths[from:to]
}

// maxRemembered bounds each memo, as jobs may name any number of environments.
const maxRemembered = 100_000

// memo remembers results. Two callers may both work one out.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	v, ok := m.values[key]
	m.mu.Unlock()
	if ok {
		return v, nil
	}
	v, err := compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]V{}
	}
	if err == nil && len(m.values) < maxRemembered {
		m.values[key] = v
	}
	return v, err
}

// those returns a copy of the values that keep accepts.
func (m *memo[K, V]) those(keep func(V) bool) map[K]V {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := maps.Clone(m.values)
	maps.DeleteFunc(kept, func(_ K, v V) bool { return !keep(v) })
	return kept
}
