package textedit

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Encoding is one of Python's codecs. The zero Encoding leaves bytes as they are.
type Encoding struct {
	name  string
	limit rune // the last character of a one-byte encoding
	order binary.ByteOrder
	mark  string
}

// FindEncoding looks up a codec by one of its names.
func FindEncoding(name string) (Encoding, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "", "utf8":
		return Encoding{}, nil
	case "utf8sig":
		return Encoding{mark: "\ufeff"}, nil
	case "ascii", "usascii":
		return Encoding{name: name, limit: unicode.MaxASCII}, nil
	case "latin1", "iso88591":
		return Encoding{name: name, limit: unicode.MaxLatin1}, nil
	case "utf16":
		return Encoding{name: name, order: binary.LittleEndian, mark: "\xff\xfe"}, nil
	case "utf16le":
		return Encoding{name: name, order: binary.LittleEndian}, nil
	case "utf16be":
		return Encoding{name: name, order: binary.BigEndian}, nil
	}
	return Encoding{}, fmt.Errorf("the encoding '%s' is not supported; use utf-8, utf-8-sig, ascii, latin-1, utf-16, utf-16-le or utf-16-be", name)
}

// Encode is str.encode. onError is strict, ignore or replace.
func (e Encoding) Encode(text, onError string) (string, error) {
	out := []byte(e.mark)
	switch {
	case e.order != nil:
		for _, unit := range utf16.Encode([]rune(text)) {
			out = append(out, 0, 0)
			e.order.PutUint16(out[len(out)-2:], unit)
		}
	case e.limit == 0:
		return e.mark + text, nil
	default:
		for _, r := range text {
			switch {
			case r <= e.limit:
				out = append(out, byte(r))
			case onError == "replace":
				out = append(out, '?')
			case onError != "ignore":
				return "", fmt.Errorf("%s has no character %q; use utf-8, or set encoding_errors to ignore or replace", e.name, r)
			}
		}
	}
	return string(out), nil
}

// Decode is bytes.decode.
func (e Encoding) Decode(data string) (string, error) {
	if e.order != nil && e.mark != "" && strings.HasPrefix(data, "\xfe\xff") {
		e.order, e.mark = binary.BigEndian, "\xfe\xff"
	}
	data = strings.TrimPrefix(data, e.mark)
	switch {
	case e.limit > 0:
		return widen(data), nil
	case e.order == nil:
		return data, nil
	case len(data)%2 == 1:
		return "", fmt.Errorf("the file is not in %s: it has an odd number of bytes", e.name)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = e.order.Uint16([]byte(data[2*i : 2*i+2]))
	}
	return string(utf16.Decode(units)), nil
}

// widen makes a character of each byte.
func widen(data string) string {
	var text strings.Builder
	text.Grow(len(data))
	for i := range len(data) {
		text.WriteRune(rune(data[i]))
	}
	return text.String()
}

// narrow undoes widen.
func narrow(text string) string {
	data, _ := Encoding{limit: unicode.MaxLatin1}.Encode(text, "replace")
	return data
}
