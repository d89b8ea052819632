// Package reaction decides what an event leads to. [Compile] turns a reactor SLS
// into actions, and a [Rule] is the condition of an event-rule.
//
// An event's data stays data. Whatever a template prints that YAML could take for
// more than a word is held back while the file is read, and put into the values
// afterwards, so it can add no key, argument or target.
package reaction

import (
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
)

// The clients: what kind of function an action calls.
const (
	Local  = "local" // on nodes
	Runner = "runner"
	Wheel  = "wheel"
	Caller = "caller" // an execution function, on the master itself
)

// Action is one thing to start.
type Action struct {
	ID       string
	Client   string
	Function string
	Args     []any
	Kwargs   *value.Map

	// The rest is for Local alone.
	Target, TargetType, Delimiter string
	// Options are Salt's other publish fields, such as ret.
	Options *value.Map
}

// Event is what is reacted to.
type Event struct {
	Tag  string
	Node string // the node that is proved to have sent it, if one did
	Data any
}

// Subject is the node that sent the event or, for one of the masters' own such
// as salt/key, the one that it names. It may be empty.
func (e Event) Subject() string {
	if data, ok := e.Data.(*value.Map); ok && e.Node == "" {
		return data.Text("id")
	}
	return e.Node
}

// fromNode reports whether a node chose any of the data. One that signs in chooses its id.
func (e Event) fromNode() bool { return e.Node != "" || e.Tag == "salt/auth" || e.Tag == "salt/key" }

func (e Event) context() *value.Map { return value.MapOf("tag", e.Tag, "data", value.Copy(e.Data)) }

// Rule picks events.
type Rule struct {
	Tag string // a glob
	// Where holds globs that the data must match, by paths such as "data:level".
	Where map[string]string
}

// Matches reports whether the rule is for an event.
func (r Rule) Matches(e Event) bool {
	if !glob.Match(r.Tag, e.Tag) {
		return false
	}
	for path, pattern := range r.Where {
		if found, ok := value.Traverse(e.Data, path, ":"); !ok || !glob.Match(pattern, value.Str(found)) {
			return false
		}
	}
	return true
}
