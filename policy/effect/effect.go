// Package effect tells a call that only looks at a node from one that may change
// it. A function that it does not know counts as a change. Start at [Of].
package effect

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

// Effect is the most that a call can do. A larger one includes the smaller.
type Effect uint8

// The effects.
const (
	Read    Effect = iota // it reports on the node
	Preview               // it renders states or a configuration, and applies none
	Change
)

func (e Effect) String() string { return [...]string{"read", "preview", "change"}[e] }

// Call is one function of a job.
type Call struct {
	Fun    string
	Args   []any
	Kwargs *value.Map
}

// Calls takes a job apart. Several functions have commas between, and a list of arguments each.
func Calls(fun string, args []any) (calls []Call) {
	names := strings.Split(fun, ",")
	for i, name := range names {
		own := args
		if len(names) > 1 {
			if own = nil; i < len(args) {
				own, _ = value.Items(args[i])
			}
		}
		call := Call{Fun: name}
		call.Args, call.Kwargs = saltargs.Split(own)
		calls = append(calls, call)
	}
	return calls
}

// Of gives the effect of a job, from Salt's list of its arguments.
func Of(fun string, args []any) (most Effect) {
	for _, call := range Calls(fun, args) {
		most = max(most, call.Effect())
	}
	return most
}

// Effect gives the call's effect.
func (c Call) Effect() Effect {
	module, name, _ := strings.Cut(c.Fun, ".")
	switch {
	case module == "test" && glob.MatchAny("cross_test try try_", name): // they call any function
	case glob.MatchAny(reads(module), name):
		return Read
	case glob.MatchAny(previews(module), name), glob.MatchAny(testable(module), name) && c.Kwargs.Get("test") == true:
		return Preview
	case c.Fun == "file.find" && len(c.Args) <= 1 && !c.Kwargs.Has("delete") && !c.Kwargs.Has("exec"):
		return Read
	case c.Fun == "net.cli" && !slices.ContainsFunc(c.Args, mayAlter):
		return Read
	}
	return Change
}

// mayAlter reports whether a command for a device is anything but a plain "show".
func mayAlter(command any) bool {
	text := value.Str(command)
	stages := strings.Split(text, "|")
	filters := "include exclude begin section count match except grep json display no-more last inc i"
	return !strings.HasPrefix(text, "show ") || strings.ContainsAny(text, "\r\n;>&`$") || slices.ContainsFunc(stages[1:], func(stage string) bool {
		filter, _, _ := strings.Cut(strings.TrimSpace(stage), " ")
		return !glob.MatchAny(filters, filter)
	})
}
