package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
)

// firstOrder is the order of the first state that names none.
const firstOrder = 10000

// loader gathers SLS into high data.
type loader struct {
	*High
	loaded    map[Name]bool
	nextOrder int64
	problems  Problems
}

func (c *Compiler) newLoader() *loader {
	return &loader{High: &High{compiler: c, byID: map[string]*state{}}, loaded: map[Name]bool{}, nextOrder: firstOrder}
}

// Load renders SLS, whose names may be globs, and all that they include. The
// error is [Problems], and comes with whatever could be loaded.
func (c *Compiler) Load(names []Name) (*High, error) {
	l := c.newLoader()
	for _, pattern := range names {
		for _, name := range l.expand(pattern) {
			if !l.load(name, nil, 0) {
				l.missing(place{}, name, fmt.Sprintf("No matching sls found for '%s' in env '%s'", name.SLS, name.Env))
			}
		}
	}
	return l.High, l.problems.err()
}

// LoadData is Load for states that are given as data, as to state.high.
func (c *Compiler) LoadData(sls string, data any) (*High, error) {
	l := c.newLoader()
	l.add(&File{Name: Name{c.env(), sls}}, data, nil, 0)
	return l.High, l.problems.err()
}

// LoadSource is Load for one SLS that is not in the tree. name may be "".
func (c *Compiler) LoadSource(name string, source []byte) (*High, error) {
	f := &File{Name: Name{c.env(), name}, Path: cmp.Or(name, "<template>"), call: c.call, source: append([]byte{}, source...)}
	f.Result, f.Err = c.renderer.Render(c.call.Ctx, render.Input{Saltenv: f.Env, SLS: name, Path: f.Path, Source: f.source})
	l := c.newLoader()
	l.addFile(f, nil, 0)
	return l.High, l.problems.err()
}

// expand returns the SLS that match a glob or, if none does, the glob itself.
func (l *loader) expand(pattern Name) []Name {
	var names []Name
	if !glob.IsLiteral(pattern.SLS) {
		available, _ := l.compiler.States(pattern.Env) // missing reports a failure
		for _, sls := range glob.Filter(pattern.SLS, available) {
			names = append(names, Name{pattern.Env, sls})
		}
	}
	if names == nil {
		return []Name{pattern}
	}
	return names
}

// load adds an SLS unless it is there already, and reports whether it exists.
func (l *loader) load(name Name, by *includer, depth int) bool {
	if l.loaded[name] {
		return true
	}
	if ctx := l.compiler.call.Ctx; ctx.Err() != nil {
		if len(l.problems) == 0 {
			l.problems.failed(place{}, "Compiling stopped before SLS '"+name.String()+"'", context.Cause(ctx))
		}
		return true
	}
	f := l.compiler.File(name)
	if f == nil {
		return false
	}
	l.loaded[name] = true
	l.addFile(f, by, depth)
	return true
}

func (l *loader) addFile(f *File, by *includer, depth int) {
	if f.Err != nil {
		l.problems.failed(place{file: f}, "Rendering SLS '"+f.String()+"' failed", f.Err)
	} else {
		l.Files = append(l.Files, f)
		l.add(f, f.Result.Data, by, depth)
	}
}

// missing reports an SLS that does not exist, with the likeliest reason.
func (l *loader) missing(at place, name Name, message string) {
	available, err := l.compiler.States(name.Env)
	if err != nil {
		l.problems.failed(at, message, err)
		return
	}
	hint := suggest.Hint(name.SLS, available)
	if envs, err := l.compiler.Envs(); err == nil && len(available) == 0 && !slices.Contains(envs, name.Env) {
		hint = fmt.Sprintf("; there is no saltenv '%s'%s", name.Env, suggest.Hint(name.Env, envs))
	}
	l.problems.add(at, "%s%s", message, hint)
}

