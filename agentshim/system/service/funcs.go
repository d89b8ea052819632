package service

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type nameArgs struct {
	Name string `arg:"name,required" help:"Name of a service."`
}

// Check refuses a name that a tool would take for an option or a path.
func (a nameArgs) Check() error {
	if strings.Contains(a.Name, "/") {
		return fmt.Errorf("%q is not the name of a service: it holds a slash", a.Name)
	}
	return hostcmd.CheckNames(a.Name)
}

type controlArgs struct {
	nameArgs
	options
}

type statusArgs struct {
	nameArgs
	Sig string `arg:"sig" help:"Without systemd: a pattern that finds the service's process, for a script that cannot tell."`
}

type maskArgs struct {
	nameArgs
	Runtime bool `arg:"runtime" help:"Only until the next boot."`
}

// Funcs returns the execution functions of the module service.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		ask("service.available", "Tell whether a service exists.", initSystem.available, true),
		ask("service.missing", "Tell whether a service does not exist.", initSystem.available, false),
		ask("service.enabled", "Tell whether a service starts at boot.", initSystem.enabled, true),
		ask("service.disabled", "Tell whether a service does not start at boot.", initSystem.enabled, false),
		define("service.status", "Tell whether a service is running; a glob gives a dict.", status),
		list("service.get_all", "List the services.", initSystem.all),
		list("service.get_enabled", "List the services that start at boot.", where(initSystem.enabled, true, "list-unit-files", 1, "enabled")),
		list("service.get_disabled", "List the services that do not start at boot.", where(initSystem.enabled, false, "list-unit-files", 1, "disabled")),
		list("service.get_running", "List the services that are running.", where(initSystem.running, true, "list-units", 3, "running")),
		order("start", "Start a service."), order("stop", "Stop a service."), order("restart", "Restart a service."),
		order("reload", "Have a service read its config again."), order("force-reload", "Reload a service, or restart one that cannot."),
		enabler("service.enable", "Have a service start at boot.", true),
		enabler("service.disable", "Keep a service from starting at boot.", false),
		masker("service.mask", "Make a systemd unit impossible to start.", true),
		masker("service.unmask", "Lift the mask of a systemd unit.", false),
		define("service.masked", "Tell whether a systemd unit is masked.", func(_ *funcs.Call, a maskArgs) (any, error) {
			return masked(a.Name, a.Runtime), nil
		}),
		define("service.show", "Return the properties of a systemd unit.", show),
		funcs.Define("service.systemctl_reload", "Have systemd read its unit files again.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return true, systemd{c}.reload()
		}),
		funcs.Define("service.offline", "Tell whether systemd is installed but not running.", func(*funcs.Call, funcs.None) (any, error) {
			return offline(), nil
		}),
	}
}

func define[A interface{ Check() error }](name, doc string, run func(*funcs.Call, A) (any, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a A) (any, error) {
		if err := a.Check(); err != nil {
			return nil, err
		}
		return run(c, a)
	})
}

type question func(initSystem, string) (bool, error)

func ask(name, doc string, q question, want bool) *funcs.Func {
	return define(name, doc, func(c *funcs.Call, a nameArgs) (any, error) {
		answer, err := q(hostInit(c), a.Name)
		return answer == want, err
	})
}

func list(name, doc string, find func(initSystem) ([]string, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, _ funcs.None) (any, error) {
		names, err := find(hostInit(c))
		slices.Sort(names)
		return slices.Compact(names), err
	})
}

// where asks about each service or, with systemd, reads one of its tables.
func where(q question, want bool, table string, column int, word string) func(initSystem) ([]string, error) {
	return func(system initSystem) ([]string, error) {
		if s, ok := system.(systemd); ok {
			return s.units(table, column, word)
		}
		names, err := system.all()
		return slices.DeleteFunc(names, func(name string) bool {
			answer, failed := q(system, name)
			err = errors.Join(err, failed)
			return answer != want
		}), err
	}
}

func order(verb, doc string) *funcs.Func {
	return define("service."+strings.ReplaceAll(verb, "-", "_"), doc, func(c *funcs.Call, a controlArgs) (any, error) {
		return hostcmd.Outcome(c, hostInit(c).control(verb, a.Name, a.options))
	})
}

func enabler(name, doc string, on bool) *funcs.Func {
	return define(name, doc, func(c *funcs.Call, a controlArgs) (any, error) {
		return hostcmd.Outcome(c, hostInit(c).setEnabled(a.Name, on, a.options))
	})
}

func masker(name, doc string, on bool) *funcs.Func {
	return define(name, doc, func(c *funcs.Call, a maskArgs) (any, error) {
		return true, systemd{c}.setMasked(a.Name, a.Runtime, on)
	})
}

func status(c *funcs.Call, a statusArgs) (any, error) {
	system := hostInit(c)
	if glob.IsLiteral(a.Name) || a.Sig != "" {
		return isRunning(c, system, a.Name, a.Sig)
	}
	names, err := system.all()
	all := &value.Map{}
	for _, name := range glob.Filter(a.Name, names) {
		up, err := system.running(name)
		if err != nil {
			return nil, err
		}
		all.Set(name, up)
	}
	return all, err
}

func show(c *funcs.Call, a nameArgs) (any, error) {
	out, err := hostcmd.Run(c, "systemctl", "show", unit(a.Name))
	properties := &value.Map{}
	for line := range strings.Lines(out) {
		key, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		switch properties.Set(key, text); {
		case strings.HasPrefix(text, "{"):
			parts := &value.Map{}
			for part := range strings.SplitSeq(strings.Trim(text, "{} "), " ; ") {
				name, setting, _ := strings.Cut(part, "=")
				parts.Set(name, setting)
			}
			properties.Set(key, parts)
		case key == "Before" || key == "After" || key == "Wants":
			properties.Set(key, value.From(strings.Fields(text)))
		}
	}
	return properties, err
}
