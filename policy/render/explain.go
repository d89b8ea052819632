package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// Origin returns the place in the source that wrote the key or item at a path
// of map keys and list indexes. If the path leaves the data, it returns the
// last place that it reached, and false.
func (r *Result) Origin(path ...any) (Position, bool) {
	at, found := Position{File: r.file}, false
	if document := r.parsed(); document != nil {
		var last yaml.Position
		last, found = document.At(path...)
		at = r.locate(r.text.Offset(last.Line, last.Column))
	}
	return at, found
}

// Blame returns a fault in the key or item at a path as an error in the source,
// and whether the data has that path.
func (r *Result) Blame(cause error, path ...any) (*Error, bool) {
	whole := &Error{Position: Position{File: r.file}, Err: cause}
	document := r.parsed()
	if document == nil {
		return whole, false
	}
	at, found := document.At(path...)
	if err := r.text.Blame(r.text.Offset(at.Line, at.Column), cause); err.Line > 0 {
		err.Rendered = ""
		return err, found
	}
	return whole, found
}

func (r *Result) parsed() *yaml.Document {
	if r.document == nil {
		return nil
	}
	document, _ := r.document() // only JSON can fail here, and then has no positions
	return document
}

func (r *Result) locate(offset int) Position {
	return cmp.Or(r.text.Origin(offset), Position{File: r.file})
}

// Warning is something that renders, but may not mean what its author meant.
type Warning struct {
	Position
	// Kind is "interpolation", "renderer", "jinja-option" or a [yaml.TrapKind].
	Kind    string
	Message string
}

func (w Warning) String() string { return w.Position.String() + ": " + w.Message }

func (r *Result) note(kind, format string, args ...any) {
	r.notes = append(r.notes, Warning{Position{File: r.file}, kind, fmt.Sprintf(format, args...)})
}

// Warnings looks for traps in the file. It reports each place once, however
// often a loop passed it.
func (r *Result) Warnings() []Warning {
	warnings := slices.Clone(r.notes)
	document := r.parsed()
	if document == nil {
		return warnings
	}
	seen := map[Position]bool{}
	add := func(offset int, kind, message string) {
		if at := r.locate(offset); !seen[at] {
			seen[at] = true
			warnings = append(warnings, Warning{at, kind, message})
		}
	}
	for _, offset := range r.misread() {
		add(offset, "interpolation", "YAML does not read this unquoted string as the same text; add | yaml_encode or | json")
	}
	for _, trap := range document.Traps {
		if offset := r.text.Offset(trap.Line, trap.Column); !isFileMode(trap, r.text.Text[:offset]) {
			add(offset, string(trap.Kind), trap.String())
		}
	}
	return warnings
}

// isFileMode reports whether a trap is the 0644 of a mode, which states read rightly.
func isFileMode(trap yaml.Trap, before string) bool {
	key := strings.TrimRight(before, " ")
	return trap.Kind == yaml.TrapLeadingZero && (strings.HasSuffix(key, "mode:") || strings.HasSuffix(key, "umask:"))
}

// misread returns the offsets of the strings that {{ }} wrote as a whole
// unquoted value, and that YAML takes for something else: "no" for false, or
// "a #1" for "a". Numbers that read back the same, and lists or maps written
// out on purpose, pass.
func (r *Result) misread() []int {
	text, copied := r.text.Text, 0
	var marked strings.Builder
	suspects := map[any]int{}
	for start, end := range r.text.Interpolations() {
		if end == len(text) && end > start && text[end-1] == '\n' {
			end-- // the file's last newline has no span of its own
		}
		before, after := strings.TrimRight(text[:start], " "), strings.TrimLeft(text[end:], " ")
		isValue := len(before) < start && (strings.HasSuffix(before, ":") || strings.HasSuffix(before, "-"))
		if isValue && (after == "" || after[0] == '\n' || after[0] == '#') && !survives(text[start:end]) {
			marker := "brine-marker-" + strconv.Itoa(start)
			marked.WriteString(text[copied:start] + marker)
			suspects[marker], copied = start, end
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	// Only a marker that loads as a value of its own stood outside quotes and block scalars.
	data, _ := yaml.Load(marked.String() + text[copied:])
	var offsets []int
	eachString(data, func(s string) {
		if offset, ok := suspects[s]; ok {
			offsets = append(offsets, offset)
		}
	})
	slices.Sort(offsets)
	return offsets
}

func survives(s string) bool {
	if strings.Contains(s, "\n") || s != "" && strings.ContainsRune(`[{"'`, rune(s[0])) {
		return true
	}
	data, err := yaml.Load("- " + s)
	items, _ := value.Items(data)
	return err == nil && len(items) == 1 && value.Str(items[0]) == s
}

func eachString(data any, visit func(string)) {
	switch v := data.(type) {
	case string:
		visit(v)
	case *value.Map:
		for _, item := range v.All() {
			eachString(item, visit)
		}
	case *value.List:
		for _, item := range v.Items {
			eachString(item, visit)
		}
	}
}
