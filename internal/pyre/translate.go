package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on the nesting of groups and on the count of a repeat.
const maxNesting, maxRepeat = 200, 1 << 20

// translator rewrites Python's syntax into the engine's, which is .NET's.
// Named groups become plain ones, because .NET would number them last.
type translator struct {
	rest     string
	out      []byte
	flags    Flags
	groups   int
	names    map[string]int
	open     []openGroup
	atom     int  // where in out the last repeatable item starts, or -1
	repeated bool // whether that item has its repeat already
}

type openGroup struct {
	start int
	outer Flags
}

func (t *translator) take(prefix string) bool {
	var found bool
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) until(end string) (string, error) {
	text, rest, found := strings.Cut(t.rest, end)
	if !found {
		return "", fmt.Errorf("missing %s", end)
	}
	t.rest = rest
	return text, nil
}

// item writes something that a repeat may follow.
func (t *translator) item(text string) {
	t.atom, t.repeated = len(t.out), false
	t.out = append(t.out, text...)
}

// mark writes something that no repeat may follow.
func (t *translator) mark(text string) {
	t.item(text)
	t.atom = -1
}

func (t *translator) run() error {
	for t.rest != "" {
		if err := t.step(t.next()); err != nil {
			return err
		}
	}
	if len(t.open) > 0 {
		return errors.New("missing ), unterminated subpattern")
	}
	return nil
}

func (t *translator) step(r rune) error {
	if t.flags&Verbose != 0 && strings.ContainsRune("# \t\n\r\v\f", r) {
		if r == '#' {
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		}
		return nil
	}
	switch r {
	case '\\':
		return t.escape()
	case '[':
		return t.class()
	case '(':
		return t.openGroup()
	case ')':
		return t.closeGroup()
	case '*', '+', '?':
		return t.repeat(string(r))
	case '{':
		return t.countedRepeat()
	case '|', '^', '$':
		t.mark(string(r))
	case '.':
		t.item(".")
	default:
		t.item(literal(r))
	}
	return nil
}

func (t *translator) repeat(text string) error {
	switch {
	case t.atom < 0:
		return errors.New("nothing to repeat")
	case t.repeated:
		return errors.New("multiple repeat")
	}
	t.out, t.repeated = append(t.out, text...), true
	if t.take("?") {
		t.out = append(t.out, '?')
	} else if t.take("+") {
		t.out = append(slices.Insert(t.out, t.atom, []byte("(?>")...), ')')
	}
	return nil
}

func (t *translator) countedRepeat() error {
	size := span(t.rest, digits+",", len(t.rest))
	counts := t.rest[:size]
	if size == 0 || strings.Count(counts, ",") > 1 || !strings.HasPrefix(t.rest[size:], "}") {
		t.item(literal('{'))
		return nil
	}
	for count := range strings.SplitSeq(counts, ",") {
		if n, _ := strconv.Atoi(count); n > maxRepeat {
			return fmt.Errorf("a repeat count is above %d", maxRepeat)
		}
	}
	t.rest = t.rest[size+1:]
	return t.repeat("{0" + counts + "}")
}

func (t *translator) begin(text string) error {
	if len(t.open) >= maxNesting {
		return fmt.Errorf("groups are nested more than %d deep", maxNesting)
	}
	t.open = append(t.open, openGroup{len(t.out), t.flags})
	t.mark(text)
	return nil
}

func (t *translator) closeGroup() error {
	if len(t.open) == 0 {
		return errors.New("unbalanced parenthesis")
	}
	g := t.open[len(t.open)-1]
	t.item(")")
	t.open, t.atom, t.flags = t.open[:len(t.open)-1], g.start, g.outer
	return nil
}

func (t *translator) openGroup() error {
	if !t.take("?") {
		t.groups++
		return t.begin("(")
	}
	for _, kind := range [...]string{":", "=", "!", "<=", "<!", ">"} {
		if t.take(kind) {
			return t.begin("(?" + kind)
		}
	}
	switch {
	case t.take("#"):
		_, err := t.until(")")
		return err
	case t.take("P<"):
		return t.namedGroup()
	case t.take("P="):
		n, err := t.reference()
		t.item(fmt.Sprintf(`\k<%d>`, n))
		return err
	case t.take("("):
		n, err := t.reference()
		return errors.Join(err, t.begin(fmt.Sprintf("(?(%d)", n)))
	}
	return t.inlineFlags()
}

func (t *translator) reference() (int, error) {
	name, err := t.until(")")
	if err != nil {
		return 0, err
	}
	return groupNumber(t.names, name)
}

func (t *translator) namedGroup() error {
	name, err := t.until(">")
	if err != nil {
		return err
	}
	if _, taken := t.names[name]; taken || name == "" || span(name, digits, 1) > 0 {
		return fmt.Errorf("bad or repeated group name %q", name)
	}
	if t.names == nil {
		t.names = map[string]int{}
	}
	t.groups++
	t.names[name] = t.groups
	return t.begin("(")
}

// inlineFlags reads (?i), which holds for the whole pattern, or (?i-s:...).
func (t *translator) inlineFlags() error {
	flags, off, engine := t.flags, false, ""
	for t.rest != "" {
		r := t.next()
		flag, err := ParseFlag(string(r))
		switch {
		case r == ')' && !off:
			t.flags = flags
			return nil
		case r == ':':
			err := t.begin("(?" + strings.TrimSuffix(engine, "-") + ":")
			t.flags = flags
			return err
		case r == '-' && !off:
			off = true
		case err != nil || r < 'a':
			return fmt.Errorf("unknown extension ?%c", r)
		case off:
			flags &^= flag
		default:
			flags |= flag
		}
		if strings.ContainsRune("ims-", r) {
			engine += string(r)
		}
	}
	return errors.New("missing ) after the flags")
}
