// Package inifile reads and writes INI files as Salt's ini module does: comments
// and order stay, and the spacing is made uniform. Start at [parse], or at
// [Format.Edit] for a file of this host.
package inifile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/value"
)

// File is the options above the first section, and then the sections.
type File struct {
	separator string
	top       section
	sections  []*section
}

type section struct {
	name  string
	lines []line
}

// line is an option or, without a key, text that stays as it is.
type line struct{ key, text string }

// parse reads any text: what is neither a section nor an option is kept.
func parse(text, separator string) *File {
	f := &File{separator: separator}
	current, indent := &f.top, 0
	var blanks []line // dropped next to a section's name
	for _, row := range textedit.Rows(text) {
		bare := strings.TrimSpace(row)
		if bare == "" {
			blanks = append(blanks, line{text: row})
			continue
		}
		if len(bare) > 2 && bare[0] == '[' && bare[len(bare)-1] == ']' {
			current, indent, blanks = f.section(bare[1:len(bare)-1], true), 0, nil
			continue
		}
		if len(current.lines) > 0 {
			current.lines = append(current.lines, blanks...)
		}
		blanks = nil
		depth := len(strings.ReplaceAll(row[:len(row)-len(strings.TrimLeftFunc(row, unicode.IsSpace))], "\t", "    "))
		switch key, text, isOption := f.cut(row); {
		case bare[0] == '#' || bare[0] == ';':
			current.lines = append(current.lines, line{text: row})
		case depth > indent && len(current.lines) > 0:
			current.lines[len(current.lines)-1].text += textedit.Newline() + row
		case isOption:
			indent = depth
			f.add(current, line{key, text})
		default:
			current.lines = append(current.lines, line{text: row})
		}
	}
	return f
}

func (f *File) cut(row string) (key, text string, ok bool) {
	key, text, ok = strings.Cut(strings.TrimLeftFunc(row, unicode.IsSpace), f.separator)
	return strings.TrimSpace(key), strings.TrimLeftFunc(text, unicode.IsSpace), ok && key != ""
}

// add puts an option in the place of its first commented form, or else at the end.
func (f *File) add(s *section, option line) {
	for i, l := range s.lines {
		if l.key != "" || !strings.HasPrefix(l.text, "#") {
			continue
		}
		if key, _, ok := f.cut(strings.TrimLeft(l.text, "#")); ok && key == option.key && s.find(key) < 0 {
			s.lines[i] = option
			return
		}
	}
	s.lines = append(s.lines, option)
}

// find gives the index of a key's last line, or -1.
func (s *section) find(key string) int {
	for i, l := range slices.Backward(s.lines) {
		if l.key == key && key != "" {
			return i
		}
	}
	return -1
}

// section finds a section, or the top for "". It is nil if there is none to find or make.
func (f *File) section(name string, create bool) *section {
	if name == "" {
		return &f.top
	}
	if i := slices.IndexFunc(f.sections, func(s *section) bool { return s.name == name }); i >= 0 {
		return f.sections[i]
	}
	if !create {
		return nil
	}
	f.sections = append(f.sections, &section{name: name})
	return f.sections[len(f.sections)-1]
}

// Section gives the options of a section, or of the top for "". It is nil if there is none.
func (f *File) Section(name string) *value.Map {
	s := f.section(name, false)
	if s == nil {
		return nil
	}
	options := &value.Map{}
	for _, l := range s.lines {
		if l.key != "" {
			options.Set(l.key, l.text)
		}
	}
	return options
}

// All gives the options at the top, and a dict for each section.
func (f *File) All() *value.Map {
	all := f.Section("")
	for _, s := range f.sections {
		all.Set(s.name, f.Section(s.name))
	}
	return all
}

// Update sets options, given as by [File.All], and tells what each was before and is after.
func (f *File) Update(settings *value.Map) *value.Map { return f.update(&f.top, settings) }

func (f *File) update(s *section, settings *value.Map) *value.Map {
	changes := &value.Map{}
	for name, v := range settings.All() {
		key, text := value.Str(name), value.Str(v)
		switch options, isSection := v.(*value.Map); {
		case isSection && s == &f.top && f.section(key, false) == nil:
			f.update(f.section(key, true), options)
			changes.Set(key, Change(nil, f.Section(key)))
		case isSection && s == &f.top:
			if inner := f.update(f.section(key, false), options); inner.Len() > 0 {
				changes.Set(key, inner)
			}
		case s.find(key) < 0:
			f.add(s, line{key, text})
			changes.Set(key, Change(nil, text))
		case s.lines[s.find(key)].text != text:
			changes.Set(key, Change(s.lines[s.find(key)].text, text))
			s.lines[s.find(key)].text = text
		}
	}
	return changes
}

// Change is how Salt reports one.
func Change(before, after any) *value.Map { return value.MapOf("before", before, "after", after) }

// Remove removes an option, and returns its value, or nil if there was none.
func (f *File) Remove(name, key string) any {
	old, found := f.Section(name).Lookup(key)
	if found {
		s := f.section(name, false)
		s.lines = slices.DeleteFunc(s.lines, func(l line) bool { return l.key == key })
	}
	return old
}

// RemoveSection removes a section, and returns its options, or nil if there was none.
func (f *File) RemoveSection(name string) *value.Map {
	if name == "" {
		return nil
	}
	old := f.Section(name)
	f.sections = slices.DeleteFunc(f.sections, func(s *section) bool { return s.name == name })
	return old
}

// Text writes the file, with or without spaces round each separator.
func (f *File) Text(spaces bool) string {
	separator := strings.TrimSpace(f.separator)
	if separator == "" {
		separator = " "
	} else if spaces {
		separator = " " + separator + " "
	}
	var rows []string
	for i, s := range append([]*section{&f.top}, f.sections...) {
		if i > 0 && rows != nil {
			rows = append(rows, "")
		}
		if i > 0 {
			rows = append(rows, "["+s.name+"]")
		}
		for _, l := range s.lines {
			if l.key != "" {
				l.text = l.key + separator + l.text
			}
			rows = append(rows, l.text)
		}
	}
	return textedit.Join(rows)
}
