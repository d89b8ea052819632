// Package textfile undoes what editors do to a text file, so that an SLS,
// pillar, top or config file means the same wherever it was saved.
package textfile

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Clean returns a file's text as UTF-8 with LF line ends. It drops a byte order
// mark, and decodes UTF-16 that starts with one. Other bytes are left alone.
func Clean(data []byte) string {
	text := string(data)
	switch {
	case strings.HasPrefix(text, "\xff\xfe"):
		text = fromUTF16(data, binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff"):
		text = fromUTF16(data, binary.BigEndian)
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// Line returns a file's line by its number, from 1, or "" if there is none.
func Line(data []byte, number int) string {
	for line := range strings.SplitSeq(Clean(data), "\n") {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}
