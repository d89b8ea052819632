package docker

import (
	"cmp"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type volumeArgs struct {
	nameArgs
	Driver     string `arg:"driver" help:"Its driver; local unless given."`
	DriverOpts any    `arg:"driver_opts" help:"The driver's options, when it is created."`
}

func planVolume(c *state.Call, a volumeArgs) (state.Plan, error) {
	e := engineOf(c.Call)
	old, err := e.find("volumes", a.Name)
	if old != nil && a.Driver != "" && old.Text("Driver") != a.Driver {
		err = state.Failf("The volume '%s' has the driver '%s'; remove it first, which loses its data", a.Name, old.Text("Driver"))
	}
	if old != nil || err != nil {
		return state.Settled("Volume '%s' already exists.", a.Name), err
	}
	changes := &value.Map{}
	return state.Simple("The volume '"+a.Name+"' will be created", "", changes, func() error {
		created, err := e.post("/volumes/create", value.MapOf("Name", a.Name, "Driver", cmp.Or(a.Driver, "local"), "DriverOpts", dictOf(a.DriverOpts, "=")))
		changes.Set("created", created)
		return err
	}), nil
}

func planNoVolume(c *state.Call, a nameArgs) (state.Plan, error) {
	e := engineOf(c.Call)
	if old, err := e.find("volumes", a.Name); old == nil {
		return state.Settled("Volume '%s' already absent", a.Name), err
	}
	return state.Simple("The volume '"+a.Name+"' will be removed", "", value.MapOf("removed", true),
		func() error { return e.remove("volumes", a.Name, false) }), nil
}
