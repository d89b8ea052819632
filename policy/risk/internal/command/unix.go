package command

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// shell follows one Unix script down every branch.
type shell struct {
	*reader
	dir  string
	args []string
	// vars holds each value that a variable may have; a value is a list, for arrays.
	vars      map[string][][]string
	functions map[string]*syntax.Stmt
	called    map[string]bool
	calling   map[string]bool
	branches  int // conditions around the current statement
	// A command is read once for each value of its variables: choice of choices.
	choice, choices int
}

const maxChoices = 16

func (r *reader) unix(s Script) string {
	sh := &shell{reader: r, dir: s.Dir, args: s.Args, vars: map[string][][]string{},
		functions: map[string]*syntax.Stmt{}, called: map[string]bool{}, calling: map[string]bool{}}
	for name, v := range s.Env {
		sh.vars[name] = [][]string{{v}}
	}
	file, ok := parse(s.Text)
	if !ok {
		r.add(harm.Unreadable("a command with faulty syntax"))
		r.forRed(func() { r.windows(s) }) // which takes any text
		return harm.Unknown
	}
	output := sh.list(file.Stmts, s.Stdin)
	for _, name := range slices.Sorted(maps.Keys(sh.functions)) {
		if !sh.called[name] { // it may be called in a way that is not seen
			sh.function(name, nil, "")
		}
	}
	return output
}

func parse(text string) (*syntax.File, bool) {
	depth := 0
	for _, c := range text { // the parser recurses without a limit
		switch c {
		case '(', '{':
			depth++
		case ')', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxDepth {
			return nil, false
		}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	return file, err == nil
}

// list follows statements, and returns what they print.
func (sh *shell) list(stmts []*syntax.Stmt, stdin string) (output string) {
	for _, stmt := range stmts {
		output = bounded(output + sh.statement(stmt, stdin))
	}
	return output
}

func bounded(text string) string {
	if len(text) > maxValue {
		return harm.Unknown
	}
	return text
}

// maybe follows statements that need not run.
func (sh *shell) maybe(stdin string, stmts ...*syntax.Stmt) string {
	sh.branches++
	defer func() { sh.branches-- }()
	return sh.list(stmts, stdin)
}

func (sh *shell) statement(stmt *syntax.Stmt, stdin string) string {
	sh.depth++
	defer func() { sh.depth-- }()
	if !sh.spend(1) {
		return harm.Unknown
	}
	sh.at(int(stmt.Pos().Line()))
	var targets []string
	for _, redirect := range stmt.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = sh.heredoc(redirect)
		case syntax.WordHdoc:
			stdin = sh.text(redirect.Word)
		case syntax.RdrIn:
			stdin = sh.contentOf(sh.text(redirect.Word))
		case syntax.DplIn, syntax.DplOut:
		default:
			sh.eachChoice(func() {
				target := within(sh.dir, sh.text(redirect.Word))
				if sh.add(harm.Writing(target)); redirect.N == nil || redirect.N.Value == "1" {
					targets = append(targets, target)
				}
			})
		}
	}
	output := sh.command(stmt.Cmd, stdin)
	for _, target := range targets {
		sh.write(target, output)
		output = ""
	}
	return output
}

func (sh *shell) command(cmd syntax.Command, stdin string) (output string) {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return sh.simple(c, stdin)
	case *syntax.BinaryCmd:
		if output = sh.statement(c.X, stdin); c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
			return sh.statement(c.Y, output)
		}
		return bounded(output + sh.maybe(stdin, c.Y))
	case *syntax.Block:
		return sh.list(c.Stmts, stdin)
	case *syntax.Subshell:
		defer func(dir string) { sh.dir = dir }(sh.dir)
		return sh.maybe(stdin, c.Stmts...)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			output = bounded(output + sh.maybe(stdin, slices.Concat(c.Cond, c.Then)...))
		}
	case *syntax.WhileClause:
		return sh.maybe(stdin, slices.Concat(c.Cond, c.Do)...)
	case *syntax.ForClause:
		return sh.loop(c, stdin)
	case *syntax.CaseClause:
		sh.text(c.Word)
		for _, item := range c.Items {
			output = bounded(output + sh.maybe(stdin, item.Stmts...))
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions[c.Name.Value] = c.Body
		}
	case *syntax.DeclClause:
		sh.assign(c.Args)
	case nil:
	default:
		sh.inside(cmd)
	}
	return output
}

