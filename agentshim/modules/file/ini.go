package file

import (
	"cmp"

	"github.com/brinemesh/brine/agentshim/inifile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type iniPath struct {
	Path string `arg:"file_name,required" help:"The INI file."`
}

type iniSection struct {
	iniPath
	Section string `arg:"section,required" help:"A section's name, or None for the options above the first."`
}

type iniArgs struct {
	iniPath
	inifile.Format
}

type iniSectionArgs struct {
	iniSection
	inifile.Format
}

type iniOptionArgs struct {
	iniSection
	Option string `arg:"option,required" help:"An option's name."`
	inifile.Format
}

type iniSetArgs struct {
	iniPath
	Sections *value.Map `arg:"sections" help:"Options and their values, and a dict of those for each section."`
	inifile.Format
}

func iniFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("ini.get_ini", "Return all options of an INI file.", func(_ *funcs.Call, a iniArgs) (any, error) {
			return a.with(a.Format, func(f *inifile.File) any { return f.All() })
		}),
		funcs.Define("ini.get_section", "Return the options of a section.", func(_ *funcs.Call, a iniSectionArgs) (any, error) {
			return a.with(a.Format, func(f *inifile.File) any { return cmp.Or(f.Section(a.Section), &value.Map{}) })
		}),
		funcs.Define("ini.get_option", "Return an option's value, or None.", func(_ *funcs.Call, a iniOptionArgs) (any, error) {
			return a.with(a.Format, func(f *inifile.File) any { return f.Section(a.Section).Get(a.Option) })
		}),
		funcs.Define("ini.set_option", "Set options; return what each was before and is after.", func(_ *funcs.Call, a iniSetArgs) (any, error) {
			return a.with(a.Format, func(f *inifile.File) any { return f.Update(a.Sections) })
		}),
		funcs.Define("ini.remove_option", "Remove an option; return its value, or None.", func(_ *funcs.Call, a iniOptionArgs) (any, error) {
			return a.with(a.Format, func(f *inifile.File) any { return f.Remove(a.Section, a.Option) })
		}),
		funcs.Define("ini.remove_section", "Remove a section; return its options, or None.", func(_ *funcs.Call, a iniSectionArgs) (any, error) {
			return a.with(a.Format, func(f *inifile.File) any {
				if old := f.RemoveSection(a.Section); old != nil {
					return old
				}
				return nil
			})
		}),
	}
}

func (p iniPath) with(format inifile.Format, use func(*inifile.File) any) (result any, err error) {
	save, err := format.Edit(p.Path, func(f *inifile.File) { result = use(f) })
	if err == nil && save != nil {
		err = save()
	}
	return result, err
}
