package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

// Kind is the sort of thing that a [Rule] lets one run.
type Kind string

// The kinds of rule.
const (
	Function Kind = "function" // on nodes
	Runner   Kind = "runner"
	Wheel    Kind = "wheel"
	Runbook  Kind = "runbook"
)

// Nodes selects nodes. The zero value stands for all of them.
type Nodes struct {
	Target string `cbor:"1,keyasint,omitempty"`
	Type   string `cbor:"2,keyasint,omitempty"` // "group" or "compound"
}

// Among gives those of ids that are known to be selected.
type Among func(selected Nodes, ids []string) ([]string, error)

// Rule allows some calls.
type Rule struct {
	Kind Kind `cbor:"1,keyasint"`
	// Name is a glob, or in a rule of Salt's a regular expression for the name's start.
	Name  string `cbor:"2,keyasint,omitempty"`
	Nodes Nodes  `cbor:"3,keyasint,omitempty"`
	// Salt marks a rule from Salt's config. Such a rule must cover all of a job's nodes by itself.
	Salt bool `cbor:"4,keyasint,omitempty"`
	// Module confines a rule to one module, whose functions Name is then matched against.
	Module string `cbor:"5,keyasint,omitempty"`
	// Args and Kwargs must be given, and begin with a match of these regular expressions.
	Args   []string          `cbor:"6,keyasint,omitempty"`
	Kwargs map[string]string `cbor:"7,keyasint,omitempty"`
}

// ACL lists what the holder of [Run] may run. An empty one allows nothing.
type ACL []Rule

// Refusal says what an ACL lacks, as the end of a sentence that begins "may not".
type Refusal string

func (r Refusal) Error() string { return string(r) }

// AllowsJob gives a [Refusal] unless each function of fun, which has commas between
// several, may run with its arguments on every one of ids.
func (a ACL) AllowsJob(fun string, args []any, ids []string, among Among) error {
	names := strings.Split(fun, ",")
	for i, name := range names {
		own := args
		if len(names) > 1 {
			if own = nil; i < len(args) {
				own, _ = value.Items(args[i])
			}
		}
		if err := a.allowsFunction(name, own, ids, among); err != nil {
			return err
		}
	}
	return nil
}

func (a ACL) allowsFunction(name string, args []any, ids []string, among Among) error {
	left, named := slices.Clone(ids), false
	for _, r := range a {
		if !r.matches(Function, name, args) {
			continue
		}
		if named = true; r.Nodes == (Nodes{}) {
			return nil
		}
		members, err := among(r.Nodes, ids)
		if err != nil {
			return err
		}
		if r.Salt && len(members) < len(ids) {
			continue
		}
		members = slices.Sorted(slices.Values(members))
		left = slices.DeleteFunc(left, func(id string) bool { _, in := slices.BinarySearch(members, id); return in })
		if len(left) == 0 && len(ids) > 0 {
			return nil
		}
	}
	switch {
	case !named || len(left) == 0:
		return a.lacks(Function, name)
	case len(left) == 1:
		return Refusal(fmt.Sprintf("run %s on %s", name, left[0]))
	case len(left) == len(ids):
		return Refusal(fmt.Sprintf("run %s on these %d nodes", name, len(ids)))
	}
	return Refusal(fmt.Sprintf("run %s on %s and %d more", name, left[0], len(left)-1))
}

// Allows gives a [Refusal] unless a runner, a wheel function or a runbook may be run.
func (a ACL) Allows(kind Kind, name string, args []any) error {
	if slices.ContainsFunc(a, func(r Rule) bool { return r.matches(kind, name, args) }) {
		return nil
	}
	return a.lacks(kind, name)
}

// Lists is [ACL.Allows] for a call whose arguments were allowed earlier.
func (a ACL) Lists(kind Kind, name string) error {
	if slices.ContainsFunc(a, func(r Rule) bool { return r.names(kind, name) }) {
		return nil
	}
	return a.lacks(kind, name)
}

func (a ACL) lacks(kind Kind, name string) Refusal {
	what := fmt.Sprintf("run the %s %.200s", kind, name)
	if slices.ContainsFunc(a, func(r Rule) bool { return len(r.Args)+len(r.Kwargs) > 0 && r.names(kind, name) }) {
		what += " with these arguments"
	}
	return Refusal(what)
}

func (r Rule) names(kind Kind, name string) bool {
	if r.Module != "" {
		var inside bool
		if name, inside = strings.CutPrefix(name, r.Module+"."); !inside {
			return false
		}
	}
	if r.Salt {
		return r.Kind == kind && begins(r.Name, name)
	}
	return r.Kind == kind && glob.Match(r.Name, name)
}

func (r Rule) matches(kind Kind, name string, list []any) bool {
	if !r.names(kind, name) {
		return false
	}
	if len(r.Args)+len(r.Kwargs) == 0 {
		return true
	}
	args, kwargs := saltargs.Split(list)
	for i, pattern := range r.Args {
		if i >= len(args) || !begins(pattern, value.Str(args[i])) {
			return false
		}
	}
	for key, pattern := range r.Kwargs {
		if given, ok := kwargs.Lookup(key); !ok || !begins(pattern, value.Str(given)) {
			return false
		}
	}
	return !slices.ContainsFunc(args, r.overrides)
}

// overrides reports whether an argument is text that would set a keyword to what the rule forbids.
func (r Rule) overrides(arg any) bool {
	text, _ := arg.(string)
	key, given, ok := saltargs.Keyword(text)
	pattern, limited := r.Kwargs[key]
	return ok && limited && !begins(pattern, given)
}

// begins is Python's re.match. A pattern that is faulty or too slow matches nothing.
func begins(pattern, text string) bool {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false
	}
	match, err := re.Match(text)
	return err == nil && match != nil
}
