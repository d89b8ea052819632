package kernel

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

func modulesFile(c *funcs.Call) string {
	if c.Grains.Has("systemd") {
		return "/etc/modules-load.d/salt_managed.conf"
	}
	return "/etc/modules"
}

// moduleOn is the module that a line starts with, spelt as the kernel does.
func moduleOn(line string) string {
	name, _, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
	return strings.ReplaceAll(name, "-", "_")
}

// modules lists those that are loaded or, with atBoot, will be.
func modules(c *funcs.Call, atBoot bool) (names []string, err error) {
	var lines []string
	if atBoot {
		lines, err = linefile.Read(modulesFile(c))
	} else {
		var out string
		out, err = hostcmd.Run(c, "lsmod")
		lines = linefile.Split(out)
	}
	for _, line := range lines {
		if name := moduleOn(line); name != "" && name != "Module" && name[0] != '#' {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

type persistArgs struct {
	Persist bool `arg:"persist" help:"At the next boot too."`
	Comment bool `arg:"comment" default:"true" help:"When unloading, keep the module's line as a comment."`
}

// set loads or unloads a module, and lists the modules that this has changed.
func (a persistArgs) set(c *funcs.Call, module string, load bool) (changed []string, err error) {
	before, err := modules(c, false)
	if err = cmp.Or(err, hostcmd.CheckNames(module)); err == nil && slices.Contains(before, moduleOn(module)) != load {
		err = hostcmd.Do(c, map[bool]string{true: "modprobe", false: "rmmod"}[load], module)
	}
	if err == nil && a.Persist {
		line := map[bool]string{true: module}[load]
		if !load && a.Comment {
			line = "#" + module
		}
		err = linefile.Set(modulesFile(c), func(line string) bool { return moduleOn(strings.TrimLeft(line, "# ")) == moduleOn(module) }, line)
		changed = []string{moduleOn(module)}
	}
	after, failed := modules(c, false)
	for _, name := range slices.Concat(before, after) {
		if slices.Contains(before, name) != slices.Contains(after, name) && !slices.Contains(changed, name) {
			changed = append(changed, name)
		}
	}
	return changed, cmp.Or(err, failed)
}

type kmodArgs struct {
	Name string `arg:"name,required" help:"The module; unused beside mods."`
	Mods any    `arg:"mods" help:"Several modules."`
	persistArgs
}

// divide sorts the modules into those that are as they should be, and the rest.
func (a kmodArgs) divide(c *funcs.Call, load bool) (settled, due []string, err error) {
	loaded, err := modules(c, false)
	atBoot, unread := modules(c, true)
	names := value.Strings(a.Mods)
	if a.Mods == nil {
		names = []string{a.Name}
	}
	for _, name := range names {
		if slices.Contains(loaded, moduleOn(name)) == load && (!a.Persist || slices.Contains(atBoot, moduleOn(name)) == load) {
			settled = append(settled, name)
		} else {
			due = append(due, name)
		}
	}
	return settled, due, cmp.Or(err, unread)
}

// sentence is a line about some modules, or none if there are none.
func sentence(start string, names []string, end string) []string {
	verb := " is "
	if len(names) > 1 {
		start, verb = start+"s", " are "
	}
	return hostcmd.Flag(names != nil, start+" "+strings.Join(names, ", ")+strings.Join(hostcmd.Flag(end != "", verb, end), ""))
}

func (a kmodArgs) apply(c *funcs.Call, due []string, load bool, lines []string) (state.Report, error) {
	changes := &value.Map{}
	var done, faults []string
	for _, name := range due {
		changed, err := a.set(c, name, load)
		for _, module := range changed {
			changes.Set(module, map[bool]string{true: "loaded", false: "removed"}[load])
		}
		switch {
		case err == nil:
			done = append(done, name)
		case load && strings.Contains(err.Error(), "not found"):
			faults = append(faults, "Kernel module "+name+" is unavailable")
		default:
			faults = append(faults, "Failed to "+map[bool]string{true: "load", false: "remove"}[load]+" kernel module "+name+": "+err.Error())
		}
	}
	lines = slices.Concat(lines, faults, sentence(map[bool]string{true: "Loaded", false: "Removed"}[load]+" kernel module", done, ""))
	if faults != nil {
		return state.Report{Changes: changes}, errors.New(strings.Join(lines, "\n"))
	}
	return state.Report{Comment: strings.Join(lines, "\n"), Changes: changes}, nil
}

func planLoaded(c *state.Call, a kmodArgs) (state.Plan, error) {
	settled, due, err := a.divide(c.Call, true)
	already := sentence("Kernel module", settled, "already present")
	plan := state.Settled("%s", strings.Join(slices.Concat(already, sentence("Kernel module", due, "set to be loaded")), "\n"))
	if due != nil {
		plan.Apply = func() (state.Report, error) { return a.apply(c.Call, due, true, already) }
	}
	return plan, err
}

func planUnloaded(c *state.Call, a kmodArgs) (state.Plan, error) {
	settled, due, err := a.divide(c.Call, false)
	if due == nil {
		return state.Settled("%s", strings.Join(sentence("Kernel module", settled, "already removed"), "")), err
	}
	return state.Plan{Report: state.Report{Comment: sentence("Kernel module", due, "set to be removed")[0]},
		Apply: func() (state.Report, error) { return a.apply(c.Call, due, false, nil) }}, err
}

type moduleArgs struct {
	Module string `arg:"mod,required" help:"The module."`
}

type loadArgs struct {
	moduleArgs
	persistArgs
}

type listArgs struct {
	AtBoot bool `arg:"only_persist" help:"List those that are loaded at boot."`
}

func kmodFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("kmod.mod_list", "List the loaded modules of the kernel.", func(c *funcs.Call, a listArgs) (any, error) { return modules(c, a.AtBoot) }),
		funcs.Define("kmod.is_loaded", "Tell whether a module is loaded.", func(c *funcs.Call, a moduleArgs) (any, error) {
			loaded, err := modules(c, false)
			return slices.Contains(loaded, moduleOn(a.Module)), err
		}),
		funcs.Define("kmod.load", "Load a module; list those that came.", func(c *funcs.Call, a loadArgs) (any, error) { return a.set(c, a.Module, true) }),
		funcs.Define("kmod.remove", "Unload a module; list those that went.", func(c *funcs.Call, a loadArgs) (any, error) { return a.set(c, a.Module, false) }),
	}
}
