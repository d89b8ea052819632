package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/glob"
)

func isOperator(word string) bool {
	return word == "and" || word == "or" || word == "not" || word == "(" || word == ")"
}

// parser reads a compound expression, with Python's precedence:
//
//	either = both {"or" both}
//	both   = factor {["and"] factor}    "and" may be left out only before "not"
//	factor = ["not"] ("(" either ")" | term)
type parser struct {
	Options
	exactPillar bool
	words       []string
	previous    string
	depth       int
}

func parse(words []string, exactPillar bool, o Options) (test, error) {
	e := expansion{Options: o}
	if err := e.add(words); err != nil {
		return test{}, err
	}
	p := parser{Options: o, exactPillar: exactPillar, words: e.words}
	t, err := p.either()
	if err == nil && len(p.words) > 0 {
		err = p.unexpected()
	}
	if !slices.Equal(words, e.words) {
		t.names = nil // a nodegroup may list nodes that are gone
	}
	return t, err
}

func (p *parser) at(word string) bool { return len(p.words) > 0 && p.words[0] == word }

func (p *parser) take(word string) bool {
	if !p.at(word) {
		return false
	}
	p.previous, p.words = word, p.words[1:]
	return true
}

func (p *parser) either() (test, error) {
	return p.series(p.both, true, func() bool { return p.take("or") })
}

func (p *parser) both() (test, error) {
	return p.series(p.factor, false, func() bool { return p.take("and") || p.at("not") })
}

func (p *parser) series(part func() (test, error), decisive bool, more func() bool) (test, error) {
	var parts []test
	for first := true; first || more(); first = false {
		t, err := part()
		if err != nil {
			return test{}, err
		}
		parts = append(parts, t)
	}
	return join(parts, decisive), nil
}

// join makes "or" (decisive is true) or "and" (false), in three-valued logic.
// Cheap parts go first, so that they can spare a pillar render.
func join(parts []test, decisive bool) test {
	if len(parts) == 1 {
		return parts[0]
	}
	slices.SortStableFunc(parts, func(a, b test) int { return cmp.Compare(a.needs, b.needs) })
	joined := test{match: func(n Node) (bool, error) {
		var undecided error
		for _, part := range parts {
			ok, err := part.match(n)
			if err == nil && ok == decisive {
				return decisive, nil
			}
			if undecided == nil {
				undecided = err
			}
		}
		return !decisive, undecided
	}}
	for _, part := range parts {
		joined.needs |= part.needs
	}
	return joined
}

func (p *parser) factor() (test, error) {
	if !p.take("not") {
		return p.operand()
	}
	t, err := p.operand()
	return test{needs: t.needs, match: func(n Node) (bool, error) {
		ok, err := t.match(n)
		return !ok, err
	}}, err
}

func (p *parser) operand() (test, error) {
	switch {
	case p.take("("):
		return p.group()
	case len(p.words) == 0 && p.previous == "":
		return test{}, mistake("it is empty")
	case len(p.words) == 0:
		return test{}, mistakef("it ends in '%s'; add a target after that", p.previous)
	case isOperator(p.words[0]):
		return test{}, mistakef("a target is missing before '%s'", p.words[0])
	}
	word := p.words[0]
	p.take(word)
	return p.term(word)
}

func (p *parser) group() (test, error) {
	if p.depth++; p.depth > MaxNesting {
		return test{}, fmt.Errorf("parentheses are nested more than %d deep", MaxNesting)
	}
	t, err := p.either()
	p.depth--
	switch {
	case err != nil || p.take(")"):
		return t, err
	case len(p.words) == 0:
		return test{}, mistake("a '(' is never closed; add ' )'")
	}
	return test{}, p.unexpected()
}

