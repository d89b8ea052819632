// Package target decides which nodes a Salt target expression selects.
//
// [Compile] an expression once, then ask [Matcher.Match] about each node. A
// faulty expression is refused with its cause, unless [Options.Lenient] asks
// for the silence of a Salt minion.
package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// Limits on one expression, with its nodegroups expanded.
const (
	MaxWords   = 100_000
	MaxNesting = 100
)

// ErrUnknown is what a [Node] returns for data that it has not reported.
var ErrUnknown = errors.New("the node's data is not known")

// Node is what an expression is matched against. Grains and Pillar are called
// only if the answer depends on them, possibly several times.
type Node interface {
	ID() string
	Site() string
	Grains() (*value.Map, error)
	Pillar() (*value.Map, error)
}

// Facts is a [Node] whose data is at hand. A nil map is an empty one.
type Facts struct {
	Name, Place           string
	GrainData, PillarData *value.Map
}

// ID returns Name.
func (f Facts) ID() string { return f.Name }

// Site returns Place.
func (f Facts) Site() string { return f.Place }

// Grains returns GrainData.
func (f Facts) Grains() (*value.Map, error) { return f.GrainData, nil }

// Pillar returns PillarData.
func (f Facts) Pillar() (*value.Map, error) { return f.PillarData, nil }

// Options adjust [Compile].
type Options struct {
	Nodegroups *value.Map
	// Delimiter separates the keys of a grain or pillar target; "" is ":".
	// Compound expressions name their own, as in G;@a;b.
	Delimiter string
	// Lenient follows a Salt minion, as top files and match.* must: a faulty
	// expression matches nothing, an unknown nodegroup is skipped, and a
	// nodegroup's words stand in its place without parentheses. An unknown
	// kind, a bad regular expression for ids and a broken limit remain errors.
	Lenient bool
}

// kinds lists the kinds of expression that [Compile] takes.
func kinds() []string {
	return []string{
		"glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact",
		"ipcidr", "compound", "compound_pillar_exact", "nodegroup",
	}
}

// Matcher is a compiled expression. It is safe for concurrent use.
type Matcher struct {
	root     test
	mentions []string
}

// Compile prepares an expression, which is text or, for the list and compound
// kinds, a list of ids or words. The kind "" is glob.
func Compile(expr any, kind string, o Options) (*Matcher, error) {
	if kind == "" {
		kind = "glob"
	}
	if !slices.Contains(kinds(), kind) {
		return nil, fmt.Errorf("target type '%s' is not one of %s%s",
			kind, strings.Join(kinds(), ", "), suggest.Hint(kind, kinds()))
	}
	expr = value.From(expr)
	root, err := compile(expr, kind, o)
	if root, err = o.forgive(root, err); err != nil {
		return nil, fmt.Errorf("bad target %.200s: %w", value.Repr(expr), err)
	}
	m := &Matcher{root: root}
	if strings.HasPrefix(kind, "compound") && !o.Lenient {
		m.mentions = idsIn(wordsOf(expr))
	}
	return m, nil
}

func compile(expr any, kind string, o Options) (test, error) {
	_, isList := value.Items(expr)
	text, isText := expr.(string)
	switch {
	case isList && kind == "list":
		return listTest(value.Strings(expr))
	case strings.HasPrefix(kind, "compound") && (isList || isText):
		return parse(wordsOf(expr), kind == "compound_pillar_exact", o)
	case kind == "nodegroup" && !isList:
		return parse([]string{"N@" + value.Str(expr)}, false, o)
	case !isText:
		return test{}, mistakef("a %s target must be text, not %s", kind, value.TypeName(expr))
	}
	return simpleTest(kind, text, o.Delimiter)
}

// Match reports whether n is selected. If that depends on data that n cannot
// give, it returns false and n's error, such as [ErrUnknown]: such a node does
// not match under "not" either.
func (m *Matcher) Match(n Node) (bool, error) {
	ok, err := m.root.match(n)
	return ok && err == nil, err
}

// Names returns the ids, without repeats, if the expression is a list or a
// glob without wildcards. The caller must not change them.
func (m *Matcher) Names() ([]string, bool) { return m.root.names, m.root.names != nil }

// Mentions returns the ids that a compound expression spells out, in order. Those
// in its nodegroups are left out. The caller must not change them.
func (m *Matcher) Mentions() []string { return m.mentions }

// UsesGrains reports whether grains, which nodes report themselves, have a say.
func (m *Matcher) UsesGrains() bool { return m.root.needs&needsGrains != 0 }

// UsesPillar reports whether matching may ask for a node's pillar.
func (m *Matcher) UsesPillar() bool { return m.root.needs&needsPillar != 0 }

// mistake is a fault that a Salt minion takes for "no match".
type mistake string

func (m mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

func (o Options) forgive(t test, err error) (test, error) {
	if _, ok := errors.AsType[mistake](err); ok && o.Lenient {
		return never(), nil
	}
	return t, err
}
