// Package transcript reads and writes .cases files, which hold shell commands
// and what they printed under real Salt:
//
//	# A comment. What stands above the first case is set-up for every case.
//	@fleet
//	=== name-of-a-case
//	-- /srv/salt/a.sls --
//	the file's text
//	$ a shell command
//	> its second line
//	| its standard output
//	? 2
//
// The last line is an exit status other than 0. Output is kept as [Normalise]
// gives it.
package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/textfile"
)

// Suite is one file.
type Suite struct {
	Common Case // what stands above the first case
	Cases  []*Case
}

// Case is a few files, and the commands that run once they are in place.
type Case struct {
	Name  string
	Notes []string // comments, and marks such as @stock
	Files []File
	Steps []Step
}

// File is a file that a case needs.
type File struct{ Path, Text string }

// Step is a command and its result.
type Step struct {
	Line            int
	Command, Output string
	Status          int
}

// Marked reports whether the case has a mark such as "@stock".
func (c *Case) Marked(mark string) bool { return slices.Contains(c.Notes, mark) }

// Parse reads a suite. The name is for errors.
func Parse(name string, data []byte) (*Suite, error) {
	s := &Suite{}
	p := parser{current: &s.Common}
	for line := range strings.Lines(textfile.Clean(data)) {
		p.line++
		line = strings.TrimSuffix(line, "\n")
		if title, ok := strings.CutPrefix(line, "=== "); ok {
			p.current, p.inFile = &Case{Name: strings.TrimSpace(title)}, false
			s.Cases = append(s.Cases, p.current)
		} else if err := p.read(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, p.line, err)
		}
	}
	for _, c := range s.Cases {
		if c.Name == "" || len(c.Steps) == 0 {
			return nil, fmt.Errorf("%s: case %q needs a name and a command", name, c.Name)
		}
	}
	return s, nil
}

type parser struct {
	current *Case
	line    int
	inFile  bool
}

func (p *parser) read(line string) error {
	c := p.current
	switch {
	case strings.HasPrefix(line, "-- /") && strings.HasSuffix(line, " --"):
		if len(c.Steps) > 0 {
			return errors.New("files come before a case's commands")
		}
		c.Files, p.inFile = append(c.Files, File{Path: line[3 : len(line)-3]}), true
	case strings.HasPrefix(line, "$ "):
		c.Steps, p.inFile = append(c.Steps, Step{Line: p.line, Command: line[2:]}), false
	case p.inFile:
		c.Files[len(c.Files)-1].Text += line + "\n"
	case strings.HasPrefix(line, "#"), strings.HasPrefix(line, "@"):
		c.Notes = append(c.Notes, line)
	case line == "":
	case len(c.Steps) == 0 || !c.Steps[len(c.Steps)-1].extend(line):
		return fmt.Errorf("cannot read %q", line)
	}
	return nil
}

// extend adds a line that follows the command, and reports whether it is one.
func (s *Step) extend(line string) bool {
	switch mark, text, _ := strings.Cut(line, " "); mark {
	case ">":
		s.Command += "\n" + text
	case "|":
		s.Output += text + "\n"
	case "?":
		var err error
		s.Status, err = strconv.Atoi(text)
		return err == nil
	default:
		return false
	}
	return true
}

// String is the text of the suite's file.
func (s *Suite) String() string {
	var b strings.Builder
	s.Common.write(&b)
	for _, c := range s.Cases {
		fmt.Fprintf(&b, "=== %s\n", c.Name)
		c.write(&b)
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

func (c *Case) write(b *strings.Builder) {
	for _, note := range c.Notes {
		fmt.Fprintln(b, note)
	}
	for _, file := range c.Files {
		fmt.Fprintf(b, "-- %s --\n%s", file.Path, file.Text)
	}
	for _, step := range c.Steps {
		fmt.Fprintf(b, "$ %s\n%s", strings.ReplaceAll(step.Command, "\n", "\n> "), step.Result())
	}
	if len(c.Steps) > 0 {
		b.WriteByte('\n')
	}
}

// Result is the step's output and status, as a file has them.
func (s Step) Result() string {
	var b strings.Builder
	for line := range strings.Lines(s.Output) {
		fmt.Fprintln(&b, trimEnd("| "+line))
	}
	if s.Status != 0 {
		fmt.Fprintf(&b, "? %d\n", s.Status)
	}
	return b.String()
}

func trimEnd(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }
