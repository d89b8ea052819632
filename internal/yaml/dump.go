package yaml

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/value"
)

// Flow is PyYAML's default_flow_style.
type Flow int

// The styles of lists and maps.
const (
	FlowLeaves Flow = iota // None: brackets for those that hold only scalars
	FlowNever              // False
	FlowAlways             // True
)

// Options are the arguments of yaml.dump. The zero Options are those of
// salt.utils.yaml.safe_dump, except for SortKeys.
type Options struct {
	Flow Flow
	// SortKeys sorts each map whose keys have an order, as Salt does, unless
	// the map is marked as Ordered.
	SortKeys bool
	// SortOrdered makes SortKeys sort those too, as Salt's serializer does.
	SortOrdered bool
	// Indent is from 2 to 9; anything else means 2.
	Indent int
	// Width is the column past which lines fold: 80 unless set, none if negative.
	Width int
	// EscapeUnicode is allow_unicode=False, PyYAML's own default.
	EscapeUnicode bool
	// Quote is default_style: a single or a double quote, to put round every scalar.
	Quote byte
	// ExplicitStart and ExplicitEnd write the --- and ... markers.
	ExplicitStart, ExplicitEnd bool
	// NoAliases writes a list or map out each time that it occurs, instead of
	// once under an anchor.
	NoAliases bool
	// Default replaces a value that is not plain data. Without it, or if it gives
	// [errors.ErrUnsupported], such a value is written as NULL, as Salt does.
	Default func(v any) (any, error)
}

// Dump returns v as a document, with its final newline. It also takes the Go
// types that [value.From] converts, and refuses to write more than
// [value.MaxText] bytes.
func Dump(v any, o Options) (string, error) {
	r := representer{Options: o}
	root, err := r.represent(v, 0)
	if err != nil {
		return "", err
	}
	return emit(root, o)
}

type shape int

const (
	shapeScalar shape = iota
	shapeList
	shapeMap
)

// element is a value as the emitter needs it.
type element struct {
	shape    shape
	text     string
	kind     kind
	binary   bool
	children []*element // a map's keys and values in turn
	flow     bool
	anchor   string
	written  bool
}

type representer struct {
	Options
	seen     map[any]*element
	anchors  int
	elements int
}

func (r *representer) represent(v any, depth int) (*element, error) {
	if r.elements++; r.elements > value.MaxElements {
		return nil, fmt.Errorf("data has more than %d elements", value.MaxElements)
	}
	if depth > value.MaxDepth {
		return nil, value.ErrTooDeep
	}
	switch v := value.From(v).(type) {
	case nil:
		return &element{text: "null", kind: kindNull}, nil
	case bool:
		return &element{text: strconv.FormatBool(v), kind: kindBool}, nil
	case int64, *big.Int:
		return &element{text: value.Str(v), kind: kindInt}, nil
	case float64:
		return &element{text: formatFloat(v), kind: kindFloat}, nil
	case string:
		return &element{text: strings.ToValidUTF8(v, "\ufffd")}, nil
	case []byte:
		return &element{text: base64Lines(v), binary: true}, nil
	case value.Ext:
		return &element{text: v.String()}, nil
	case value.Tuple:
		return r.collection(shapeList, nil, v, depth)
	case *value.List:
		return r.collection(shapeList, v, v.Items, depth)
	case *value.Map:
		return r.collection(shapeMap, v, r.members(v), depth)
	}
	err := errors.ErrUnsupported
	if r.Default != nil {
		v, err = r.Default(v)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return &element{text: "NULL", kind: kindNull}, nil
	} else if err != nil {
		return nil, err
	}
	return r.represent(v, depth+1)
}

func (r *representer) members(m *value.Map) []any {
	var keys []any
	if r.SortKeys && m.Len() > 1 && (!m.Ordered || r.SortOrdered) {
		keys, _ = m.SortedKeys()
	}
	members := make([]any, 0, 2*m.Len())
	for i := range m.Len() {
		key, item := m.At(i)
		if keys != nil {
			key = keys[i]
			item, _ = m.Lookup(key)
		}
		members = append(members, key, item)
	}
	return members
}

// collection represents a list or map; one that was met before gets an anchor.
func (r *representer) collection(s shape, identity any, members []any, depth int) (*element, error) {
	if e := r.seen[identity]; e != nil {
		if e.anchor == "" {
			r.anchors++
			e.anchor = fmt.Sprintf("id%03d", r.anchors)
		}
		return e, nil
	}
	e := &element{shape: s, children: make([]*element, len(members)), flow: r.Flow != FlowNever}
	if identity != nil && identity != (*value.Map)(nil) && !r.NoAliases {
		if r.seen == nil {
			r.seen = map[any]*element{}
		}
		r.seen[identity] = e
	}
	for i, member := range members {
		child, err := r.represent(member, depth+1)
		if err != nil {
			return nil, err
		}
		e.children[i] = child
		if r.Flow == FlowLeaves && (child.shape != shapeScalar || child.binary || r.Quote != 0) {
			e.flow = false
		}
	}
	return e, nil
}

func formatFloat(f float64) string {
	text := value.FormatFloat(f)
	switch {
	case math.IsNaN(f):
		return ".nan"
	case math.IsInf(f, 0):
		return strings.Replace(text, "inf", ".inf", 1)
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}

func base64Lines(data []byte) string {
	const bytesPerLine = 57
	var lines strings.Builder
	for line := range slices.Chunk(data, bytesPerLine) {
		lines.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return lines.String()
}

const clockPattern = `([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?`

var timestamp = lazy.Regexp(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?` + clockPattern + `)$`)

// ambiguous reports whether a YAML 1.1 reader would take s, unquoted, for
// anything but text.
func ambiguous(s string) bool {
	return classify(s) != kindString || len(s) > 4 && s[4] == '-' && isDigit(s[0]) && timestamp().MatchString(s)
}
