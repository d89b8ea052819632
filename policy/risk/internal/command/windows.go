package command

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// console follows a script of PowerShell or cmd.exe. It knows their quotes,
// comments, separators and variables, and takes every block as one that runs.
type console struct {
	*reader
	dir   string
	vars  map[string]string
	isCmd bool

	words         []string
	startLine     int
	stdin, output string
	assignTo      string // the variable that takes the next output
}

func (r *reader) windows(s Script) string {
	c := &console{reader: r, dir: s.Dir, stdin: s.Stdin, isCmd: programName(s.Interpreter) == "cmd",
		vars: map[string]string{"systemdrive": "C:", "homedrive": "C:", "systemroot": `C:\Windows`, "windir": `C:\Windows`,
			"programfiles": `C:\Program Files`, "programdata": `C:\ProgramData`, "true": "true", "false": "false"}}
	for name, v := range s.Env {
		c.vars[strings.ToLower(name)] = v
	}
	line := 1
	for text := s.Text; text != "" && r.spend(1); {
		if len(c.words) == 0 {
			c.startLine = line
		}
		rest := c.token(text)
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	c.finish(false)
	return c.output
}

// token takes the next word or separator off text.
func (c *console) token(text string) string {
	after := func(end string) string {
		_, rest, _ := strings.Cut(text, end)
		return rest
	}
	first := strings.ToLower(text[:min(len(text), 4)])
	switch {
	case strings.HasPrefix(text, "<#"):
		return after("#>")
	case text[0] == '#' || len(c.words) == 0 && (first == "rem " || strings.HasPrefix(text, "::")):
		c.finish(false)
		return after("\n")
	case strings.HasPrefix(text, "`\n") || strings.HasPrefix(text, "^\n"):
		return text[2:]
	case text[0] == '[' && deletesByDotNet(text):
		c.finish(false)
		c.words = []string{"remove-item", "-recurse"}
		return after("(")
	case strings.HasPrefix(text, "||"):
		c.finish(false)
		return text[2:]
	case text[0] == '&' && len(c.words) == 0 && !strings.HasPrefix(text, "&&") && !c.isCmd:
		c.words = []string{"call"}
	case strings.IndexByte("\n;&|(){}", text[0]) >= 0:
		c.finish(text[0] == '|' || text[0] == ')')
	case strings.IndexByte(" \t\r,", text[0]) < 0:
		return c.word(text)
	}
	return text[1:]
}

// deletesByDotNet reports whether text begins with a call such as [IO.Directory]::Delete(.
func deletesByDotNet(text string) bool {
	method, _, called := strings.Cut(strings.ToLower(text[1:min(len(text), 40)]), "(")
	return called && slices.Contains([]string{"io.directory]::delete", "io.file]::delete"}, strings.TrimPrefix(method, "system."))
}

func (c *console) word(text string) string {
	var b strings.Builder
	if len(c.words) == 0 && strings.IndexByte(`$"'[`, text[0]) >= 0 { // an expression, not a command
		c.words = []string{"write-output"}
		if name, rest, ok := strings.Cut(text[:min(len(text), 80)], "="); ok && text[0] == '$' && !strings.ContainsAny(strings.TrimSpace(name), " \n)") {
			c.words, c.assignTo = nil, variableName(strings.TrimSpace(name))
			return text[min(len(text), 80)-len(rest):]
		}
	}
	for text != "" && strings.IndexByte(" \t\r\n,;&|(){}", text[0]) < 0 {
		var part string
		switch quote := text[:1]; {
		case quote == `"`:
			part, text, _ = strings.Cut(text[1:], quote)
			part = c.substitute(part)
		case quote == "'" && !c.isCmd:
			part, text, _ = strings.Cut(text[1:], quote)
		default:
			end := 1 + strings.IndexAny(text[1:]+" ", " \t\r\n,;&|(){}\"'")
			part, text = c.substitute(text[:end]), text[end:]
		}
		b.WriteString(part)
	}
	if word := strings.Trim(b.String(), "@"); word != "" && len(c.words) < maxWords {
		c.words = append(c.words, word)
	}
	return text
}

func variableName(reference string) string {
	return strings.TrimPrefix(strings.ToLower(strings.Trim(reference, "${}%")), "env:")
}

func (c *console) substitute(text string) string {
	return patterns().variable.ReplaceAllStringFunc(text, func(reference string) string {
		if v, ok := c.vars[variableName(reference)]; ok && c.spend(len(v)/64) {
			return v
		}
		return harm.Unknown
	})
}

// finish runs the words that have been gathered.
func (c *console) finish(piped bool) {
	words := c.words
	if c.words = nil; len(words) > 0 {
		c.at(c.startLine)
		c.output = bounded(c.statement(words))
		if c.stdin = ""; c.assignTo != "" {
			c.vars[c.assignTo], c.assignTo = strings.TrimSpace(c.output), ""
		}
	}
	if piped {
		c.stdin = c.output
		c.vars["_"] = strings.TrimSpace(c.output)
	}
}

func (c *console) statement(words []string) string {
	switch name := strings.ToLower(words[0]); {
	case name == "write-output" && len(words) > 1 && strings.HasSuffix(strings.ToLower(words[1]), ".exe"): // a path in quotes
		return c.statement(words[1:])
	case name == "set" && len(words) > 1:
		variable, v, _ := strings.Cut(strings.Join(words[1:], " "), "=")
		c.vars[variableName(variable)] = v
	case harm.Among("cd chdir set-location pushd", name):
		c.dir = within(c.dir, words[len(words)-1])
	case harm.Among("if else do then", name): // the command follows a condition of some length
		for i := 1; i < min(len(words), 6); i++ {
			if !harm.IsVague(words[i]) {
				c.run(invocation{words: words[i:], dir: c.dir, windows: true})
			}
		}
	default:
		if i := slices.IndexFunc(words, func(word string) bool { return word == ">" || word == ">>" }); i > 0 && i+1 < len(words) {
			c.add(harm.Writing(words[i+1]))
			c.write(words[i+1], c.run(invocation{words: words[:i], dir: c.dir, windows: true}))
			return ""
		}
		return c.run(invocation{words: words, stdin: c.stdin, dir: c.dir, windows: true})
	}
	return ""
}
