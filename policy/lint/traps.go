package lint

import (
	"errors"
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/render"
)

// patterns are for templates as written. They find what no single node's data shows.
type patterns struct {
	blockScalar, wholeValue, readsPillar, encoded, branch, grain, secret, keyAndValue, requisite *regexp.Regexp
}

var sourcePatterns = sync.OnceValue(func() patterns {
	return patterns{
		blockScalar: regexp.MustCompile(`(:|^\s*-)\s+[|>][-+\d]*\s*$`),
		wholeValue:  regexp.MustCompile(`^\s*(?:- |[^#"'\s][^#]*?: )\s*(\{\{[^{}]*\}\})\s*(#.*)?$`),
		readsPillar: regexp.MustCompile(`^\{\{-?\s*(salt\[['"]|salt\.)?pillar[.\[]`),
		encoded:     regexp.MustCompile(`\|\s*(json|tojson|yaml|yaml_encode|yaml_dquote|yaml_squote|int|float|length|to_bool)\b`),
		branch:      regexp.MustCompile(`\{%[-+]?\s*(?:if|elif|for)\b[^%]*`),
		grain:       regexp.MustCompile(`\bgrains(?:\.get['"]?\]?\(\s*['"]|\[['"]|\.)(\w+)`),
		keyAndValue: regexp.MustCompile(`^[a-z_]\w*:[^@]+$`),
		requisite:   regexp.MustCompile(`^(require|watch|onchange|onfail|prereq|onlyif)(?:s|es|d|ed)?(in|any|all)?$`),
		secret:      regexp.MustCompile(`(?im)^[^#\n]*(pass(word|wd|phrase)?|secret|token|private_?key|api_?key)\w*\s*:|BEGIN [A-Z ]*(PRIVATE KEY|PGP MESSAGE)`),
	}
})

// warnOfTraps looks at a file's source, and at its result if it has one.
func (r *Report) warnOfTraps(in scope, path string, source []byte, result *render.Result, lineAt func(render.Position) string) {
	if result != nil {
		for _, w := range result.Warnings() {
			line := lineAt(w.Position)
			if w.Kind != string(yaml.TrapBool) || !isSwitch(line, w.Column) {
				r.add(in, Warning, w.Kind, &render.Error{Position: w.Position, Source: line, Err: errors.New(w.Message)})
			}
		}
	}
	p := sourcePatterns()
	for number, line := range yamlLines(textfile.Clean(source)) {
		match := p.wholeValue.FindStringSubmatchIndex(line)
		if match != nil && p.readsPillar.MatchString(line[match[2]:match[3]]) && !p.encoded.MatchString(line) {
			r.add(in, Warning, KindInterpolation, at(path, number, line, match[2],
				`pillar data goes into YAML unquoted, where "007", "no" or "a: b" would change its meaning; add | json`))
		}
	}
}

// isSwitch reports whether a yes or no is the value of an argument that is
// likely to want a boolean, as in "- enable: yes".
func isSwitch(line string, column int) bool {
	before := strings.Fields(string([]rune(line)[:min(max(column-1, 0), utf8.RuneCountInString(line))]))
	if len(before) != 2 || before[0] != "-" {
		return false
	}
	switch before[1] {
	case "name:", "value:", "contents:", "text:", "repl:", "content:":
		return false
	}
	return true
}

// yamlLines yields the lines that are not within a block scalar, by number.
func yamlLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		const none = 1 << 30
		block := none // the indent of the key whose block scalar this is
		for i, line := range strings.Split(text, "\n") {
			trimmed := strings.TrimLeft(line, " ")
			if len(line)-len(trimmed) > block || trimmed == "" || strings.HasPrefix(trimmed, "{%") {
				continue
			}
			if block = none; sourcePatterns().blockScalar.MatchString(line) {
				block = len(line) - len(trimmed)
			}
			if !yield(i+1, line) {
				return
			}
		}
	}
}

func at(path string, number int, line string, offset int, message string) *render.Error {
	position := render.Position{File: path, Line: number, Column: utf8.RuneCountInString(line[:offset]) + 1}
	return &render.Error{Position: position, Source: line, Err: errors.New(message)}
}
