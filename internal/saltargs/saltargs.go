// Package saltargs turns the words of a command line into the arguments of a
// Salt function, and carries them as Salt does: in one list, whose last item
// may be a map of the keyword arguments, marked with __kwarg__.
//
// A client calls [Parse] and then [Join]; the node that runs the job calls [Split].
package saltargs

import (
	"math/big"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// Marker is the key that, set to true, marks a map as keyword arguments.
const Marker = "__kwarg__"

// jidDigits is the length of a job id, which must not travel as a number.
const jidDigits = 20

// Parse reads a command line's words, as Salt's parse_input does. The values of
// the keywords named in noParse stay text. The map is never nil.
func Parse(words []string, noParse ...string) (args []any, kwargs *value.Map) {
	input, _ := value.Items(value.From(words))
	return ParseInput(input, noParse...)
}

// ParseInput is [Parse] for a list that may also hold data, as an API request's
// does: only its strings are read as words.
func ParseInput(input []any, noParse ...string) (args []any, kwargs *value.Map) {
	return separate(input, noParse, Value)
}

// Split takes a job's argument list apart as a minion does. A string of the
// form name=value is a keyword argument; other strings stay as they are.
func Split(list []any) (args []any, kwargs *value.Map) {
	return separate(list, nil, func(word string) any { return word })
}

func separate(input []any, noParse []string, positional func(string) any) (args []any, kwargs *value.Map) {
	kwargs = &value.Map{}
	for _, item := range input {
		if m, ok := item.(*value.Map); ok && m.Get(Marker) == true {
			kwargs.Update(m)
			kwargs.Delete(Marker)
			continue
		}
		word, ok := item.(string)
		if !ok {
			args = append(args, item)
			continue
		}
		switch name, text, ok := Keyword(word); {
		case !ok:
			args = append(args, positional(word))
		case slices.Contains(noParse, name):
			kwargs.Set(name, text)
		default:
			kwargs.Set(name, Value(text))
		}
	}
	return args, kwargs
}

// Join makes a job's argument list, as Salt's condition_input does.
func Join(args []any, kwargs *value.Map) []any {
	list := make([]any, 0, len(args)+1)
	for _, arg := range args {
		if n, ok := arg.(*big.Int); ok && len(n.String()) == jidDigits {
			arg = n.String()
		}
		list = append(list, arg)
	}
	if kwargs.Len() > 0 {
		marked := value.MapOf(Marker, true)
		marked.Update(kwargs)
		list = append(list, marked)
	}
	return list
}

// Keyword splits a word of the form name=value. A comparison (a==b) is not one,
// and nor is a value of several lines.
func Keyword(word string) (name, text string, ok bool) {
	name, text, ok = strings.Cut(word, "=")
	text = strings.TrimSuffix(text, "\n")
	if !ok || !isName(name) || strings.HasPrefix(text, "=") || strings.Contains(text, "\n") {
		return "", "", false
	}
	return name, text, true
}

func isName(name string) bool {
	for i, r := range name {
		later := unicode.IsDigit(r) || r == '.' || r == '-'
		if later && i == 0 || !later && r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) {
			return false
		}
	}
	return name != ""
}

// Value reads one word as YAML, as Salt's yamlify_arg does. The word stays text
// if it is not valid YAML, or is a collection without brackets.
func Value(word string) any {
	if word == "None" {
		return nil
	}
	if isVerbatim(word) {
		return word
	}
	v, err := yaml.Load(word)
	if err != nil {
		return word
	}
	commented := strings.Contains(word, "#")
	switch v.(type) {
	case nil, string:
		if commented {
			return word
		}
	case *value.Map:
		if !commented && word[0] != '{' {
			return word
		}
	case *value.List:
		if !commented && word[0] != '[' {
			return word
		}
	case []byte:
		if !commented {
			return word
		}
	}
	return v
}

// isVerbatim reports whether YAML would lose a part of word, or all of it.
func isVerbatim(word string) bool {
	trimmed := strings.TrimSpace(word)
	return trimmed == "" || trimmed == "---" || trimmed == "..." || word == "|" || word == "!" ||
		strings.ContainsAny(word, "\t\r\n") ||
		strings.Contains(word, "_") && strings.Trim(trimmed, "0123456789_") == ""
}
