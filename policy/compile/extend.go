package compile

import (
	"cmp"
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// extend lays extensions over the states that they name. If strict, a state is
// found by its ID only if it already has the extension's first module.
func (h *High) extend(extensions []*state, strict bool) (problems Problems) {
	excluded, _ := h.exclusions()
	for _, ext := range extensions {
		if len(ext.decls) == 0 {
			problems.add(ext.at, "The extension of ID '%s' in SLS '%s' is empty", ext.id, ext.sls)
			continue
		}
		ref := Ref{ext.decls[0].module, ext.id}
		switch targets := h.find(ref, strict); {
		case len(targets) == 0:
			problems.missing(ext.at, ref, "Cannot extend ID '%s' in '%s:%s'. It is not part of the high state as a %s state; include the SLS that declares it, or check the spelling",
				ext.id, ext.env, ext.sls, ref.Module)
		case len(targets) > 1:
			problems.add(ext.at, "Cannot extend ID '%s' in '%s:%s'. It could mean %s or %s; use the ID", ext.id, ext.env, ext.sls, targets[0], targets[1])
		case !slices.Contains(excluded, ext.sls):
			h.extendState(targets[0], ext, verifier{ext, &problems})
		}
	}
	return problems
}

func (h *High) extendState(s, ext *state, v verifier) {
	for _, more := range ext.decls {
		d := s.decl(more.module)
		if !v.shape(more) {
			continue
		}
		apply := (*decl).extend
		if d == nil {
			d, apply = &decl{module: more.module, at: more.at}, (*decl).add
			s.decls = append(s.decls, d)
		}
		for _, a := range more.args {
			apply(d, a)
			h.indexArg(s, d, a)
		}
	}
}

// extend replaces the function or argument that a repeats, or adds to a requisite.
func (d *decl) extend(a arg) {
	key, v := a.first()
	_, isFunction := a.item.(string)
	more, moreIsList := value.Items(v)
	found := false
	for i, old := range d.args {
		oldKey, oldValue := old.first()
		_, wasFunction := old.item.(string)
		list, isList := oldValue.(*value.List)
		switch same := key != "" && key == oldKey; {
		case same && isRequisite(key) && isList && moreIsList:
			list.Items, found = append(list.Items, more...), true
		case same, isFunction && wasFunction:
			d.args[i], found = a, true
		case key == "name" && oldKey == "names":
			d.args[i] = a
		}
	}
	if !found {
		d.add(a)
	}
}

// find returns the state with an ID, or else those that a name may stand for.
func (h *High) find(ref Ref, strict bool) []*state {
	if s, ok := h.byID[ref.Name]; ok && (!strict || s.decl(ref.Module) != nil) {
		return []*state{s}
	}
	return h.named(ref)
}

// named returns the states in which any argument of a module has a text as its
// value: Salt looks at more than the name. The index is built on first use, and
// keeps values that were replaced since, so each hit is checked.
func (h *High) named(ref Ref) []*state {
	if h.byArg == nil {
		h.byArg = map[Ref][]*state{}
		for _, s := range h.states {
			for _, d := range s.decls {
				for _, a := range d.args {
					h.indexArg(s, d, a)
				}
			}
		}
	}
	found := slices.DeleteFunc(slices.Clone(h.byArg[ref]), func(s *state) bool {
		return !slices.ContainsFunc(s.decl(ref.Module).args, func(a arg) bool {
			_, v, ok := a.only()
			return ok && v == ref.Name
		})
	})
	slices.SortFunc(found, func(a, b *state) int { return cmp.Compare(a.seq, b.seq) })
	return slices.Compact(found)
}

func (h *High) indexArg(s *state, d *decl, a arg) {
	_, v, ok := a.only()
	if text, isText := v.(string); ok && isText && h.byArg != nil {
		ref := Ref{d.module, text}
		h.byArg[ref] = append(h.byArg[ref], s)
	}
}

// exclusions returns the globs of SLS, and the IDs, that are excluded.
func (h *High) exclusions() (sls []string, ids map[string]bool) {
	ids = map[string]bool{}
	for _, item := range h.excludes {
		if name, ok := item.(string); ok {
			sls = append(sls, name)
		}
		switch key, v, ok := (arg{item: item}).only(); {
		case ok && key == "sls":
			sls = append(sls, value.Str(v))
		case ok && key == "id":
			ids[value.Str(v)] = true
		}
	}
	return sls, ids
}

// included returns the states that no exclude names.
func (h *High) included() []*state {
	patterns, ids := h.exclusions()
	return slices.DeleteFunc(slices.Clone(h.states), func(s *state) bool {
		return ids[s.id] || slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, s.sls) })
	})
}
