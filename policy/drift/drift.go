// Package drift works out, from the runs of a node's states, in what the node
// differs from them and since when. Start at [Record.After].
package drift

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

// Limits on what is kept of one node.
const (
	MaxPreviews = 8
	MaxStates   = 100 // of each preview
	MaxText     = 1024
	// MaxAge is how long a preview counts.
	MaxAge = 30 * 24 * time.Hour
)

// Record is what is known of one node.
type Record struct {
	Previews []Preview `cbor:"1,keyasint,omitempty"` // oldest first
}

// Preview is the latest run of one call.
type Preview struct {
	Call    Call      `cbor:"1,keyasint"`
	JID     string    `cbor:"2,keyasint"`
	Checked time.Time `cbor:"3,keyasint"`
	States  []State   `cbor:"4,keyasint,omitempty"` // those that differ
	Omitted int       `cbor:"5,keyasint,omitempty"`
}

// Call is what applies the states that a run covered.
type Call struct {
	Fun  string       `cbor:"1,keyasint"`
	Args value.Packed `cbor:"2,keyasint"`
}

// State is one that differs. That of a preview which failed as a whole has no Tag.
type State struct {
	Tag     string    `cbor:"1,keyasint,omitempty"`
	SLS     string    `cbor:"2,keyasint,omitempty"`
	Failed  bool      `cbor:"3,keyasint,omitempty"`
	Comment string    `cbor:"4,keyasint,omitempty"`
	Changes []byte    `cbor:"5,keyasint,omitempty"` // JSON
	Since   time.Time `cbor:"6,keyasint"`
}

// Parts takes a state's tag apart.
func (s State) Parts() (id, function, name string) {
	if parts := strings.Split(s.Tag, "_|-"); len(parts) == 4 {
		return parts[1], parts[0] + "." + parts[3], parts[2]
	}
	return s.Tag, "", ""
}

// Run is one run of states.
type Run struct {
	Call Call
	// Test is set for a preview, and Standard if it says what the node should be:
	// it was scheduled, or was of the plain highstate. Others may be mere trials.
	Test, Standard bool

	JID    string
	Time   time.Time
	Result any
}

// RunOf describes a job, and reports whether it runs states from the tree.
func RunOf(fun string, list []any, scheduled bool) (run Run, ok bool) {
	if !slices.Contains([]string{"state.apply", "state.test", "state.sls", "state.highstate"}, fun) {
		return run, false
	}
	args, given := saltargs.Split(list)
	kwargs := &value.Map{}
	for key, v := range given.All() {
		if name := value.Str(key); !slices.Contains([]string{"test", "queue", "concurrent"}, name) && !strings.HasPrefix(name, "__") {
			kwargs.Set(key, v)
		}
	}
	packed, err := value.Pack(value.NewList(saltargs.Join(args, kwargs)...))
	run = Run{Call: Call{"state.apply", packed}, Test: fun == "state.test" || value.Truthy(given.Get("test"))}
	run.Standard = run.Test && (scheduled || len(args)+kwargs.Len() == 0)
	// Beyond the first, those functions do not take the same arguments by position.
	return run, err == nil && len(packed) <= 4*MaxText && (len(args) == 0 || len(args) == 1 && fun != "state.highstate") && !kwargs.Has("mock")
}

func (c Call) split() (args []any, kwargs *value.Map) {
	list, _ := c.Args.Unpack() // RunOf packed it
	items, _ := value.Items(list)
	return saltargs.Split(items)
}

// Queued gives the call's arguments, such that it waits for a run that is under way.
func (c Call) Queued() value.Packed {
	args, kwargs := c.split()
	kwargs = kwargs.Clone()
	kwargs.Set("queue", true)
	packed, _ := value.Pack(value.NewList(saltargs.Join(args, kwargs)...)) // it has packed before
	return packed
}

// String is the call as on a command line, without the values of its keywords, which may be secrets.
func (c Call) String() string {
	args, kwargs := c.split()
	words := append([]string{c.Fun}, value.StrEach(args)...)
	for key := range kwargs.All() {
		words = append(words, value.Str(key)+"=...")
	}
	return strings.Join(words, " ")
}

// Equal reports whether two calls are the same.
func (c Call) Equal(other Call) bool { return c.Fun == other.Fun && slices.Equal(c.Args, other.Args) }

// Differs reports whether any state is known to differ.
func (r Record) Differs() bool {
	return slices.ContainsFunc(r.Previews, func(p Preview) bool { return len(p.States) > 0 })
}

// After gives the record as it stands after a run. A standard preview replaces
// the last of its kind, and it or a real run clears the states that succeeded.
func (r Record) After(run Run) (next Record) {
	results, _ := run.Result.(*value.Map)
	if run.Test && !run.Standard || results == nil && busy(run.Result) {
		return r
	}
	since, newest := map[string]time.Time{}, run.Standard
	for _, p := range r.Previews {
		same, later := p.Call.Equal(run.Call), p.Checked.After(run.Time)
		for _, s := range p.States {
			if known, seen := since[s.Tag]; (!seen || s.Since.Before(known)) && (same || s.Tag != "") {
				since[s.Tag] = s.Since
			}
		}
		if !later {
			p.States = slices.DeleteFunc(slices.Clone(p.States), func(s State) bool {
				return results.Map(s.Tag).Get("result") == true || s.Tag == "" && same && results != nil
			})
		}
		newest = newest && (!same || !later)
		if replaced := same && run.Standard && !later; !replaced && run.Time.Sub(p.Checked) < MaxAge {
			next.Previews = append(next.Previews, p)
		}
	}
	if newest {
		next.Previews = append(next.Previews, previewOf(run, results, since))
	}
	next.Previews = next.Previews[max(0, len(next.Previews)-MaxPreviews):]
	return next
}

// busy reports whether a node turned a run down because another was under way, which says nothing of drift.
func busy(result any) bool { return strings.Contains(value.Str(result), "is running as PID") }

func previewOf(run Run, results *value.Map, since map[string]time.Time) Preview {
	p := Preview{Call: run.Call, JID: run.JID, Checked: run.Time}
	add := func(s State) {
		if s.Since = cmp.Or(since[s.Tag], run.Time); len(p.States) < MaxStates && len(s.Tag) <= MaxText {
			p.States = append(p.States, s)
		} else {
			p.Omitted++
		}
	}
	if results == nil {
		add(State{Failed: true, Comment: textOf(run.Result)})
	}
	for tag, item := range results.All() {
		result, _ := item.(*value.Map)
		if result.Get("result") == true {
			continue
		}
		s := State{Tag: value.Str(tag), SLS: textOf(result.Text("__sls__")), Failed: result.Get("result") == false, Comment: textOf(result.Get("comment"))}
		if changes, err := value.Pack(result.Get("changes")); err == nil && len(changes) <= MaxText && value.Truthy(result.Get("changes")) {
			s.Changes = pyjson.Strict(changes)
		}
		add(s)
	}
	return p
}

func textOf(v any) string {
	text := value.Str(v)
	if lines, isList := value.Items(v); isList || v == nil {
		text = strings.Join(value.StrEach(lines), "\n")
	}
	return strings.ToValidUTF8(text[:min(len(text), MaxText)], "")
}
