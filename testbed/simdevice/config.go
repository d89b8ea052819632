package simdevice

import (
	"regexp"
	"slices"
	"strings"
)

// section is a line of configuration, and those below it.
type section struct {
	line  string
	lines []*section
}

var (
	opensSection = regexp.MustCompile(`^(?:interface|router|line|vlan|ip access-list) `)
	// single matches the settings that have one value, so that a new line takes the old one's place.
	single    = regexp.MustCompile(`^(?:hostname|description|mtu|banner \w+) `)
	fileLines = regexp.MustCompile("(?m)^banner \\w+ \x03[^\x03]*\x03|^ ?[^!\\s].*")
)

// load reads a configuration file.
func load(text string) *section {
	root := &section{}
	last := root
	for _, line := range fileLines.FindAllString(text, -1) {
		if line[0] == ' ' {
			last.set(line[1:])
		} else if line != "end" && !strings.HasPrefix(line, "Building ") {
			last = root.set(line)
		}
	}
	return root
}

func (s *section) set(line string) *section {
	kind := single.FindString(line)
	for _, old := range s.lines {
		if old.line == line || kind != "" && strings.HasPrefix(old.line, kind) {
			old.line = line
			return old
		}
	}
	s.lines = append(s.lines, &section{line: line})
	return s.lines[len(s.lines)-1]
}

// unset removes the lines that start with some words, and says whether there were any.
func (s *section) unset(words string) bool {
	before := len(s.lines)
	s.lines = slices.DeleteFunc(s.lines, func(old *section) bool { return strings.HasPrefix(old.line+" ", words+" ") })
	return len(s.lines) < before
}

func (s *section) text(indent string) string {
	var b strings.Builder
	for _, child := range s.lines {
		b.WriteString(indent + child.line + "\n" + child.text(indent+" "))
	}
	return b.String()
}

func (s *section) hostname() string {
	for _, child := range s.lines {
		if name, ok := strings.CutPrefix(child.line, "hostname "); ok {
			return name
		}
	}
	return "Switch"
}