// add declares a file's states, loads what it includes, and only then numbers
// its own states, so that they run after those.
func (l *loader) add(f *File, data any, by *includer, depth int) {
	root := place{file: f}
	body, ok := data.(*value.Map)
	if !ok && value.Truthy(data) {
		l.problems.add(root, "SLS %s does not render to a dictionary", f.SLS)
	}
	first := len(l.states)
	for key, v := range body.All() {
		switch at := root.child(key); key {
		case "include":
		case "extend":
			l.addExtends(at, v)
		case "exclude", "__exclude__":
			l.addExcludes(at, v)
		case "__extend__":
			list, _ := value.Items(v)
			for i, extend := range list {
				l.addExtends(at.child(i), extend)
			}
		default:
			l.addState(at, key, v, by)
		}
	}
	own := l.states[first:]
	if includes, ok := body.Lookup("include"); ok {
		l.addIncludes(root.child("include"), includes, &includer{f.SLS, by}, depth+1)
	}
	if auto, set := l.compiler.call.Opts.Lookup("state_auto_order"); !set || value.Truthy(auto) {
		l.number(own)
	}
}

func (l *loader) number(states []*state) {
	for _, s := range states {
		for _, d := range s.decls {
			if !d.malformed && d.index("order") < 0 {
				d.add(arg{value.MapOf("order", l.nextOrder), &d.at, -1})
				l.nextOrder++
			}
		}
	}
}

func (l *loader) addIncludes(at place, includes any, by *includer, depth int) {
	list, ok := value.Items(includes)
	if !ok {
		l.problems.add(at, "Include Declaration in SLS %s is not formed as a list", at.file.SLS)
	}
	if len(list) > 0 && depth > MaxIncludeDepth {
		l.problems.add(at, "Includes are nested more than %d deep in SLS %s", MaxIncludeDepth, at.file.SLS)
		return
	}
	for i, item := range list {
		pattern, problem := includeName(at.file, item)
		if problem != "" {
			l.problems.add(at.child(i), "%s in SLS '%s'", problem, at.file.Name)
			continue
		}
		// Salt expands a glob in the includer's environment, whichever it names.
		names := l.expand(Name{at.file.Env, pattern.SLS})
		if names[0].SLS == pattern.SLS {
			names = l.expand(pattern)
		}
		for _, name := range names {
			if name.Env = pattern.Env; !l.load(name, by, depth) {
				l.missing(at.child(i), name, fmt.Sprintf("Specified SLS %s in saltenv %s is not available, but SLS '%s' includes it", name.SLS, name.Env, at.file.Name))
			}
		}
	}
}

// Includes lists what the rendered SLS at a path includes, with globs as they are written.
func Includes(sls Name, path string, data any) (names []Name) {
	body, _ := data.(*value.Map)
	list, _ := value.Items(body.Get("include"))
	for _, item := range list {
		if name, problem := includeName(&File{Name: sls, Path: path}, item); problem == "" {
			names = append(names, name)
		}
	}
	return names
}

// includeName reads an item of include: a name, perhaps relative, or ENV: NAME.
func includeName(from *File, item any) (_ Name, problem string) {
	env := from.Env
	if m, _ := item.(*value.Map); m.Len() > 0 {
		var key any
		key, item = m.At(m.Len() - 1)
		env = value.Str(key)
	}
	sls, ok := item.(string)
	if !ok {
		return Name{}, fmt.Sprintf("The include %s is not the name of an SLS", value.Repr(item))
	}
	rest := strings.TrimLeft(sls, ".")
	up := len(sls) - len(rest)
	if up == 0 {
		return Name{env, sls}, ""
	}
	parents := strings.Split(from.SLS, ".")
	if strings.HasSuffix("/"+from.Path, "/init.sls") {
		parents = append(parents, "init")
	}
	if up > len(parents) {
		return Name{}, fmt.Sprintf("The relative include '%s' goes beyond top level package", sls)
	}
	return Name{env, strings.Join(append(parents[:len(parents)-up], rest), ".")}, ""
}
