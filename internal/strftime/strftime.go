// Package strftime formats times as Python does on Linux, in the C locale.
package strftime

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Format is t.strftime(format). An unknown directive is left as it is.
func Format(t time.Time, format string) string {
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(format, "%")
		if rest == "" {
			return b.String() + format
		}
		b.WriteString(before)
		unpadded := rest[0] == '-' && len(rest) > 1
		if unpadded {
			rest = rest[1:]
		}
		text := directive(t, rest[0])
		for unpadded && len(text) > 1 && (text[0] == '0' || text[0] == ' ') {
			text = text[1:]
		}
		b.WriteString(text)
		format = rest[1:]
	}
}

var layouts = [256]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'c': time.ANSIC,
	'd': "02", 'e': "_2", 'D': "01/02/06", 'x': "01/02/06", 'F': time.DateOnly,
	'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04", 'p': "PM", 'P': "pm",
	'r': "03:04:05 PM", 'R': "15:04", 'S': "05", 'T': time.TimeOnly, 'X': time.TimeOnly,
	'y': "06", 'Y': "2006", 'z': "-0700", 'Z': "MST",
}

func directive(t time.Time, letter byte) string {
	if layout := layouts[letter]; layout != "" {
		return t.Format(layout)
	}
	isoYear, isoWeek := t.ISOWeek()
	sinceSunday := int(t.Weekday())
	sinceMonday := (sinceSunday + 6) % 7
	switch letter {
	case '%':
		return "%"
	case 'n':
		return "\n"
	case 't':
		return "\t"
	case 'C':
		return fmt.Sprintf("%02d", t.Year()/100)
	case 'f':
		return fmt.Sprintf("%06d", t.Nanosecond()/1000)
	case 'G':
		return strconv.Itoa(isoYear)
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'l':
		return fmt.Sprintf("%2d", (t.Hour()+11)%12+1)
	case 's':
		return strconv.FormatInt(t.Unix(), 10)
	case 'u':
		return strconv.Itoa(sinceMonday + 1)
	case 'w':
		return strconv.Itoa(sinceSunday)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceSunday)/7)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceMonday)/7)
	case 'V':
		return fmt.Sprintf("%02d", isoWeek)
	}
	return string([]byte{'%', letter})
}
