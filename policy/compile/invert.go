package compile

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// maxRepeats bounds a quirk of Salt's that would make long lists quadratic:
// see [inverter.targets].
const maxRepeats = 16

// inverter turns use, use_in and the _in requisites into extensions.
type inverter struct {
	*High
	extensions []*state
	byTarget   map[string]*state
	bySLS      map[string][]*state
	byName     map[string]Ref
	problems   Problems
}

func isInverted(key string) bool {
	switch key {
	case "require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in", "use", "use_in":
		return true
	}
	return false
}

// isCopied reports whether use copies an argument.
func isCopied(key string) bool {
	switch key {
	case "name", "names", "require", "watch", "prereq", "onfail", "onfail_stop", "onchanges":
		return false
	}
	return !isInverted(key)
}

func (h *High) invert() Problems {
	v := h.newInverter()
	disabled := h.compiler.setting("disabled_requisites")
	for _, s := range h.states {
		for _, d := range s.decls {
			for _, a := range d.args {
				if key, _ := a.first(); isInverted(key) && !slices.Contains(disabled, key) {
					v.apply(s, d, a)
				}
			}
		}
	}
	return append(v.problems, h.extend(v.extensions, true)...)
}

func (h *High) newInverter() *inverter {
	v := &inverter{High: h, byTarget: map[string]*state{}, bySLS: map[string][]*state{}, byName: map[string]Ref{}}
	for _, s := range h.states {
		v.bySLS[s.sls] = append(v.bySLS[s.sls], s)
		for _, d := range s.decls {
			if i := d.index("name"); i >= 0 {
				_, name := d.args[i].first()
				if text, ok := name.(string); ok && v.byName[text] == (Ref{}) {
					v.byName[text] = Ref{d.module, s.id}
				}
			}
		}
	}
	return v
}

func (v *inverter) apply(s *state, d *decl, a arg) {
	key, _ := a.first()
	for _, t := range v.targets(s, a) {
		switch key {
		case "use":
			for _, model := range v.find(t.Ref, true) {
				v.copyArgs(model.decl(t.Module), s, d, t.at)
			}
		case "use_in":
			for _, user := range v.find(t.Ref, true) {
				v.copyArgs(d, user, user.decl(t.Module), t.at)
			}
		default:
			v.addRequisite(t, strings.TrimSuffix(key, "_in"), s, d)
		}
	}
}

// inverse is a state that an _in requisite or a use points at.
type inverse struct {
	Ref
	repeats int
	at      place
}

// targets reads the items of an _in requisite. Salt applies each item again for
// every later one, up to the next "sls:", and state.show_lowstate shows that.
func (v *inverter) targets(s *state, a arg) (targets []inverse) {
	key, body := a.first()
	items, isList := value.Items(body)
	pairs, _ := body.(*value.Map)
	for module, name := range pairs.All() {
		items = append(items, value.MapOf(module, name))
	}
	repeated := 0 // the first target that is still being repeated
	for i, item := range items {
		at := a.place().child(key, i)
		ref, ok := v.resolve(item)
		switch {
		case !ok:
			continue
		case strings.Contains(ref.Module, "."):
			verifier{s, &v.problems}.dotted(at, ref.Module)
			continue
		case ref.Module == "sls" || !isList:
			repeated = len(targets)
		}
		for repeated < len(targets) && targets[repeated].repeats == maxRepeats {
			repeated++
		}
		for j := range targets[repeated:] {
			targets[repeated+j].repeats++
		}
		if ref.Module != "sls" {
			targets = append(targets, inverse{ref, 1, at})
			continue
		}
		for _, member := range v.bySLS[ref.Name] {
			for _, d := range member.decls {
				targets = append(targets, inverse{Ref{d.module, member.id}, 1, at})
			}
		}
	}
	return targets
}

// resolve finds the module of an item that has none. Salt passes over such an
// item if it matches no state.
func (v *inverter) resolve(item any) (Ref, bool) {
	name, bare := item.(string)
	if !bare {
		module, target := arg{item: item}.first()
		return Ref{module, value.Str(target)}, module != ""
	}
	if s, ok := v.byID[name]; ok && len(s.decls) > 0 {
		return Ref{s.decls[0].module, name}, true
	}
	ref, ok := v.byName[name]
	return ref, ok
}

// extension returns what is to be laid over one module of a state.
func (v *inverter) extension(ref Ref, at place) (*state, *decl) {
	ext, ok := v.byTarget[ref.Name]
	if !ok {
		ext = &state{id: ref.Name, at: at}
		v.extensions, v.byTarget[ref.Name] = append(v.extensions, ext), ext
	}
	if ext.decl(ref.Module) == nil {
		ext.decls = append(ext.decls, &decl{module: ref.Module, at: at})
	}
	return ext, ext.decl(ref.Module)
}

func (v *inverter) addRequisite(t inverse, key string, s *state, d *decl) {
	ext, more := v.extension(t.Ref, t.at)
	ext.sls, ext.env = s.sls, s.env
	if more.index(key) < 0 {
		more.add(arg{value.MapOf(key, &value.List{}), &t.at, -1})
	}
	_, refs := more.args[more.index(key)].first()
	list := refs.(*value.List)
	for range t.repeats {
		list.Items = append(list.Items, value.MapOf(d.module, s.id))
	}
}

// copyArgs gives d the arguments of model that it lacks.
func (v *inverter) copyArgs(model *decl, s *state, d *decl, at place) {
	_, more := v.extension(Ref{d.module, s.id}, at)
	for _, a := range model.args {
		if key, _, ok := a.only(); ok && isCopied(key) && d.index(key) < 0 {
			more.add(a)
		}
	}
}
