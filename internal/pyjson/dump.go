package pyjson

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// Options are the arguments of json.dumps. The zero Options are those of
// salt.utils.json.dumps: one line, keys in order, non-ASCII text as it is.
type Options struct {
	// Indent is the text of one level, such as four spaces. Empty means one line.
	Indent string
	// Multiline breaks lines even if Indent is empty, as indent=0 does.
	Multiline   bool
	SortKeys    bool
	EnsureASCII bool
	// ItemSeparator is ", " unless set, or "," where lines are broken.
	ItemSeparator string
	// KeySeparator is ": " unless set.
	KeySeparator string
	// Default replaces a value that JSON has no form for, such as bytes.
	// Without it, such a value is an error.
	Default func(v any) (any, error)
}

// Dump is json.dumps. It also takes the Go types that [value.From] converts,
// and refuses to write more than [value.MaxText] bytes.
func Dump(v any, o Options) (string, error) {
	o.Multiline = o.Multiline || o.Indent != ""
	if o.Multiline {
		o.ItemSeparator = cmp.Or(o.ItemSeparator, ",")
	}
	o.ItemSeparator = cmp.Or(o.ItemSeparator, ", ")
	o.KeySeparator = cmp.Or(o.KeySeparator, ": ")
	w := writer{Options: o}
	if err := w.value(v, 0); err != nil {
		return "", err
	}
	return w.out.String(), nil
}

type writer struct {
	Options
	out strings.Builder
}

func (w *writer) value(v any, depth int) error {
	if depth > value.MaxDepth {
		return value.ErrTooDeep
	}
	if w.out.Len()+depth*len(w.Indent) > value.MaxText {
		return fmt.Errorf("JSON text is larger than %d MiB", value.MaxText>>20)
	}
	switch v := value.From(v).(type) {
	case string:
		w.string(v)
	case *value.List:
		return w.array(v.Items, depth)
	case value.Tuple:
		return w.array(v, depth)
	case *value.Map:
		return w.object(v, depth)
	default:
		text, ok := literal(v)
		if !ok {
			return w.other(v, depth)
		}
		w.out.WriteString(text)
	}
	return nil
}

func (w *writer) other(v any, depth int) error {
	if w.Default == nil {
		return fmt.Errorf("object of type %s is not JSON serializable", value.TypeName(v))
	}
	v, err := w.Default(v)
	if err != nil {
		return err
	}
	return w.value(v, depth+1)
}

// literal returns the text of null, a boolean or a number.
func literal(v any) (string, bool) {
	switch v := v.(type) {
	case nil:
		return "null", true
	case bool:
		return strconv.FormatBool(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case *big.Int:
		return v.String(), true
	case float64:
		switch {
		case math.IsNaN(v):
			return "NaN", true
		case math.IsInf(v, 1):
			return "Infinity", true
		case math.IsInf(v, -1):
			return "-Infinity", true
		}
		return value.FormatFloat(v), true
	}
	return "", false
}

func (w *writer) array(items []any, depth int) error {
	return w.group("[]", len(items), depth, func(i int) error { return w.value(items[i], depth+1) })
}

func (w *writer) object(m *value.Map, depth int) error {
	at := m.At
	if w.SortKeys && m.Len() > 1 {
		keys, ok := m.SortedKeys()
		if !ok {
			return errors.New("cannot sort keys of different types")
		}
		at = func(i int) (any, any) {
			item, _ := m.Lookup(keys[i])
			return keys[i], item
		}
	}
	return w.group("{}", m.Len(), depth, func(i int) error {
		key, item := at(i)
		name, ok := key.(string)
		if !ok {
			if name, ok = literal(key); !ok {
				return fmt.Errorf("keys must be str, int, float, bool or None, not %s", value.TypeName(key))
			}
		}
		w.string(name)
		w.out.WriteString(w.KeySeparator)
		return w.value(item, depth+1)
	})
}

func (w *writer) group(brackets string, n, depth int, member func(int) error) error {
	w.out.WriteByte(brackets[0])
	for i := range n {
		if i > 0 {
			w.out.WriteString(w.ItemSeparator)
		}
		w.newline(depth + 1)
		if err := member(i); err != nil {
			return err
		}
	}
	if n > 0 {
		w.newline(depth)
	}
	w.out.WriteByte(brackets[1])
	return nil
}

func (w *writer) newline(depth int) {
	if w.Multiline {
		w.out.WriteByte('\n')
		for range depth {
			w.out.WriteString(w.Indent)
		}
	}
}

func (w *writer) string(s string) {
	w.out.WriteByte('"')
	from := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c != '"' && c != '\\' && (c <= '~' || !w.EnsureASCII) {
			i++
			continue
		}
		w.out.WriteString(s[from:i])
		r, size := utf8.DecodeRuneInString(s[i:])
		w.escape(r)
		i += size
		from = i
	}
	w.out.WriteString(s[from:])
	w.out.WriteByte('"')
}

func (w *writer) escape(r rune) {
	if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
		w.out.WriteByte('\\')
		w.out.WriteByte(`"\bfnrt`[i])
		return
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&w.out, `\u%04x`, unit)
	}
}
