package compile

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Verify checks the shape of each state. The error is [Problems].
func (h *High) Verify() error { return h.verify().err() }

func (h *High) verify() (problems Problems) {
	for _, s := range h.states {
		if s.hidden() {
			continue
		}
		for _, d := range s.decls {
			verifier{s, &problems}.decl(d)
		}
	}
	return problems
}

// hidden reports whether Salt takes the ID for bookkeeping of its own.
func (s *state) hidden() bool { return strings.HasPrefix(s.id, "__") }

// String names the state in a message.
func (s *state) String() string { return fmt.Sprintf("state '%s' in SLS '%s'", s.id, s.sls) }

type verifier struct {
	state *state
	*Problems
}

// shape reports whether a declaration is a list, as it must be.
func (v verifier) shape(d *decl) bool {
	switch s := v.state; {
	case d.malformed && d.body == nil:
		v.add(d.at, "ID '%s' in SLS '%s' contains a short declaration (%s) with a trailing colon. When not passing any arguments to a state, the colon must be omitted.", s.id, s.sls, d.module)
	case d.malformed:
		v.add(d.at, "State '%s' in SLS '%s' is not formed as a list; start each argument with a dash", s.id, s.sls)
	}
	return !d.malformed
}

func (v verifier) decl(d *decl) {
	if !v.shape(d) {
		return
	}
	var functions []string
	for _, a := range d.args {
		switch item := a.item.(type) {
		case string:
			if functions = append(functions, item); strings.Contains(strings.TrimSpace(item), " ") {
				v.add(a.place(), `The function "%s" in %s has whitespace; perhaps this is an argument that is missing a ":"`, item, v.state)
			}
		case *value.Map:
			v.arg(a, item)
		}
	}
	if len(functions) == 0 {
		v.add(d.at, "No function declared in %s", v.state)
	} else if len(functions) > 1 {
		v.add(d.at, "Too many functions declared in %s. Please choose one of the following: %s", v.state, strings.Join(functions, ", "))
	}
}

func (v verifier) arg(a arg, m *value.Map) {
	if names, ok := m.Lookup("names"); ok && !isList(names) {
		v.add(a.place(), "The 'names' argument in %s needs to be formed as a list", v.state)
	}
	key, refs := a.first()
	if !isRequisite(key) {
		return
	}
	list, ok := value.Items(refs)
	if !ok {
		v.add(a.place(), "The %s statement in %s needs to be formed as a list", key, v.state)
	}
	for i, item := range list {
		if _, isText := item.(string); isText {
			continue
		}
		switch module, _, ok := (arg{item: item}).only(); {
		case !ok:
			v.add(a.place().child(key, i), "Requisite declaration %s in %s is not formed as a single key dictionary", value.Repr(item), v.state)
		case strings.Contains(module, "."):
			v.dotted(a.place().child(key, i), module)
		}
	}
	if m.Len() > 1 {
		v.add(a.place(), "Multiple dictionaries defined in argument of %s; start each argument with a dash", v.state)
	}
}

func (v verifier) dotted(at place, module string) {
	meant, _, _ := strings.Cut(module, ".")
	v.add(at, "Invalid requisite type '%s' in %s. Requisite types must not contain dots, did you mean '%s'?", module, v.state, meant)
}

func isList(v any) bool {
	_, ok := value.Items(v)
	return ok
}
