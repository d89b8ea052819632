// Package ini holds the states that edit INI files. [All] lists them.
package ini

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/agentshim/inifile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{
		state.Define("ini.options_present", "Set options in an INI file.", func(_ *state.Call, a presentArgs) (state.Plan, error) {
			return a.plan("", a.edit)
		}),
		state.Define("ini.options_absent", "Remove options from an INI file.", func(_ *state.Call, a absentArgs) (state.Plan, error) {
			return a.plan(nothing, a.edit)
		}),
		state.Define("ini.sections_present", "Add empty sections to an INI file that lacks them.", func(_ *state.Call, a sectionsArgs) (state.Plan, error) {
			return a.plan(nothing, a.add)
		}),
		state.Define("ini.sections_absent", "Remove sections from an INI file.", func(_ *state.Call, a sectionsArgs) (state.Plan, error) {
			return a.plan(nothing, a.remove)
		}),
	}
}

const nothing = "No changes detected."

type target struct {
	Name string `arg:"name,required" help:"The INI file."`
	inifile.Format
}

// An edit is a file being changed. Its notes are what a preview says.
type edit struct {
	*inifile.File
	changes *value.Map
	notes   strings.Builder
}

func (e *edit) note(format string, args ...any) { fmt.Fprintf(&e.notes, format+".\n", args...) }

// record notes a change of an option in a section, or at the top.
func (e *edit) record(section, key string, change any) {
	into := e.changes
	if section != "" {
		if into = e.changes.Map(section); into == nil {
			into = &value.Map{}
			e.changes.Set(section, into)
		}
	}
	into.Set(key, change)
}

func in(section string) string {
	if section == "" {
		return ""
	}
	return " in section " + section
}

// plan previews the edit by its notes or, without any, as quiet.
func (t target) plan(quiet string, change func(*edit)) (state.Plan, error) {
	e := &edit{changes: &value.Map{}}
	save, err := t.Edit(t.Name, func(f *inifile.File) {
		e.File = f
		change(e)
	})
	if e.notes.Len() == 0 {
		e.notes.WriteString(quiet)
	}
	return state.Plan{
		Probe: func() (state.Report, error) {
			return state.Report{Comment: e.notes.String(), Pending: save != nil}, nil
		},
		Apply: func() (state.Report, error) {
			if save == nil {
				return state.Report{Comment: "No anomaly detected"}, nil
			}
			if err := save(); err != nil {
				return state.Report{}, err
			}
			return state.Report{Comment: "Changes take effect", Changes: e.changes}, nil
		},
	}, err
}

type presentArgs struct {
	target
	Sections *value.Map `arg:"sections" help:"Options and their values, and a dict of those for each section."`
	Strict   bool       `arg:"strict" help:"Remove all other options and sections."`
}

func (a presentArgs) edit(e *edit) {
	top := &value.Map{}
	for key, v := range a.Sections.All() {
		if _, isSection := v.(*value.Map); !isSection {
			top.Set(value.Str(key), v)
		}
	}
	e.set("", top)
	if a.Strict && a.Sections.Len() > 0 {
		for key, old := range e.All().All() {
			name := value.Str(key)
			if _, isSection := old.(*value.Map); isSection && a.Sections.Map(name) == nil {
				e.note("Removed section %s", name)
				e.record("", name, inifile.Change(e.RemoveSection(name), nil))
			} else if !isSection && !top.Has(name) {
				e.note("Removed key %s", name)
				e.record("", name, inifile.Change(e.Remove("", name), nil))
			}
		}
	}
	for key, v := range a.Sections.All() {
		if options, isSection := v.(*value.Map); isSection {
			if a.Strict {
				e.removeOthers(value.Str(key), options)
			}
			e.set(value.Str(key), options)
		}
	}
}

func (e *edit) removeOthers(section string, options *value.Map) {
	others := e.Section(section).Clone()
	for key := range options.All() {
		others.Delete(value.Str(key))
	}
	for key := range others.All() {
		e.note("Deleted key %s%s", key, in(section))
		e.record(section, value.Str(key), inifile.Change(e.Remove(section, value.Str(key)), nil))
	}
}

func (e *edit) set(section string, options *value.Map) {
	have := e.Section(section)
	for key, v := range options.All() {
		if have.Get(value.Str(key)) == value.Str(v) {
			e.note("Unchanged key %s%s", value.Str(key), in(section))
		} else {
			e.note("Changed key %s%s", value.Str(key), in(section))
		}
	}
	var changes *value.Map
	if section == "" {
		changes = e.Update(options)
	} else {
		changes = e.Update(value.MapOf(section, options)).Map(section)
	}
	for key, change := range changes.All() {
		e.record(section, value.Str(key), change)
	}
}

type absentArgs struct {
	target
	Sections *value.Map `arg:"sections" help:"A list of options for each section. A key without a list is an option above the first."`
}

func (a absentArgs) edit(e *edit) {
	for name, listed := range a.Sections.All() {
		section, keys := value.Str(name), value.Strings(listed)
		if _, isList := value.Items(listed); !isList {
			section, keys = "", []string{section}
		}
		for _, key := range keys {
			if old := e.Remove(section, key); old != nil {
				e.note("Deleted key %s%s", key, in(section))
				e.record(section, key, old)
			} else {
				e.note("Key %s%s does not exist", key, in(section))
			}
		}
	}
}

type sectionsArgs struct {
	target
	Sections any `arg:"sections" help:"A list of names."`
}

func (a sectionsArgs) names() []string {
	if named, ok := a.Sections.(*value.Map); ok {
		return named.Names()
	}
	return value.StrEach(value.Listed(a.Sections))
}

func (a sectionsArgs) add(e *edit) {
	for _, name := range a.names() {
		if e.Section(name) != nil {
			e.note("Section unchanged %s", name)
			continue
		}
		e.note("Created new section %s", name)
		e.changes.Update(e.Update(value.MapOf(name, &value.Map{})))
	}
}

func (a sectionsArgs) remove(e *edit) {
	for _, name := range a.names() {
		if old := e.RemoveSection(name); old != nil {
			e.note("Deleted section %s", name)
			e.record("", name, old)
		} else {
			e.note("Section %s does not exist", name)
		}
	}
}
