package command

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// fieldBreak separates the fields of a word while it is expanded. No script holds it.
const fieldBreak = "\x00"

// fields expands words as a shell does, but for globs.
func (sh *shell) fields(words []*syntax.Word) (fields []string) {
	for _, word := range words {
		if word == nil {
			continue
		}
		for field := range strings.SplitSeq(sh.expand(word.Parts, false), fieldBreak) {
			if field != "" && sh.spend(1) {
				fields = append(fields, braces(field, word)...)
			}
		}
		if len(fields) > maxWords {
			sh.add(harm.Unreadable("a command with so many words"))
			return fields[:maxWords]
		}
	}
	return fields
}

// braces expands the first {a,b} of a word that has no quotes.
func braces(field string, word *syntax.Word) []string {
	before, rest, _ := strings.Cut(field, "{")
	list, after, closed := strings.Cut(rest, "}")
	if !closed || !strings.Contains(list, ",") || word.Lit() == "" {
		return []string{field}
	}
	items := strings.SplitN(list, ",", maxChoices)
	for i, item := range items {
		items[i] = before + item + after
	}
	return items
}

// text expands a word that is not split.
func (sh *shell) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return strings.ReplaceAll(sh.expand(word.Parts, false), fieldBreak, " ")
}

func (sh *shell) heredoc(redirect *syntax.Redirect) string {
	if redirect.Hdoc == nil {
		return ""
	}
	return strings.ReplaceAll(sh.expand(redirect.Hdoc.Parts, true), fieldBreak, " ")
}

func (sh *shell) expand(parts []syntax.WordPart, quoted bool) string {
	var b strings.Builder
	split := func(text string) string {
		if quoted {
			return text
		}
		return strings.Join(strings.Fields(text), fieldBreak)
	}
	for _, part := range parts {
		before := b.Len()
		switch p := part.(type) {
		case *syntax.Lit:
			b.WriteString(unescape(p.Value, quoted))
		case *syntax.SglQuoted:
			b.WriteString(singleQuoted(p))
		case *syntax.DblQuoted:
			b.WriteString(sh.expand(p.Parts, true))
		case *syntax.ParamExp:
			b.WriteString(split(sh.parameter(p)))
		case *syntax.CmdSubst:
			b.WriteString(split(strings.TrimRight(sh.maybe("", p.Stmts...), "\n")))
		case *syntax.ProcSubst:
			sh.write("/dev/fd/63", sh.maybe("", p.Stmts...))
			b.WriteString("/dev/fd/63")
		default:
			sh.inside(part)
			b.WriteString(harm.Unknown)
		}
		if !sh.spend((b.Len() - before) / 64) {
			return harm.Unknown
		}
	}
	return b.String()
}

func singleQuoted(p *syntax.SglQuoted) string {
	if p.Dollar {
		return backslashes(p.Value)
	}
	return p.Value
}

// backslashes reads escapes such as \n and \x41.
func backslashes(text string) string {
	var b strings.Builder
	for text != "" {
		c, _, rest, err := strconv.UnquoteChar(text, 0)
		if err != nil || c == 0 {
			c, rest = rune(text[0]), text[1:]
		}
		b.WriteRune(c)
		text = rest
	}
	return b.String()
}

func unescape(text string, quoted bool) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// lookup returns a variable's value under the current choice, or nil if it is unknown.
func (sh *shell) lookup(name string) []string {
	if n, err := strconv.Atoi(name); err == nil && 1 <= n && n <= len(sh.args) {
		return sh.args[n-1 : n]
	} else if name == "@" || name == "*" {
		return sh.args
	}
	values := sh.vars[name]
	if sh.choices = max(sh.choices, len(values)); len(values) == 0 {
		return nil
	}
	return values[min(sh.choice, len(values)-1)]
}

func (sh *shell) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Length || p.Excl || p.Slice != nil || p.Repl != nil {
		sh.inside(p)
		return harm.Unknown
	}
	items := sh.lookup(p.Param.Value)
	text := bounded(strings.Join(items, fieldBreak))
	if p.Exp != nil {
		switch operand := sh.text(p.Exp.Word); p.Exp.Op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
			if text == "" {
				return operand
			}
		case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		default:
			return harm.Unknown
		}
	}
	if len(items) == 0 {
		return harm.Unknown
	}
	return text
}
