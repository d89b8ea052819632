package caller

import (
	"slices"
	"strings"
)

// Persons who are no user.
const (
	// Root is whoever controls a master's machine.
	Root = "root"
	// Anybody is among the Makers of a login that proves no name, as one by a shared secret.
	Anybody = "*"
)

// Persons names everybody who may be behind a request. A local caller is also
// [Root], since the name that they give is not proved.
func (c Caller) Persons() []string {
	persons := append([]string{strings.ToLower(c.User)}, c.Makers...)
	if c.Local {
		persons = append(persons, Root, strings.TrimPrefix(persons[0], "sudo_"))
	}
	slices.Sort(persons)
	return slices.Compact(persons)
}

// IsAnyOf reports whether the caller may be one of another request's [Caller.Persons].
func (c Caller) IsAnyOf(persons []string) bool {
	return slices.ContainsFunc(c.Persons(), func(person string) bool { return slices.Contains(persons, person) })
}

// AsMaker gives the Makers of a key or a password that the caller makes. What
// root makes has none: root can rewrite the cluster's state in any case.
func (c Caller) AsMaker() []string {
	if c.Local {
		return nil
	}
	return c.Persons()
}
