package compile

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// Kind is a kind of requisite.
type Kind uint8

// The requisites that order states. Where several lead from one state, those
// further down have the say in how far it moves forward.
const (
	Onfail Kind = iota
	OnfailAny
	OnfailAll
	Require
	RequireAny
	Onchanges
	OnchangesAny
	Watch
	WatchAny
	Prereq
)

var kindNames = [...]string{"onfail", "onfail_any", "onfail_all", "require", "require_any", "onchanges", "onchanges_any", "watch", "watch_any", "prereq"}

// String is the requisite's argument, such as "require_any".
func (k Kind) String() string { return kindNames[k] }

// isRequisite reports whether an argument is a list of references, which an
// extend adds to instead of replacing.
func isRequisite(key string) bool {
	return slices.Contains(kindNames[:], key) || key == "listen" || key == "prerequired" || key == "onfail_stop"
}

// Ref is one item of a requisite.
type Ref struct {
	// Module is a state module, "sls", or "id" for any module.
	Module string
	// Name is an ID, a name or an SLS, and may be a glob.
	Name string
}

func (r Ref) String() string { return r.Module + ": " + r.Name }

// ParseRef reads an item of a requisite: "name" or {module: name}.
func ParseRef(item any) (Ref, bool) {
	if name, ok := item.(string); ok {
		return Ref{"id", name}, true
	}
	module, v := arg{item: item}.first()
	name, ok := v.(string)
	return Ref{module, name}, ok
}

// isBlank reports whether an item names nothing, as "- file:" does. Salt
// passes over those, and templates rely on it.
func isBlank(item any) bool {
	m, _ := item.(*value.Map)
	_, v := arg{item: item}.first()
	return m.Len() > 0 && v == nil
}
