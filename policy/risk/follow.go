package risk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// maxPillars is how many different inline pillars one rating follows.
const maxPillars = 16

// application is an include, or a call that applies an SLS.
type application struct {
	env, sls string // sls may be a glob
	// top, in place of sls, is the top file of a highstate; env may then be "" for all.
	top      string
	pillar   *value.Map
	inherits bool // whether it takes the pillar of the SLS that includes it
	// preview is set for test=True, and early if a preview of the caller makes the call too.
	preview, early bool
}

// follow adds all that the notes apply, and what those SLS do together. That may
// apply still more.
func (a *analysis) follow() {
	done, pillars := map[application]bool{}, map[*value.Map]bool{}
	for round := 0; round == 0 || round < maxNesting && len(a.applies) > 0; round++ {
		for len(a.applies) > 0 && a.failure() == nil {
			next := a.applies[0]
			a.applies = a.applies[1:]
			if next.inherits = false; len(pillars) > maxPillars && !pillars[next.pillar] {
				next.pillar = nil
			}
			if !done[next] {
				done[next], pillars[next.pillar] = true, true
				a.apply(next)
			}
		}
		a.combine()
		a.link(a.laid)
	}
}

func (a *analysis) apply(next application) {
	pattern := strings.ReplaceAll(next.sls, harm.Unknown, "*")
	if next.top != "" {
		a.highstate(next)
	} else if !glob.IsLiteral(pattern) {
		for _, next.sls = range glob.Filter(pattern, a.list(next.env).names) {
			a.applies = append(a.applies, next)
		}
	} else if path := a.pathOf(next.env, next.sls); path != "" {
		a.join(a.readSLS(file{next.env, path}, next.pillar), next)
		return
	}
	a.open = true
}

func (a *analysis) highstate(by application) {
	name := by.top
	if by.top = ""; a.top != nil && name == a.topFile() {
		for env, names := range a.top {
			for _, by.sls = range names {
				by.env = env
				a.applies = append(a.applies, by)
			}
		}
		return
	}
	envs := []string{by.env}
	if by.env == "" {
		var err error
		envs, err = a.files.Envs(a.ctx)
		a.err = cmp.Or(a.err, err)
	}
	for _, env := range envs {
		if a.list(env).has(name) {
			a.join(a.readTop(file{env, name}), by)
		}
	}
}

func (a *analysis) topFile() string {
	return strings.TrimPrefix(cmp.Or(a.options.Opts.Text("state_top"), "top.sls"), "salt://")
}

// join takes in the notes of an SLS or a top file.
func (a *analysis) join(n *notes, by application) {
	a.inPreview = by.early
	a.take(n, by.preview)
	a.inPreview = false
	for _, next := range n.applies {
		if by.preview && !next.inherits && !next.early {
			continue
		}
		if next.inherits {
			next.pillar, next.preview = by.pillar, by.preview
		}
		next.early = next.early || by.early
		a.applies = append(a.applies, next)
	}
	if !by.preview {
		a.states, a.extends = append(a.states, n.states...), append(a.extends, n.extends...)
		a.laid, a.runs = append(a.laid, n.laid...), append(a.runs, n.runs...)
	}
}

// combine rates states as extend, use and use_in change them.
func (a *analysis) combine() {
	uses := func(s declared) bool { return s.Args.Has("use") || s.Args.Has("use_in") }
	if len(a.extends) == 0 && !slices.ContainsFunc(a.states, uses) {
		return
	}
	byName := map[string][]declared{}
	for _, s := range a.states {
		byName[s.ID] = append(byName[s.ID], s)
		if name := s.Args.Text("name"); name != "" && name != s.ID {
			byName[name] = append(byName[name], s)
		}
	}
	for _, extend := range a.extends {
		a.in(extend.env, func() { a.extend(extend, byName[extend.ID]) })
	}
	for _, s := range a.states {
		for _, name := range referred(s.Args.Get("use")) {
			for _, used := range byName[name] {
				a.use(s, used)
			}
		}
		for _, name := range referred(s.Args.Get("use_in")) {
			for _, user := range byName[name] {
				a.use(user, s)
			}
		}
	}
}

func (a *analysis) extend(extend declared, bases []declared) {
	alone := true
	for _, base := range bases {
		if base.Module == extend.Module && a.work < maxWork {
			s := extend.State
			s.ID, s.Function, s.Args, alone = base.ID, cmp.Or(s.Function, base.Function), base.Args.Clone(), false
			s.Args.Update(extend.Args)
			a.state(s)
		}
	}
	if alone {
		a.state(extend.State)
	}
}

// use gives a state the arguments that it lacks, but for the name.
func (a *analysis) use(user, used declared) {
	if a.work > maxWork {
		return
	}
	s := user.State
	s.Args = used.Args.Clone()
	s.Args.Delete("name")
	s.Args.Delete("names")
	s.Args.Update(user.Args)
	a.in(user.env, func() { a.state(s) })
}

// referred returns the names in a requisite.
func referred(requisite any) (names []string) {
	items, _ := value.Items(requisite)
	for _, item := range items {
		if m, _ := item.(*value.Map); m.Len() > 0 {
			_, item = m.At(0)
		}
		names = append(names, value.Str(item))
	}
	return names
}
