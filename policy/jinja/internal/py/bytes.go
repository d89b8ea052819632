package py

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// bytesMethods derives most methods from those of strings.
func bytesMethods(ofText []*Builtin) []*Builtin {
	defs := []*Builtin{
		Def("decode(self, encoding='utf-8', errors='strict')", func(c Call) any {
			return c.Made(decode(c.Args[0].([]byte), c.Text(1), c.Text(2)))
		}),
		Def("hex(self)", func(c Call) any { return c.Made(hex.EncodeToString(c.Args[0].([]byte))) }),
	}
	textOnly := strings.Fields("encode format format_map casefold maketrans translate isdecimal isidentifier isnumeric isprintable")
	for _, method := range ofText {
		b := *method
		b.fn = func(c Call) any {
			c.Args = slices.Clone(c.Args)
			for i, arg := range c.Args {
				c.Args[i] = c.recode(arg, func(v any) any { return widen(c, v, b.defaults[i]) })
			}
			return c.recode(method.fn(c), narrow)
		}
		if !slices.Contains(textOnly, b.Name) {
			defs = append(defs, &b)
		}
	}
	return defs
}

// recode converts a value, or the items of a list or tuple.
func (r *Run) recode(v any, convert func(any) any) any {
	if _, ok := value.Items(v); !ok {
		return convert(v)
	}
	items := r.Append(nil, r.Items(v)...)
	for i := range items {
		items[i] = convert(items[i])
	}
	if _, ok := v.(value.Tuple); ok {
		return value.Tuple(items)
	}
	return value.NewList(items...)
}

// highBytes is where bytes outside ASCII stand in a string: among the private
// characters, which have no case and are no space.
const highBytes = 0xe000

func widen(c Call, v, fallback any) any {
	data, ok := v.([]byte)
	if s, isText := Text(v); isText && s != fallback {
		panic(Errorf("%s() of bytes needs bytes, not a string", c.Name()))
	} else if !ok {
		return v
	}
	c.Reserve(3 * len(data))
	var b strings.Builder
	for _, char := range data {
		b.WriteRune(rune(char) + rune(char>>7)*highBytes)
	}
	return b.String()
}

func narrow(v any) any {
	s, ok := v.(string)
	if !ok {
		return v
	}
	data := make([]byte, 0, len(s))
	for _, char := range s {
		data = append(data, byte(char))
	}
	return data
}

func codecName(encoding string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(encoding), "-", ""), "_", "")
}

// highest returns the last character that an encoding has.
func highest(encoding string) rune {
	switch codecName(encoding) {
	case "utf8":
		return utf8.MaxRune
	case "ascii", "usascii":
		return 0x7f
	case "latin1", "iso88591":
		return 0xff
	}
	panic(Errorf("the encoding %s is not supported; use utf-8, ascii or latin-1", Brief(encoding)))
}

// Encode is str.encode.
func (r *Run) Encode(s, encoding, errors string) []byte {
	r.Reserve(2 * len(s))
	var out []byte
	if codecName(encoding) == "utf16le" { // as PowerShell wants its commands
		for _, unit := range utf16.Encode([]rune(s)) {
			out = binary.LittleEndian.AppendUint16(out, unit)
		}
		return out
	}
	last := highest(encoding)
	if last == utf8.MaxRune {
		return []byte(s)
	}
	for _, c := range s {
		switch {
		case c <= last:
			out = append(out, byte(c))
		case errors == "replace":
			out = append(out, '?')
		case errors == "backslashreplace":
			out = append(out, asciiEscape(c)...)
		case errors == "xmlcharrefreplace":
			out = fmt.Appendf(out, "&#%d;", c)
		case errors != "ignore":
			panic(Errorf("%s cannot encode %q", encoding, c))
		}
	}
	return out
}

func decode(data []byte, encoding, errors string) string {
	var b strings.Builder
	last := highest(encoding)
	for i, size := 0, 1; i < len(data); i += size {
		c := rune(data[i])
		if last == utf8.MaxRune {
			c, size = utf8.DecodeRune(data[i:])
		}
		switch {
		case c <= last && (c != utf8.RuneError || size > 1):
			b.WriteRune(c)
		case errors == "replace":
			b.WriteRune(utf8.RuneError)
		case errors != "ignore":
			panic(Errorf("%s cannot decode the byte at position %d", encoding, i))
		}
	}
	return b.String()
}
