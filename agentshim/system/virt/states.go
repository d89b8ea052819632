package virt

import (
	"slices"
	"strconv"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("virt.defined", "Define a machine, or bring its processors and memory into line.", planMachine(false)),
		state.Define("virt.running", "Do the same, and keep it running.", planMachine(true)),
		state.Define("virt.stopped", "Ask the machines that match to shut down.", planAction("shutdown", "stopped", "shut down")),
		state.Define("virt.powered_off", "Cut the power of the machines that match.", planAction("stop", "unpowered", "powered off")),
		state.Define("virt.rebooted", "Reboot the machines that match.", planAction("reboot", "rebooted", "rebooted")),
	}
}

type stateArgs struct {
	definition
	Autostart any `arg:"autostart" help:"Whether it starts with its host; left as it is unless given."`
}

// step is one change to a machine, under Salt's key for it.
type step struct {
	key string
	do  func() error
}

func planMachine(running bool) func(*state.Call, stateArgs) (state.Plan, error) {
	return func(c *state.Call, a stateArgs) (state.Plan, error) {
		steps, err := a.steps(a.host(c.Call), running)
		if steps == nil && running {
			return state.Settled("Domain %s exists and is running", a.Name), err
		} else if steps == nil {
			return state.Settled("Domain %s unchanged", a.Name), err
		}
		all := &value.Map{}
		for _, s := range steps {
			all.Set(s.key, true)
		}
		return state.Plan{Report: state.Report{Comment: "Domain " + a.Name + " would be changed", Changes: value.MapOf(a.Name, all)}, Apply: func() (state.Report, error) {
			report, done := state.Report{Comment: "Domain " + a.Name + " was changed"}, &value.Map{}
			for _, s := range steps {
				if err := s.do(); err != nil {
					return report, err
				}
				done.Set(s.key, true)
				report.Changes = value.MapOf(a.Name, done)
			}
			return report, nil
		}}, err
	}
}

func (a stateArgs) steps(h host, running bool) (steps []step, _ error) {
	names, err := h.list("--all")
	var info facts
	if err == nil && slices.Contains(names, a.Name) {
		if info, err = h.info(a.Name); err == nil {
			steps, err = a.updates(h)
		}
	} else {
		steps = []step{{"definition", func() error { return a.create(h) }}}
	}
	if on := value.Truthy(a.Autostart); a.Autostart != nil && on != (info["Autostart"] == "enable") {
		steps = append(steps, step{"autostart", func() error { return h.autostart(a.Name, on) }})
	}
	if running && info.state() == "paused" {
		steps = append(steps, h.step("started", a.Name, "resume"))
	} else if running && info.state() != "running" {
		steps = append(steps, h.step("started", a.Name, "start"))
	}
	return steps, err
}

func (h host) step(key, name, command string, more ...string) step {
	return step{key, func() error {
		_, err := h.on(name, command, more...)
		return err
	}}
}

// updates change what a machine has from its next start.
func (a stateArgs) updates(h host) (steps []step, _ error) {
	have, err := h.domain(a.Name)
	want, _ := a.domain()
	sameSource := func(x, y device) bool { return x.Source.String() == y.Source.String() }
	if err == nil && (a.Disks != nil && !slices.EqualFunc(have.Disks, want.Disks, sameSource) ||
		a.Interfaces != nil && !slices.EqualFunc(have.Interfaces, want.Interfaces, sameSource)) {
		err = state.Failf("Domain %s has other disks or interfaces, which cannot be changed here; use virsh, or virt.define_xml_str", a.Name)
	}
	if cpus := strconv.Itoa(want.CPUs); want.CPUs > 0 && want.CPUs != have.CPUs {
		steps = append(steps, h.step("definition", a.Name, "setvcpus", cpus, "--config", "--maximum"), h.step("definition", a.Name, "setvcpus", cpus, "--config"))
	}
	if memory := strconv.Itoa(want.Memory); want.Memory > 0 && want.Memory != have.Memory {
		steps = append(steps, h.step("definition", a.Name, "setmaxmem", memory, "--config"), h.step("definition", a.Name, "setmem", memory, "--config"))
	}
	return steps, err
}

// planAction applies one of [commands] to each matching machine that is on.
func planAction(function, key, done string) func(*state.Call, machineArgs) (state.Plan, error) {
	return func(c *state.Call, a machineArgs) (state.Plan, error) {
		h := a.host(c.Call)
		matching := func(flags ...string) ([]string, error) {
			names, err := h.list(flags...)
			return slices.DeleteFunc(names, func(name string) bool { return !glob.Match(a.Name, name) }), err
		}
		if all, err := matching("--all"); err != nil {
			return state.Plan{}, err
		} else if len(all) == 0 {
			return state.Plan{}, errNoMachine(a.Name)
		}
		due, err := matching()
		if len(due) == 0 {
			return state.Settled("No changes had happened"), err
		}
		var listed []any
		for _, name := range due {
			listed = append(listed, value.MapOf("domain", name, function, true))
		}
		plan := state.Simple("Machine would be "+done, "Machine has been "+done, value.MapOf(key, listed), func() error {
			for _, name := range due {
				if _, err := h.on(name, commands()[function]); err != nil {
					return err
				}
			}
			return nil
		})
		plan.Changes = value.MapOf(key, listed)
		return plan, nil
	}
}
