// Package yaml reads and writes YAML as Salt does.
//
// [Load] gives the data of a document: YAML 1.1, except that 0644 is decimal,
// dates stay text and a repeated key is an error. [Parse] also tells where each
// key and item stands, and which scalars may not mean what they seem to; it
// costs more, so a hot path calls Load and parses again to explain a failure.
// [Dump] writes the same bytes as PyYAML with libyaml.
//
// The syntax is read by go.yaml.in/yaml/v4. Scalars, tags, merge keys and the
// emitter are our own, because no Go library treats them as Salt does. So is a
// short cut for Load through the plainest documents, which most are.
package yaml

import (
	"fmt"

	"github.com/brinemesh/brine/internal/value"
)

// Limits on one document. Nesting is limited to [value.MaxDepth].
const (
	// MaxBytes is the size of the text.
	MaxBytes = 32 << 20
	// MaxAliased is the number of values that aliases may stand for, in all.
	MaxAliased = 1 << 20
	// MaxMarks is the number of marks that may begin a value, in a document that takes a syntax
	// tree. One that [Load] reads without may have [value.MaxElements] values.
	MaxMarks = 1 << 19
)

// Position is a place in the text. Lines and columns count characters, from 1.
type Position struct{ Line, Column int }

// Error is a fault in a document, and the only kind of error that loading gives.
type Error struct {
	Line, Column int
	Msg          string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Msg)
}

// Load returns the data of a single document, which is nil if there is none.
// Its strings may share memory with text.
// An alias shares the list or map of its anchor, as in Python.
func Load(text string) (any, error) {
	if v, ok := loadQuick(text); ok {
		return v, nil
	}
	return loadFull(text)
}

func loadFull(text string) (any, error) {
	root, err := compose(text)
	if root == nil || err != nil {
		return nil, err
	}
	b := builder{text: text}
	built, err := b.build(root, 0)
	return built.value, err
}

// Document is data together with what is known of its text.
type Document struct {
	Value any
	// Traps lists the scalars that may not mean what their author meant.
	Traps   []Trap
	outline *outline
}

// Parse is [Load], with positions and traps.
func Parse(text string) (*Document, error) { return parse(builder{text: text, explain: true}) }

// ParseRepeats is [Parse] for text in which a key may be repeated. The later
// ones become a [value.Tuple] of the key and a number.
func ParseRepeats(text string) (*Document, error) {
	return parse(builder{text: text, explain: true, repeats: true})
}

func parse(b builder) (*Document, error) {
	root, err := compose(b.text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return &Document{}, nil
	}
	built, err := b.build(root, 0)
	if err != nil {
		return nil, err
	}
	return &Document{Value: built.value, Traps: b.traps, outline: built.outline}, nil
}

// At follows a path of map keys and list indexes, and returns the position of
// the last key or item. If the path leaves the document, it returns the last
// position that it reached, and false. Changes to Value do not affect it.
func (d *Document) At(path ...any) (Position, bool) {
	at, o := Position{1, 1}, d.outline
	for _, step := range path {
		if o == nil {
			return at, false
		}
		found, ok := o.members.Lookup(value.From(step))
		if !ok {
			return at, false
		}
		at, o = found.(member).at, found.(member).inner
	}
	return at, true
}

// outline maps the keys of a map, or the indexes of a list, to members.
type outline struct{ members value.Map }

type member struct {
	at    Position
	inner *outline
}
