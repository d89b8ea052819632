package cmd

import (
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// statefulness reads the argument stateful.
func (o options) statefulness() (stateful bool, dryRun string) {
	settings, _ := value.Items(o.Stateful)
	if len(settings) == 0 {
		return o.Stateful == true, ""
	}
	first, _ := settings[0].(*value.Map)
	return true, first.Text("test_name")
}

// interpret reads what a stateful command says of itself: a JSON object, or a
// last line of name=value pairs.
func interpret(outcome *value.Map) (report state.Report, err error) {
	if outcome.Text("stdout") == "" {
		return state.Report{Comment: outcome.Text("stderr")}, nil
	}
	var said *value.Map
	var before string
	if parsed, err := pyjson.Load(outcome.Text("stdout")); err == nil {
		if said, _ = parsed.(*value.Map); said == nil {
			return report, state.Failf("script JSON output must be a JSON object (e.g., {})!")
		}
	} else if before, said = lastPairs(outcome.Text("stdout")); said == nil {
		return state.Report{Changes: outcome}, state.Failf("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.")
	}
	if comment, ok := said.Delete("comment"); ok {
		report.Comment = value.Str(comment)
	}
	switch changed, ok := said.Lookup("changed"); strings.ToLower(value.Str(changed)) {
	case "true", "yes", "1":
		report.Changes = outcome.Clone()
		report.Changes.Update(said)
		report.Changes.Set("stdout", before)
	case "false", "no", "0":
	default:
		if ok {
			err = state.Failf("Failed parsing boolean value: %s", value.Str(changed))
		}
	}
	return report, err
}

// lastPairs splits output into its last line, read as pairs, and what comes
// before. pairs is nil if the line holds anything else.
func lastPairs(output string) (before string, pairs *value.Map) {
	end := strings.LastIndexByte(strings.TrimRight(output, " \t\r\n"), '\n')
	words, err := proc.Split(output[end+1:])
	if err != nil {
		return "", nil
	}
	pairs = &value.Map{}
	for _, word := range words {
		if strings.Count(word, "=") != 1 {
			return "", nil
		}
		name, text, _ := strings.Cut(word, "=")
		pairs.Set(name, text)
	}
	if end < 0 { // of a single line, Salt reports all but the last character
		_, size := utf8.DecodeLastRuneInString(output)
		end = len(output) - size
	}
	return output[:end], pairs
}
