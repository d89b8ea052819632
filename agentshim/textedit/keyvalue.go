package textedit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/value"
)

// KeyValue sets keys in a file of lines such as "key=value".
type KeyValue struct {
	Separator       string `arg:"separator" default:"=" help:"What stands between a key and its value."`
	Append          bool   `arg:"append_if_not_found" help:"Add missing keys at the end."`
	Prepend         bool   `arg:"prepend_if_not_found" help:"Add missing keys at the start."`
	Count           int    `arg:"count" default:"1" help:"How many lines of a key to keep, or -1 for all."`
	Uncomment       any    `arg:"uncomment" help:"Characters to take from the start of a line before looking for a key."`
	KeyIgnoreCase   bool   `arg:"key_ignore_case" help:"Match keys in any case."`
	ValueIgnoreCase bool   `arg:"value_ignore_case" help:"Leave a value that differs only in case."`
	Prune           bool   `arg:"prune" help:"Remove the lines of all other keys."`
}

// Outcome is what a [KeyValue] makes of a text.
type Outcome struct {
	Text             string
	Diff             []string // in a form of this state's own
	Changed, Deleted int
}

type setting struct {
	key   string
	value any
	room  int // lines that it may still have; negative for any number
}

// Edit gives each key of pairs its value.
func (k KeyValue) Edit(text string, pairs *value.Map) Outcome {
	var settings []*setting
	for key, v := range pairs.All() {
		settings = append(settings, &setting{value.Str(key), v, k.Count})
	}
	var out Outcome
	var lines, pruned []string
	for _, line := range linesOf(text) {
		bare := strings.TrimLeftFunc(line, unicode.IsSpace)
		if k.Uncomment != nil {
			bare = strings.TrimLeft(line, value.Str(k.Uncomment))
		}
		if k.Prune && !slices.ContainsFunc(settings, func(s *setting) bool { return strings.HasPrefix(k.fold(bare), k.fold(s.key)) }) {
			pruned = append(pruned, line)
			continue
		}
		for _, s := range settings {
			line = k.set(&out, s, line, bare)
		}
		lines = append(lines, line)
	}
	out.Text = k.addMissing(&out, strings.Join(lines, ""), settings)
	for _, line := range pruned {
		out.Diff = slices.Insert(out.Diff, min(1, len(out.Diff)), "- "+line)
	}
	out.Deleted = len(pruned)
	return out
}

func (k KeyValue) fold(key string) string {
	if k.KeyIgnoreCase {
		return strings.ToLower(key)
	}
	return key
}

// set returns what becomes of a line, which is bare without its comment marks.
func (k KeyValue) set(out *Outcome, s *setting, line, bare string) string {
	key, have, separated := strings.Cut(bare, k.Separator)
	if !separated || k.fold(key) != k.fold(s.key) {
		return line
	}
	room := s.room
	if room > 0 {
		s.room--
	}
	have, want := strings.TrimSpace(have), strings.TrimSpace(value.Str(s.value))
	same := have == want || k.ValueIgnoreCase && strings.EqualFold(have, want)
	if commented := len(bare) < len(line); commented && room <= 0 || !commented && same && room != 0 {
		return line
	}
	out.Diff, out.Changed = append(out.Diff, "- "+line), out.Changed+1
	if room == 0 {
		return ""
	}
	line = key + k.Separator + value.Str(s.value)
	note := line
	if _, isText := s.value.(string); !isText {
		note = fmt.Sprintf("%s (from %s type)", line, value.TypeName(s.value))
	}
	out.Diff = append(out.Diff, "+ "+note+Newline())
	return line + Newline()
}

func (k KeyValue) addMissing(out *Outcome, text string, settings []*setting) string {
	var rows, notes []string
	for _, s := range settings {
		if s.room > 0 && (k.Append || k.Prepend) {
			rows = append(rows, s.key+k.Separator+value.Str(s.value))
			notes = append(notes, "+ "+rows[len(rows)-1]+Newline())
		}
	}
	if out.Changed += len(rows); rows == nil {
		return text
	}
	if k.Append {
		out.Diff = slices.Concat(out.Diff, []string{"- <EOF>" + Newline()}, notes, []string{"+ <EOF>" + Newline()})
		return Append(text, rows...)
	}
	slices.Reverse(rows)
	slices.Reverse(notes)
	out.Diff = slices.Concat([]string{"  <SOF>" + Newline()}, notes, out.Diff)
	return Join(rows) + text
}
