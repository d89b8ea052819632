// Package kernel sets a running kernel up, and keeps that for the next boot:
// Salt's modules sysctl and kmod, as [Funcs] and [States].
package kernel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("sysctl.present", "Set a parameter of the kernel, now and at boot.", planSysctl),
		state.Define("kmod.present", "Load modules of the kernel.", planLoaded),
		state.Define("kmod.absent", "Unload modules of the kernel.", planUnloaded),
	}
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	return append(kmodFuncs(),
		funcs.Define("sysctl.get", "Return a parameter of the kernel.", func(c *funcs.Call, a parameterArgs) (any, error) { return a.get(c) }),
		funcs.Define("sysctl.assign", "Set a parameter of the kernel until the next boot.", func(c *funcs.Call, a assignArgs) (any, error) {
			return value.MapOf(a.Name, value.Str(a.Value)), a.assign(c)
		}),
		funcs.Define("sysctl.persist", "Set a parameter of the kernel, now and at boot.", func(c *funcs.Call, a sysctlArgs) (any, error) {
			plan, err := planSysctl(&state.Call{Call: c}, a)
			if err != nil || plan.Apply == nil {
				return "Already set", err
			}
			_, err = plan.Apply()
			return "Updated", err
		}),
		funcs.Define("sysctl.default_config", "Return the file in which parameters are kept.", func(*funcs.Call, funcs.None) (any, error) {
			return sysctlFile(), nil
		}),
		funcs.Define("sysctl.show", "Return all parameters of the kernel, or those in a file.", func(c *funcs.Call, a showArgs) (any, error) {
			if a.File != "" {
				lines, err := linefile.Read(a.File)
				return parameters(lines), err
			}
			r, err := hostcmd.Ask(c, "sysctl", "-a")
			return parameters(linefile.Split(r.Stdout)), err
		}),
	)
}

type showArgs struct {
	File string `arg:"config_file" help:"File to read."`
}

type parameterArgs struct {
	Name string `arg:"name,required" help:"The parameter, such as vm.swappiness."`
}

type assignArgs struct {
	parameterArgs
	Value any `arg:"value,required" help:"Its value."`
}

type sysctlArgs struct {
	assignArgs
	Config string `arg:"config" help:"File to keep it in; see sysctl.default_config."`
}

func sysctlFile() string {
	if hostcmd.SystemdBooted() {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

func parameters(lines []string) *value.Map {
	all := &value.Map{}
	for _, line := range lines {
		if name, setting, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, ";") {
			all.Set(strings.TrimSpace(name), strings.TrimSpace(setting))
		}
	}
	return all
}

// get gives "" for a parameter that the kernel lacks.
func (a parameterArgs) get(c *funcs.Call) (string, error) {
	if err := hostcmd.CheckNames(a.Name); err != nil {
		return "", err
	} else if strings.Contains(a.Name, "=") { // sysctl would set it
		return "", state.Failf("%q is not the name of a parameter: it holds '='", a.Name)
	}
	r, err := hostcmd.Ask(c, "sysctl", "-n", a.Name)
	return r.Stdout, err
}

func (a assignArgs) assign(c *funcs.Call) error {
	if err := hostcmd.CheckNames(a.Name); err != nil {
		return err
	}
	r, err := hostcmd.Ask(c, "sysctl", "-w", a.Name+"="+value.Str(a.Value))
	switch {
	case strings.Contains(r.Stderr, "No such file"):
		return state.Failf("sysctl %s does not exist", a.Name)
	case err == nil && (r.Status != 0 || r.Stderr != ""): // some releases exit with 0 after refusing
		return state.Failf("sysctl -w failed: %s", cmp.Or(r.Stderr, r.Stdout))
	}
	return err
}

func planSysctl(c *state.Call, a sysctlArgs) (state.Plan, error) {
	config, wanted := cmp.Or(a.Config, sysctlFile()), value.Str(a.Value)
	lines, unread := linefile.Read(config)
	current, err := a.get(c.Call)
	if err = cmp.Or(err, unread, hostcmd.CheckLines(wanted)); err != nil {
		return state.Plan{}, err
	}
	is := func(text string) bool { return slices.Equal(strings.Fields(text), strings.Fields(wanted)) }
	configured := parameters(lines).Has(a.Name)
	kept := configured && is(parameters(lines).Text(a.Name))
	preview := "Sysctl option " + a.Name + " would be changed to " + wanted
	switch {
	case kept && is(current):
		return state.Settled("Sysctl value %s = %s is already set", a.Name, wanted), nil
	case current == "" && configured:
		preview = "Sysctl value " + a.Name + " is present in configuration file but is not present in the running config. The value " + a.Name + " is set to be changed to " + wanted
	case !configured && is(current):
		preview = "Sysctl value is currently set on the running system but not in a config file. Sysctl option " + a.Name + " set to be changed to " + wanted + " in config file."
	case !configured && current != "":
		preview = "Sysctl option " + a.Name + " set to be changed to " + wanted
	}
	return state.Simple(preview, "Updated sysctl value "+a.Name+" = "+wanted, value.MapOf(a.Name, a.Value), func() (err error) {
		if !hostfs.Exists(config) {
			lines = []string{"#", "# Kernel sysctl configuration", "#"}
		}
		if !kept {
			err = linefile.Write(config, linefile.Put(lines, func(line string) bool { return parameters([]string{line}).Has(a.Name) }, a.Name+" = "+wanted))
		}
		if err == nil {
			err = a.assign(c.Call)
		}
		if err != nil {
			return state.Failf("Failed to set %s to %s: %w", a.Name, wanted, err)
		}
		return nil
	}), nil
}
