package jmespath

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

var tokenPattern = lazy.Regexp(`^(?s:-?\d+|\w+|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`(\\\\.|[^`\\\\])*`" + `|\[[]?]|\|\||&&|[<>=!]=|.|)`)

// advance returns the token, and reads the next.
func (p *parser) advance() string {
	taken := p.token
	p.Step(8)
	p.text = strings.TrimLeft(p.text, " \t\r\n")
	p.token = tokenPattern().FindString(p.text)
	p.text = p.text[len(p.token):]
	return taken
}

func (p *parser) skip(token string) bool {
	found := p.token == token
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(token string) {
	if !p.skip(token) {
		panic(unexpected(p.token))
	}
}

func unexpected(token string) *py.Error {
	if token == "" {
		return py.Errorf("the JMESPath query ends too soon")
	}
	return py.Errorf("the JMESPath query has an unexpected %s", py.Brief(token))
}

func literal(token string) any {
	quote := token[:1]
	text := strings.ReplaceAll(token[1:len(token)-1], `\`+quote, quote)
	if quote == "'" {
		return text
	} else if v, err := pyjson.Load(text); err == nil {
		return v
	}
	return py.Must(pyjson.Load(`"` + strings.TrimLeft(text, " ") + `"`)) // an old way to write a string
}

func isIdentifier(token string) bool {
	return token != "" && (token[0] == '_' || token[0] < utf8.RuneSelf && unicode.IsLetter(rune(token[0])) || token[0] == '"')
}

func identifier(token string) string {
	if !isIdentifier(token) {
		panic(unexpected(token))
	} else if token[0] == '"' {
		return py.Must(pyjson.Load(token)).(string)
	}
	return token
}
