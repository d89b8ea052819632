// Package command reads command lines and scripts, of Unix shells, PowerShell and
// cmd.exe, and tells what harm they would do. Start at [Read]. It runs nothing.
//
// The programs that do harm are rows of the tables in rules.go, and those that
// run other programs are in wrappers.go.
package command

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// Limits on one script, with all that it runs. What lies beyond them is yellow.
const (
	MaxBytes = 256 << 10
	maxSteps = 100_000 // commands, words and 64 bytes of text count as one each
	maxDepth = 200     // of statements and scripts inside each other
	maxValue = 16 << 10
	maxWords = 2048
)

// Fetched is the content of a download.
const Fetched = harm.Unknown + "fetched"

// about starts unknown text that has to do with a name, as a pid does with its program's.
const about = harm.Unknown + "~"

// Script is text to run, with what it is given. All but Text is optional.
type Script struct {
	Text string
	// Interpreter is a program such as bash, powershell or python3. The default
	// is the one on the #! line, or else the shell that Text seems to be for.
	Interpreter string
	Dir, Stdin  string
	Args        []string
	Env         map[string]string
}

// Effects is what a script would do. Lines count from 1.
type Effects struct {
	Harms []Harm
	// Runs are the programs and scripts that it starts.
	Runs []Run
	// Calls are the Salt functions that it calls, through salt-call or salt.
	Calls []Run
	// Files are those that it writes, by base name.
	Files map[string]string
	// Steps is the work that reading it took.
	Steps int
}

// Harm is a harm on a line.
type Harm struct {
	harm.Harm
	Line int
}

// Run is a program or a function with its arguments.
type Run struct {
	Name, Interpreter string
	Args              []string
	Line              int
}

// reader holds what a script and those inside it share.
type reader struct {
	Effects
	seen      map[Harm]bool
	depth     int
	line      int
	nested    int             // scripts inside the first, whose lines do not count
	allocated map[string]bool // paths that it has made plain files
	onlyRed   bool
}

// Read tells what a script would do.
func Read(s Script) Effects {
	r := &reader{Effects: Effects{Files: map[string]string{}}, seen: map[Harm]bool{}, allocated: map[string]bool{}, line: 1, nested: -1}
	r.script(s)
	return r.Effects
}

func (r *reader) add(h harm.Harm) {
	found := Harm{h, r.line}
	if h.Level > harm.None && !r.seen[found] && (!r.onlyRed || h.Level == harm.Red) {
		r.seen[found], r.Harms = true, append(r.Harms, found)
	}
}

// spend counts work, and reports whether it may be done.
func (r *reader) spend(steps int) bool {
	if r.Steps += steps; r.Steps > maxSteps || r.depth > maxDepth {
		if len(r.Harms) == 0 {
			r.Harms = append(r.Harms, Harm{harm.Unreadable("a script so long or so deeply nested"), r.line})
		}
		return false
	}
	return true
}

func (r *reader) at(line int) {
	if r.nested == 0 {
		r.line = max(line, 1)
	}
}

// script reads a script, and returns its output.
func (r *reader) script(s Script) string {
	r.depth, r.nested = r.depth+10, r.nested+1
	defer func() { r.depth, r.nested = r.depth-10, r.nested-1 }()
	if s.Interpreter == "" {
		s.Interpreter = interpreterOf(s.Text)
	}
	switch name := programName(s.Interpreter); {
	case !r.spend(1 + min(len(s.Text), MaxBytes)/64):
	case len(s.Text) > MaxBytes || strings.ContainsRune(s.Text, 0):
		r.add(harm.Unreadable("a program that is binary or very long"))
	case harm.Among(windowsShells, name):
		return r.windows(s)
	case s.Interpreter == "" && patterns().windows.MatchString(s.Text):
		r.forRed(func() { r.unix(s) })
		return r.windows(s)
	case s.Interpreter == "" || harm.Among(unixShells, name) || harm.IsVague(name):
		return r.unix(s)
	default:
		r.foreign(s, name)
	}
	return harm.Unknown
}

// forRed reads text that may not be a command at all, so that only red counts.
func (r *reader) forRed(read func()) {
	was := r.onlyRed
	r.onlyRed = true
	read()
	r.onlyRed = was
}

// foreign looks in code of another language for commands that it starts.
func (r *reader) foreign(s Script, language string) {
	r.add(harm.Unreadable("code for " + strings.TrimSpace(harm.Of(0, "", language).Reason)))
	for i, line := range strings.Split(s.Text, "\n") {
		start := patterns().starts.FindStringSubmatchIndex(line)
		if start == nil || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		var words []string
		if start[2] >= 0 {
			words = []string{"rm -r"}
		}
		for _, literal := range patterns().literal.FindAllString(line[start[1]:], maxWords) {
			words = append(words, literal[1:len(literal)-1])
		}
		r.at(i + 1)
		r.forRed(func() { r.script(Script{Text: strings.Join(words, " ")}) })
	}
}

var patterns = sync.OnceValue(func() (p struct{ windows, starts, literal, variable *regexp.Regexp }) {
	p.windows = regexp.MustCompile(`(?im)(^|[\s"'=])[a-z]:(\\|/?\s|/?$)|%[a-z]{3,}%|\$env:|\.(exe|ps1|bat)\b|^\s*@echo|` +
		`(^|[(|;{=])\s*((?-i:[A-Z][a-z]+-[A-Z])[a-z]+\b([^:]|$)|(iex|iwr|irm|diskpart|(get|stop|remove|format|clear)-[a-z]+)(\s|$))`)
	p.starts = regexp.MustCompile(`\b(?:(rmtree|rm_rf)|system|[pP]open|exec\w*|run\w*|call|check_\w+|spawn\w*|shell)\b(?:['"]\])?\s*[( ]`)
	p.literal = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	p.variable = regexp.MustCompile(`\$\{?[\w:]+\}?|%\w+%|%%?\w\b`)
	return p
})

// interpreterOf reads a #! line.
func interpreterOf(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line, ok := strings.CutPrefix(line, "#!")
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return path.Base(word) == "env" || word[0] == '-' })
	if !ok || len(words) == 0 {
		return ""
	}
	return words[0]
}

// InterpreterFor returns the program that a file's name asks for, if any.
func InterpreterFor(file string) string {
	switch strings.ToLower(path.Ext(file)) {
	case ".ps1", ".psm1":
		return "powershell"
	case ".bat", ".cmd":
		return "cmd"
	case ".py":
		return "python"
	case ".pl":
		return "perl"
	case ".rb":
		return "ruby"
	case ".vbs":
		return "cscript"
	}
	return ""
}

// BaseName is the last part of a path of Unix or Windows, in small letters.
func BaseName(p string) string { return strings.ToLower(path.Base(strings.ReplaceAll(p, `\`, "/"))) }

func programName(p string) string {
	return strings.TrimSuffix(strings.TrimSuffix(BaseName(p), ".exe"), ".com")
}