// unexpected explains the word that follows a complete expression.
func (p *parser) unexpected() error {
	word := p.words[0]
	if word == ")" {
		return mistake("a ')' closes nothing; remove it or add '( '")
	}
	if err := misspeltOperator(word); err != nil {
		return err
	}
	return mistakef("an operator is missing between '%s' and '%s'; add 'and' or 'or'", p.previous, word)
}

func misspeltOperator(word string) error {
	meant := strings.ToLower(word)
	switch word {
	case "&", "&&":
		meant = "and"
	case "|", "||":
		meant = "or"
	case "!":
		meant = "not"
	}
	if isOperator(meant) {
		return mistakef("'%s' is not an operator; did you mean '%s'?", word, meant)
	}
	return nil
}

// term is a word such as G@os:Debian, or G;@ipv6;::1 with its own delimiter.
type term struct{ engine, delimiter, pattern string }

func idsIn(words []string) (ids []string) {
	for _, word := range words {
		switch t := splitTerm(word); {
		case t.engine == "L":
			ids = append(ids, strings.Split(t.pattern, ",")...)
		case t.engine == "" && !isOperator(word) && glob.IsLiteral(word):
			ids = append(ids, word)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func splitTerm(word string) term {
	if pattern, ok := strings.CutPrefix(word, "site@"); ok && pattern != "" {
		return term{engine: "site", pattern: pattern}
	}
	if len(word) < 3 || word[0] < 'A' || word[0] > 'Z' {
		return term{pattern: word}
	}
	engine, rest := word[:1], word[1:]
	_, size := utf8.DecodeRuneInString(rest)
	if strings.Contains("GPIJ", engine) && len(rest) > size+1 && rest[size] == '@' {
		return term{engine, rest[:size], rest[size+1:]}
	}
	if rest[0] == '@' {
		return term{engine: engine, pattern: rest[1:]}
	}
	return term{pattern: word}
}

func (p *parser) kindOf(engine string) string {
	if p.exactPillar && (engine == "I" || engine == "J") {
		return "pillar_exact"
	}
	return map[string]string{
		"": "glob", "E": "pcre", "L": "list", "S": "ipcidr", "site": "site",
		"G": "grain", "P": "grain_pcre", "I": "pillar", "J": "pillar_pcre",
	}[engine]
}

func (p *parser) term(word string) (test, error) {
	t := splitTerm(word)
	kind := p.kindOf(t.engine)
	switch {
	case word == "L@,":
		return never(), nil
	case !p.Lenient:
		if err := likelySlip(word, t, kind); err != nil {
			return test{}, err
		}
	case t.engine == "R":
		return test{}, mistake("range clusters are not supported")
	case t.engine == "M":
		return listTest([]string{t.pattern})
	case kind == "":
		kind, t.pattern = "glob", word
	}
	return p.forgive(simpleTest(kind, t.pattern, t.delimiter))
}

// likelySlip refuses words that Salt would take for globs that match nothing.
func likelySlip(word string, t term, kind string) error {
	const engines = "use G@, P@, I@, J@, L@, S@, E@, N@ or site@"
	opened := strings.Count(word, "(") - strings.Count(word, `\(`) - strings.Count(word, ")") + strings.Count(word, `\)`)
	prefix, rest, hasAt := strings.Cut(word, "@")
	switch {
	case strings.HasPrefix(word, "("), strings.HasPrefix(word, "not("), strings.HasSuffix(word, ")") && opened < 0:
		spaced := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(word))
		return mistakef("parentheses need spaces around them; did you mean '%s'?", strings.Join(spaced, " "))
	case kind == "":
		return mistakef("the engine '%s@' is not supported; %s", t.engine, engines)
	case t.engine != "":
		return nil
	case hasAt && rest == "":
		return mistakef("'%s' has no pattern; leave out the space after '@'", word)
	case hasAt && len(prefix) == 1 && strings.Contains("gpijlsen", prefix):
		return mistakef("engines are upper case; did you mean '%s@%s'?", strings.ToUpper(prefix), rest)
	}
	return misspeltOperator(word)
}
