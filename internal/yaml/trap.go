package yaml

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// TrapKind names a way in which an unquoted scalar misleads.
type TrapKind string

// The kinds of trap.
const (
	TrapBase60      TrapKind = "base-60"        // 16:10 is 970
	TrapLeadingZero TrapKind = "leading-zero"   // 0644 is 644, which is harmless in a file mode
	TrapFloat       TrapKind = "float"          // 3.10 is 3.1
	TrapBool        TrapKind = "boolean"        // no, on and their kin are booleans
	TrapSpace       TrapKind = "no-break-space" // pasted from a web page, it neither indents nor ends a key
)

// NoBreakSpace looks like a space, but is text to YAML.
const NoBreakSpace = "\u00a0"

// Trap is an unquoted scalar whose value no longer reads as it was written.
type Trap struct {
	Position
	Kind  TrapKind
	Text  string
	Value any
}

// String gives the cause and the cure.
func (t Trap) String() string {
	if t.Kind == TrapSpace {
		return fmt.Sprintf("%+q has a no-break space, which is read as text; type a plain space, or quote the text", t.Text)
	}
	return fmt.Sprintf("%s is read as %s; write '%[1]s' if it is meant as text", t.Text, value.Repr(t.Value))
}

func (b *builder) noteTrap(n *node, v any) {
	if kind := trapKind(n.Value); kind != "" {
		b.traps = append(b.traps, Trap{Position{n.Line, n.Column}, kind, n.Value, v})
	}
}

func trapKind(s string) TrapKind {
	_, digits := cutSign(s)
	switch kind := classify(s); {
	case strings.HasPrefix(digits, NoBreakSpace), strings.HasSuffix(s, NoBreakSpace), strings.Contains(s, ":"+NoBreakSpace):
		return TrapSpace
	case kind == kindBool && !strings.EqualFold(s, "true") && !strings.EqualFold(s, "false"):
		return TrapBool
	case kind != kindInt && kind != kindFloat:
		return ""
	case strings.Contains(s, ":"):
		return TrapBase60
	case len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]):
		return TrapLeadingZero
	case kind == kindFloat && madeOf(digits, "0123456789.") && strings.HasSuffix(s, "0") && !strings.HasSuffix(s, ".0"):
		return TrapFloat
	}
	return ""
}
