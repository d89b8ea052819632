package command

import (
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// invocation is one start of a program.
type invocation struct {
	*reader
	words      []string // the program, then its arguments
	stdin, dir string
	env        func() map[string]string // may be nil
	windows    bool
	output     string
}

// effect is what a rule does about an invocation that it matches.
type effect func(*invocation)

// rule is one row of a table. All its lists are globs with spaces between.
type rule struct {
	programs string
	// when must match an argument; "a b + c" needs a or b, and also c. Of short
	// options in one word, each counts alone. Case matters only in those.
	when string
	// unless must match no argument.
	unless string
	effect effect
}

// index holds the rules by program, and under "" those whose programs have globs.
var (
	indexOnce sync.Once
	index     map[string][]rule
)

func rulesFor(program string) []rule {
	indexOnce.Do(func() {
		index = map[string][]rule{}
		for _, row := range slices.Concat(wrapperRules(), outputRules(), diskRules(), fileRules(), softwareRules(), systemRules(), windowsRules()) {
			for name := range strings.FieldsSeq(row.programs) {
				one := row
				if one.programs = name; strings.ContainsAny(name, "*?") {
					name = ""
				}
				index[name] = append(index[name], one)
			}
		}
	})
	rules := slices.Clip(index[program])
	for _, row := range index[""] {
		if harm.Among(row.programs, program) {
			rules = append(rules, row)
		}
	}
	return rules
}

// run follows one program, and returns what it prints.
func (r *reader) run(c invocation) string {
	r.depth++
	defer func() { r.depth-- }()
	if len(c.words) == 0 || !r.spend(1+len(c.words)/4) {
		return ""
	}
	if c.reader, c.output = r, harm.Unknown+"\n"; harm.IsVague(c.stdin) {
		c.output = c.stdin // what a filter prints is of the same kind as what it reads
	}
	program := programName(c.words[0])
	switch {
	case strings.Contains(c.words[0], Fetched):
		r.add(downloadsAndRuns())
	case strings.HasPrefix(program, harm.Unknown):
		r.add(harm.Unreadable("the command"))
		r.forRed(func() { c.start(c.args()) }) // it may be a prefix such as sudo
	}
	c.file(c.words[0], "", c.args())
	if !c.has("--help --version -whatif") && !slices.Contains(c.words, "/?") {
		for _, row := range rulesFor(program) {
			if c.hasAll(row.when) && !c.has(row.unless) {
				row.effect(&c)
			}
		}
	}
	return c.output
}

func downloadsAndRuns() harm.Harm {
	return harm.Harm{Level: harm.Yellow, Reason: "runs what it downloads"}
}

func (c *invocation) args() []string { return c.words[1:] }

// has reports whether an argument matches one of some globs.
func (c *invocation) has(globs string) bool {
	return globs != "" && slices.ContainsFunc(c.args(), func(arg string) bool {
		isShort := len(arg) > 1 && len(arg) < 7 && !harm.Among("-[LEO]??*", arg) && arg[0] == '-' && arg[1] != '-' && !c.windows
		if isShort && strings.ContainsFunc(arg[1:], func(letter rune) bool { return harm.Among(globs, "-"+string(letter)) }) {
			return true
		}
		return (!isShort || len(arg) > 2) && harm.Among(globs, strings.ToLower(arg[:min(len(arg), 256)]))
	})
}

func (c *invocation) hasAll(when string) bool {
	return when == "" || !slices.ContainsFunc(strings.Split(when, " + "), func(globs string) bool { return !c.has(globs) })
}

// option returns the value of the first of some options, and whether there is one.
func (c *invocation) option(names string) (string, bool) {
	for i, arg := range c.args() {
		if name, v, joined := strings.Cut(arg, "="); joined && harm.Among(names, name) {
			return v, true
		} else if harm.Among(names, arg) && i+2 < len(c.words) {
			return c.words[i+2], true
		}
	}
	return "", false
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// operands are the arguments that are no options. PowerShell also takes them from a pipe.
func (c *invocation) operands() []string {
	if !c.windows {
		return operands(c.args())
	}
	var found []string
	for i, arg := range c.args() {
		isSwitch := strings.HasPrefix(arg, "-") || harm.Among("/? /?:*", arg) && arg != "/*"
		if !isSwitch && !harm.Among("-erroraction -ea -warningaction -exclude -startuptype -computername", strings.ToLower(c.words[i])) {
			found = append(found, arg)
		}
	}
	for line := range strings.Lines(c.stdin) {
		found = append(found, strings.TrimSpace(line))
	}
	return found
}

// within resolves a path against a working folder, if that is known.
func within(dir, p string) string {
	if dir == "" || p == "" || strings.IndexByte(`/\~`, p[0]) >= 0 || harm.HasDrive(p) || strings.HasPrefix(p, harm.Unknown) {
		return p
	}
	return bounded(harm.Clean(dir + "/" + p))
}

// start follows another program in the same setting.
func (c *invocation) start(words []string) {
	for len(words) > 0 && strings.Contains(words[0], "=") { // as after env and sudo
		words = words[1:]
	}
	if len(words) == 1 && strings.Contains(words[0], " ") && !c.windows { // as for sudo -s and env -S
		c.interpret("sh", words[0], nil)
		return
	}
	inner := *c
	inner.words = words
	c.output = c.run(inner)
}

// interpret follows a script in the same setting.
func (c *invocation) interpret(interpreter, text string, args []string) {
	s := Script{Text: text, Interpreter: interpreter, Dir: c.dir, Args: args}
	if text != c.stdin {
		s.Stdin = c.stdin
	}
	if c.env != nil {
		s.Env = c.env()
		c.spend(len(s.Env))
	}
	c.output = c.script(s)
}

// file follows a file that is run, if the script wrote it. Otherwise it is noted for the caller.
func (c *invocation) file(name, interpreter string, args []string) {
	content, written := c.Files[BaseName(name)]
	switch {
	case written && strings.Contains(content, Fetched):
		c.add(downloadsAndRuns())
	case written && (interpreter != "" || strings.ContainsAny(name, `/\`)):
		c.interpret(interpreter, content, args)
	case !c.onlyRed && len(c.Runs) < maxWords:
		if strings.ContainsAny(name, `/\`) || interpreter != "" {
			name = within(c.dir, name)
		}
		c.Runs = append(c.Runs, Run{name, interpreter, args, c.line})
	}
}

// write notes more of a file's content. It keeps what the file had, as either may run.
func (r *reader) write(name, content string) {
	if commands := StartedFrom(name); commands != nil {
		r.forRed(func() { r.script(Script{Text: commands(content)}) })
	}
	if name = BaseName(name); name != "null" {
		r.Files[name] = bounded(r.Files[name] + content)
	}
}

func (r *reader) contentOf(name string) string {
	if content, ok := r.Files[BaseName(name)]; ok {
		return content
	}
	return about + BaseName(name)
}
