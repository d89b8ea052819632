package compile

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

func (l *loader) addState(at place, id, body any, by *includer) {
	if short, ok := body.(string); ok && strings.Contains(short, ".") {
		body = value.MapOf(short, &value.List{})
	}
	s := l.parseState(at, id, body)
	if s == nil {
		return
	}
	if other, taken := l.byID[s.id]; taken {
		l.problems.add(at, "Detected conflicting IDs, SLS IDs need to be globally unique.\n    The conflicting ID is '%s' and is found in SLS '%s:%s' and SLS '%s:%s'",
			s.id, other.env, other.sls, s.env, s.sls)
		return
	}
	s.includer, s.seq = by, len(l.states)
	l.states, l.byID[s.id] = append(l.states, s), s
}

func (l *loader) addExtends(at place, extends any) {
	byID, ok := extends.(*value.Map)
	if !ok {
		l.problems.add(at, "Extension value in SLS '%s' is not a dictionary", at.file.SLS)
	} else if l.extends == nil {
		l.extends = []*state{}
	}
	for id, body := range byID.All() {
		if s := l.parseState(at.child(id), id, body); s != nil {
			l.extends = append(l.extends, s)
		}
	}
}

func (l *loader) addExcludes(at place, excludes any) {
	list, ok := value.Items(excludes)
	if !ok {
		l.problems.add(at, "Exclude Declaration in SLS %s is not formed as a list", at.file.SLS)
	} else if l.excludes == nil {
		l.excludes = []any{}
	}
	l.Exclude(list...)
}

// parseState reads what stands under an ID. It returns nil if that is no state.
func (l *loader) parseState(at place, id, body any) *state {
	name, isText := id.(string)
	modules, isMap := body.(*value.Map)
	switch {
	case !isText:
		l.problems.add(at, "ID '%s' in SLS '%s' is not formed as a string, but is type %s. It may need to be quoted.", value.Str(id), at.file.SLS, value.TypeName(id))
		return nil
	case !isMap:
		l.problems.add(at, "ID %s in SLS %s is not a dictionary", name, at.file.SLS)
		return nil
	}
	s := &state{id: name, sls: at.file.SLS, env: at.file.Env, at: at}
	var dotted []*decl // Salt moves these behind the others
	for key, v := range modules.All() {
		text := value.Str(key)
		if strings.HasPrefix(text, "__") {
			s.annotate(text, v)
			continue
		}
		d := parseDecl(at.child(key), text, v)
		same := func(other *decl) bool { return other.module == d.module }
		switch earlier := slices.IndexFunc(dotted, same); {
		case d.module == text && earlier >= 0:
			s.decls = append(s.decls, dotted[earlier]) // Salt drops "file" after "file.managed"
			dotted = slices.Delete(dotted, earlier, earlier+1)
		case d.module == text:
			s.decls = append(s.decls, d)
		case earlier >= 0 || slices.ContainsFunc(s.decls, same):
			l.problems.add(d.at, "ID '%s' in SLS '%s' contains multiple state declarations of the same type; give each its own ID", name, s.sls)
		default:
			dotted = append(dotted, d)
		}
	}
	s.decls = append(s.decls, dotted...)
	return s
}

func (s *state) annotate(key string, v any) {
	switch key {
	case "__sls__":
		s.sls = value.Str(v)
	case "__env__":
		s.env = value.Str(v)
	default:
		s.extra = s.extra.Clone()
		s.extra.Set(key, v)
	}
}

// parseDecl reads "module: [function, args...]" or "module.function: [args...]".
func parseDecl(at place, key string, body any) *decl {
	list, ok := body.(*value.List)
	if !ok {
		return &decl{module: key, malformed: true, body: body, at: at}
	}
	module, rest, dotted := strings.Cut(key, ".")
	d := &decl{module: module, args: make([]arg, 0, len(list.Items)+2), at: at}
	for i, item := range list.Items {
		d.add(arg{item, &d.at, i})
	}
	if dotted {
		function, _, _ := strings.Cut(rest, ".")
		d.add(arg{function, &d.at, -1})
	}
	return d
}
