package risk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
	"github.com/brinemesh/brine/policy/risk/internal/outline"
)

// Limits on the analysis of one SLS or job. What lies beyond them is yellow.
const (
	maxNesting = 12         // calls, scripts and templates inside each other
	maxWork    = 12_000_000 // steps of templates, with their like for all else
	maxKept    = 64 << 10   // bytes of a file that is read only once
	maxMatches = 256        // files that a partly unknown name may stand for
)

// notes are what one SLS, template or job does by itself. Once made, they never change.
type notes struct {
	findings map[Finding]bool
	reached  map[file]bool
	open     bool // whether it looked for a file by a pattern, or in vain
	applies  []application
	// The rest matter only together with other SLS.
	states, extends []declared
	laid            []laidFile
	runs            []startedFile
	unparsable      string
}

// declared is a state together with its environment.
type declared struct {
	outline.State
	env string
}

// analysis makes notes. It serves one goroutine.
type analysis struct {
	*Rater
	notes
	ctx    context.Context
	env    string
	pillar *value.Map
	top    map[string][]string
	err    error

	inPreview     bool // whether test=True would let the current action happen
	doubtful      bool // whether the current render may be nonsense
	nesting, work int
	seen          map[string]bool
	texts         map[file]string // as every render imports the same files
}

func (r *Rater) begin(ctx context.Context, env string) *analysis {
	return &analysis{Rater: r, ctx: ctx, env: env, pillar: r.options.Pillar, seen: map[string]bool{}, texts: map[file]string{},
		notes: notes{findings: map[Finding]bool{}, reached: map[file]bool{}}}
}

// inner starts empty notes that share a's limits.
func (a *analysis) inner() *analysis {
	inner := a.begin(a.ctx, a.env)
	inner.nesting, inner.work, inner.pillar = a.nesting, a.work, a.pillar
	return inner
}

func (a *analysis) failure() error { return cmp.Or(a.err, a.ctx.Err()) }

// apart makes notes of their own, and keeps them in m unless that is nil.
func (a *analysis) apart(m *memo[file, *notes], f file, read func(*analysis)) *notes {
	compute := func() (*notes, error) {
		inner := a.begin(a.ctx, f.env)
		inner.nesting = a.nesting
		read(inner)
		made := inner.notes
		return &made, inner.failure()
	}
	if m == nil {
		m = &memo[file, *notes]{}
	}
	made, err := m.get(f, compute)
	a.err = cmp.Or(a.err, err)
	return made
}

func (a *analysis) add(h harm.Harm, at jinja.Position) {
	if h.Level == None || a.doubtful && h.Level == Yellow && strings.HasSuffix(h.Reason, harm.Unreadable("").Reason) {
		return
	}
	f := Finding{Level: h.Level, File: at.File, Line: at.Line, Reason: h.Reason, InPreview: a.inPreview}
	if at.File != "" {
		f.Env, f.Line = a.env, max(at.Line, 1)
	}
	a.findings[f] = true
}

// once reports whether something has not been rated yet.
func (a *analysis) once(key ...any) bool {
	text := value.Repr(value.Tuple(append(key, a.inPreview, a.doubtful, a.env)))
	a.work += len(text) / 16
	seen := a.seen[text]
	a.seen[text] = true
	return !seen
}

// nested does work that may lead to more of its kind, within the limits.
func (a *analysis) nested(at func() jinja.Position, do func()) {
	if a.work += 20; a.nesting >= maxNesting || a.work > maxWork {
		a.doubtful = false
		a.early(func() {
			a.add(harm.Unreadable("content so large or so deeply nested"), jinja.Position{File: at().File})
		})
	} else if a.failure() == nil {
		a.nesting++
		do()
		a.nesting--
	}
}

// early does what test=True does not prevent.
func (a *analysis) early(do func()) {
	was := a.inPreview
	a.inPreview = true
	do()
	a.inPreview = was
}

// in does something in another environment.
func (a *analysis) in(env string, do func()) {
	was := a.env
	if env != "" && !harm.IsVague(env) {
		a.env = env
	}
	do()
	a.env = was
}

func (a *analysis) list(env string) *listing {
	l, err := a.listings.get(env, func() (*listing, error) {
		paths, err := a.files.List(a.ctx, env)
		return &listing{slices.Sorted(slices.Values(paths)), funcs.StateNames(paths)}, err
	})
	a.err = cmp.Or(a.err, err)
	return l
}

// pathOf returns the path of an SLS, or "".
func (a *analysis) pathOf(env, sls string) string {
	base, l := strings.ReplaceAll(sls, ".", "/"), a.list(env)
	for _, path := range []string{base + ".sls", base + "/init.sls"} {
		if l.has(path) {
			return path
		}
	}
	return ""
}

// matching returns the paths that a name may stand for, if not all of it is unknown.
func (a *analysis) matching(env, name string) []string {
	prefix, _, vague := strings.Cut(name, harm.Unknown)
	if !vague {
		return []string{name}
	} else if name == harm.Unknown {
		return nil
	}
	candidates := a.list(env).under(prefix)
	a.work += len(candidates)
	found := glob.Filter(strings.ReplaceAll(name, harm.Unknown, "*"), candidates)
	return found[:min(len(found), maxMatches)]
}

// read returns a file's text.
func (a *analysis) read(f file) (text string, found bool) {
	a.reached[f] = true
	if text, ok := a.texts[f]; ok {
		a.work += len(text) / 64
		return text, true
	}
	data, err := a.files.Read(a.ctx, f.env, f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		a.err = cmp.Or(a.err, err)
	}
	a.work += len(data) / 64
	if text = textfile.Clean(data); err == nil && len(text) <= maxKept && len(a.texts) < maxMatches {
		a.texts[f] = text
	}
	return text, err == nil
}

// served returns the files that a salt:// address may name.
func (a *analysis) served(source string) (files []file) {
	name, env, ok := builtin.ParseSource(source, a.env)
	if !ok {
		return nil
	}
	if harm.IsVague(env) {
		env = a.env
	}
	l := a.list(env)
	for _, path := range a.matching(env, name) {
		if l.has(path) {
			files = append(files, file{env, path})
		}
	}
	a.open = a.open || len(files) == 0 || harm.IsVague(name)
	return files
}

// take adds the findings and files of other notes.
func (a *analysis) take(other *notes, onlyEarly bool) {
	for f := range other.findings {
		if f.InPreview || !onlyEarly {
			f.InPreview = f.InPreview || a.inPreview
			a.findings[f] = true
		}
	}
	maps.Copy(a.reached, other.reached)
	a.open = a.open || other.open
}