// inside follows the statements within a node that does nothing itself.
func (sh *shell) inside(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		stmt, ok := n.(*syntax.Stmt)
		if ok {
			sh.maybe("", stmt)
		}
		return !ok
	})
}

func (sh *shell) loop(c *syntax.ForClause, stdin string) (output string) {
	over, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		return sh.maybe(stdin, c.Do...)
	}
	items := sh.fields(over.Items)
	if !over.InPos.IsValid() {
		items = sh.args
	}
	if len(items) == 0 {
		items = []string{harm.Unknown}
	}
	for _, item := range items {
		sh.vars[over.Name.Value] = [][]string{{item}}
		output = bounded(output + sh.maybe(stdin, c.Do...))
	}
	return output
}

func (sh *shell) eachChoice(read func()) {
	choice, choices := sh.choice, sh.choices
	for sh.choice, sh.choices = 0, 1; sh.choice < sh.choices; sh.choice++ {
		read()
	}
	sh.choice, sh.choices = choice, choices
}

func (sh *shell) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Name == nil || a.Naked {
			continue
		}
		var values [][]string
		sh.eachChoice(func() {
			v := []string{sh.text(a.Value)}
			if a.Array != nil {
				v = nil
				for _, element := range a.Array.Elems {
					v = append(v, sh.fields([]*syntax.Word{element.Value})...)
				}
			}
			if a.Append {
				v = slices.Concat(sh.lookup(a.Name.Value), v)
			}
			values = append(values, v[:min(len(v), maxWords)])
		})
		sh.set(a.Name.Value, values)
	}
}

func (sh *shell) set(name string, values [][]string) {
	if sh.branches > 0 {
		values = append(values, sh.vars[name]...)
	}
	sh.vars[name] = values[:min(len(values), maxChoices)]
}

func (sh *shell) simple(c *syntax.CallExpr, stdin string) (output string) {
	sh.assign(c.Assigns)
	sh.eachChoice(func() {
		words := sh.fields(c.Args)
		if sh.at(int(c.Pos().Line())); len(words) > 0 {
			output = bounded(output + sh.call(words, stdin))
		}
	})
	return output
}

// call runs a function, a builtin that changes the shell, or a program.
func (sh *shell) call(words []string, stdin string) string {
	name, args := words[0], words[1:]
	switch {
	case sh.functions[name] != nil && !sh.calling[name]:
		return sh.function(name, args, stdin)
	case name == "cd" || name == "pushd":
		sh.dir = within(sh.dir, append(operands(args), harm.Unknown)[0])
	case name == "set" && len(args) > 0 && args[0] == "--":
		sh.args = args[1:]
	case name == "alias":
		for _, definition := range args {
			_, text, _ := strings.Cut(definition, "=")
			sh.forRed(func() { sh.script(Script{Text: text}) })
		}
	case name == "shift":
		n, _ := strconv.Atoi(strings.Join(args, ""))
		sh.args = sh.args[min(max(n, 1), len(sh.args)):]
	case name == "read":
		var lines [][]string
		for line := range strings.Lines(stdin) {
			lines = append(lines, []string{strings.TrimSpace(line)})
		}
		for _, variable := range operands(args) {
			sh.vars[variable] = lines[:min(len(lines), maxChoices)]
		}
	default:
		return sh.run(invocation{words: words, stdin: stdin, dir: sh.dir, env: sh.environment})
	}
	return ""
}

func (sh *shell) function(name string, args []string, stdin string) string {
	outer := sh.args
	sh.args, sh.called[name], sh.calling[name] = args, true, true
	defer func() { sh.args, sh.calling[name] = outer, false }()
	return sh.maybe(stdin, sh.functions[name])
}

// environment gives the variables to a script inside this one.
func (sh *shell) environment() map[string]string {
	env := map[string]string{}
	for name := range sh.vars {
		env[name] = strings.Join(sh.lookup(name), " ")
	}
	return env
}
