package command

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

func unixShell(c *invocation) {
	words := c.wrapped("-o +o -O -eo -euo -euxo", 0)
	options := invocation{words: c.words[:len(c.words)-len(words)]}
	switch {
	case options.has("-n"):
	case options.has("-c") && len(words) > 0:
		c.interpret("sh", words[0], words[min(2, len(words)):])
	case len(words) == 0 || options.has("-s") || words[0] == "/dev/stdin":
		if name, isFile := strings.CutPrefix(c.stdin, about); isFile {
			c.file(name, "sh", words)
		}
		c.interpret("sh", c.stdin, words)
	case words[0] == harm.Unknown:
		c.add(harm.Unreadable("the script"))
	default:
		c.file(words[0], "sh", words[1:])
	}
}

func otherLanguage(c *invocation) {
	language, words := c.words[0], c.wrapped("", 0)
	options := invocation{words: c.words[:len(c.words)-len(words)]}
	switch {
	case options.has("-m"):
		c.start(words)
	case options.has("-p -n -i"): // as a filter of text
	case options.has("-c -e -E -r") && len(words) > 0:
		c.interpret(language, words[0], nil)
	case len(words) > 0 && !options.has("-"):
		c.file(words[0], language, words[1:])
	case c.stdin != "":
		c.interpret(language, c.stdin, nil)
	}
}

func powershell(c *invocation) {
	for i := 1; i < len(c.words); i++ {
		option, rest := strings.ToLower(c.words[i]), c.words[i+1:]
		switch {
		case harm.Among("-ex* -ep -w -window* -version -inputformat -outputformat", option):
			i++
		case harm.Among("-e -ec -en*", option) && len(rest) > 0:
			code, err := base64.StdEncoding.DecodeString(rest[0])
			if err != nil {
				c.add(harm.Unreadable("the encoded command"))
				return
			}
			c.interpret("powershell", textfile.Clean(append([]byte{0xff, 0xfe}, code...)), nil)
			return
		case !strings.HasPrefix(option, "-") && strings.HasSuffix(option, ".ps1"):
			c.file(c.words[i], "powershell", rest)
			return
		case !strings.HasPrefix(option, "-"):
			c.interpret("powershell", commandLine(c.words[i:]), nil)
			return
		}
	}
	c.interpret("powershell", c.stdin, nil)
}

// commandLine joins words again. A single one is the whole line, in quotes.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if i > 0 && strings.Contains(word, " ") {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}

func cmdExe(c *invocation) {
	if i := slices.IndexFunc(c.words, func(word string) bool { return harm.Among("/c /k", strings.ToLower(word)) }); i > 0 {
		c.interpret("cmd", commandLine(c.words[i+1:]), nil)
	}
}

func invokeExpression(c *invocation) {
	text := strings.Join(c.operands(), " ")
	if strings.Contains(text, Fetched) {
		c.add(downloadsAndRuns())
	} else if text == "" || harm.IsVague(text) {
		c.add(harm.Unreadable("the command"))
	}
	c.interpret("powershell", text, nil)
}

func startProcess(c *invocation) {
	if words := operands(c.args()); len(words) > 0 {
		c.start(append(words[:1:1], strings.Fields(strings.Join(words[1:], " "))...))
	}
}
