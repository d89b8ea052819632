package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// expansion replaces each N@NAME by the words of that nodegroup.
type expansion struct {
	Options
	open  []string // the nodegroups being expanded, outermost first
	seen  int
	words []string
}

func wordsOf(expr any) []string {
	if text, ok := expr.(string); ok {
		return strings.Fields(text)
	}
	return value.Strings(expr)
}

func (e *expansion) add(words []string) error {
	if e.seen += len(words); e.seen > MaxWords {
		return fmt.Errorf("it has more than %d words", MaxWords)
	}
	for _, word := range words {
		name, ok := strings.CutPrefix(word, "N@")
		if !ok || name == "" {
			e.words = append(e.words, word)
		} else if _, err := e.forgive(test{}, e.addGroup(name)); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) addGroup(name string) error {
	words, err := e.lookup(name)
	if err != nil {
		return err
	}
	if word, ok := asOneWord(words); ok {
		return e.add([]string{word})
	}
	nested := len(e.open) > 0 || slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "N@") })
	if nested || !e.Lenient {
		words = slices.Concat([]string{"("}, words, []string{")"})
	}
	e.open = append(e.open, name)
	err = e.add(words)
	e.open = e.open[:len(e.open)-1]
	return err
}

func (e *expansion) lookup(name string) ([]string, error) {
	switch {
	case slices.Contains(e.open, name):
		return nil, mistakef("nodegroup '%s' contains itself: %s -> %[1]s", name, strings.Join(e.open, " -> "))
	case len(e.open) > MaxNesting:
		return nil, fmt.Errorf("nodegroups are nested more than %d deep", MaxNesting)
	case e.Nodegroups.Len() == 0:
		return nil, mistakef("there is no nodegroup '%s'; define it under nodegroups in the master's config", name)
	}
	var known []string
	for key, definition := range e.Nodegroups.All() {
		if known = append(known, value.Str(key)); value.Str(key) != name {
			continue
		}
		if _, isList := value.Items(definition); !isList && value.TypeName(definition) != "str" {
			return nil, mistakef("nodegroup '%s' must be text or a list, not %s", name, value.TypeName(definition))
		}
		return wordsOf(definition), nil
	}
	return nil, mistakef("there is no nodegroup '%s'%s", name, suggest.Hint(name, known))
}

// asOneWord applies Salt's guess to a nodegroup with no operator, engine or
// star: it is a regular expression if it looks like one, and else a list of ids.
func asOneWord(words []string) (string, bool) {
	engine := "L@"
	for _, word := range words {
		if t := splitTerm(word); isOperator(word) || t.engine != "" || strings.Contains(word, "*") {
			return "", false
		}
		if strings.ContainsAny(word, `([{\?}])`) {
			engine = "E@"
		}
	}
	if len(words) == 0 {
		return "L@,", true // a list of no ids
	}
	return engine + strings.Join(words, ","), true
}
