package salt

import (
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/value"
)

// report prints outcomes as they come, or holds them for the end, and decides the exit code.
type report struct {
	*command
	function string
	held     map[string]any // by node; nil if results are printed as they come

	returned, worst            int
	failed, silent, notPresent []string
}

func (c *command) newReport(function string) *report {
	r := &report{command: c, function: function}
	if c.static || function == "sys.doc" && !c.batch.given() {
		r.held = map[string]any{}
	}
	return r
}

func (r *report) count(o remote.Outcome) {
	r.worst = max(r.worst, o.Code())
	switch {
	case o.Disconnected():
		r.notPresent = append(r.notPresent, o.ID)
	case !o.State.Returned():
		r.silent = append(r.silent, o.ID)
	case o.Code() != 0:
		r.failed = append(r.failed, o.ID)
		fallthrough
	default:
		r.returned++
	}
}

func (r *report) add(o remote.Outcome) error {
	r.count(o)
	data, out := o.Value()
	returned := o.State.Returned()
	if !returned && !r.hideTimeout && (r.out.Name == "table" || r.out.Name == "newline_values_only") {
		r.warn("%s: %s", o.ID, data) // the one outputter leaves out the reason, the other the id
	}
	switch {
	case r.hideTimeout && !returned:
		return nil
	case r.held != nil:
		r.held[o.ID] = data
		return nil
	case r.batch.given() && returned:
		return r.out.Print(value.MapOf("retcode", o.Retcode, "jid", o.JID, o.ID, data), out, 0)
	}
	return r.out.Print(value.MapOf(o.ID, data), out, o.Code())
}

func (r *report) finish() (err error) {
	switch {
	case r.held != nil && r.function == "sys.doc":
		err = r.printDocs()
	case r.static:
		out := ""
		if r.out.Name == "highstate" || strings.HasPrefix(r.function, "state.") && !strings.Contains(r.function, ",") {
			out = "highstate"
		}
		err = r.out.Print(value.From(r.held), out, 0)
	case r.summary && r.output.Name == "" && !r.batch.given():
		r.printSummary()
	}
	if err != nil || r.worst == 0 {
		return err
	}
	exit := &optparse.Exit{Code: 1, Message: "ERROR: Minions returned with non-zero exit code"}
	if r.batch.given() && !r.static {
		exit.Code = r.worst // as in Salt
	}
	return exit
}

func (r *report) printSummary() {
	const rule = "-------------------------------------------"
	missing := len(r.silent) + len(r.notPresent)
	r.out.Linef("\n\n%s\nSummary\n%[1]s", rule)
	r.out.Linef("# of minions targeted: %d", r.returned+missing)
	r.out.Linef("# of minions returned: %d", r.returned)
	r.out.Linef("# of minions that did not return: %d", missing)
	r.out.Linef("# of minions with errors: %d", len(r.failed))
	name := func(label string, ids []string) {
		if r.verbose && len(ids) > 0 {
			r.out.Linef("Minions %s: %s", label, strings.Join(slices.Sorted(slices.Values(ids)), " "))
		}
	}
	name("not connected", r.notPresent)
	name("not responding", r.silent)
	name("with failures", r.failed)
	r.out.Linef(rule)
}

// printDocs shows each function's documentation once, whichever nodes gave it.
func (r *report) printDocs() error {
	docs := map[string]any{}
	for _, id := range slices.Sorted(maps.Keys(r.held)) {
		given, ok := r.held[id].(*value.Map)
		if !ok {
			r.warn("%s: %s", id, value.Str(r.held[id]))
		}
		for name, doc := range given.All() {
			if !value.Truthy(docs[value.Str(name)]) && value.Truthy(doc) {
				docs[value.Str(name)] = doc
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(docs)) {
		if r.output.Name == "" {
			r.out.Linef("%s:\n%s\n", name, value.Str(docs[name]))
		} else if err := r.out.Print(value.MapOf(name, docs[name]), "nested", 0); err != nil {
			return err
		}
	}
	return nil
}
