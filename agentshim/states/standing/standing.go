// Package standing holds the states for a node's schedule and beacons. [All]
// lists them. As in Salt, their previews have the result True.
package standing

import (
	"github.com/brinemesh/brine/agentshim/beacon"
	"github.com/brinemesh/brine/agentshim/schedule"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// All returns every state of this package.
func All() []*state.Func {
	return []*state.Func{
		state.Define("schedule.present", "Have a job in the node's schedule.", planJob),
		state.Define("schedule.absent", "Keep a job out of the node's schedule.", planNoJob),
		state.Define("schedule.enabled", "Have a scheduled job enabled.", switchJob("Enabled", true)),
		state.Define("schedule.disabled", "Have a scheduled job disabled.", switchJob("Disabled", false)),
		state.Define("beacon.present", "Have a beacon on the node.", planBeacon),
		state.Define("beacon.absent", "Keep a beacon off the node.", planNoBeacon),
		state.Define("beacon.enabled", "Have a beacon enabled.", switchBeacon("Enabled", true)),
		state.Define("beacon.disabled", "Have a beacon disabled.", switchBeacon("Disabled", false)),
	}
}

func routine(would, did string, changes *value.Map, change func() error) state.Plan {
	return state.Plan{Report: state.Report{Comment: would, Changes: changes, Current: true}, Apply: func() (state.Report, error) {
		if err := change(); err != nil {
			return state.Report{}, err
		}
		return state.Report{Comment: did, Changes: changes}, nil
	}}
}

type jobArgs struct {
	schedule.Definition
	schedule.Saving
}

type jobNameArgs struct {
	Name string `arg:"name,required" help:"The job's name."`
	schedule.Saving
}

func planJob(c *state.Call, a jobArgs) (state.Plan, error) {
	jobs, err := schedule.Jobs(c.Call)
	if err != nil {
		return state.Plan{}, err
	}
	entry, err := a.Entry(c.Node)
	put := func() error { return schedule.Book.Put(c.Call, a.Persist, a.Name, entry) }
	switch old := jobs.Map(a.Name); {
	case err != nil || value.Equal(old, entry):
		return state.Settled("Job %s in correct state", a.Name), err
	case old != nil:
		return routine("Job: "+a.Name+" would be modified in schedule.", "Modifying job "+a.Name+" in schedule",
			value.MapOf(a.Name, value.MapOf("old", old, "new", entry)), put), nil
	}
	return routine("Job: "+a.Name+" would be added to schedule.", "Adding new job "+a.Name+" to schedule", value.MapOf(a.Name, "added"), put), nil
}

func planNoJob(c *state.Call, a jobNameArgs) (state.Plan, error) {
	if jobs, err := schedule.Jobs(c.Call); err != nil || !jobs.Has(a.Name) {
		return state.Settled("Job %s not present in schedule", a.Name), err
	}
	plan := routine("Job: "+a.Name+" would be deleted from schedule.", "Removed job "+a.Name+" from schedule",
		value.MapOf(a.Name, "removed"), func() error { return schedule.Book.Put(c.Call, a.Persist, a.Name, nil) })
	plan.Changes = nil
	return plan, nil
}

func switchJob(done string, on bool) func(*state.Call, jobNameArgs) (state.Plan, error) {
	return func(c *state.Call, a jobNameArgs) (state.Plan, error) {
		jobs, err := schedule.Jobs(c.Call)
		job, did := jobs.Map(a.Name), done+" job "+a.Name+" from schedule"
		switch {
		case err != nil || job == nil:
			return state.Settled("Job %s not present in schedule", a.Name), err
		case job.Get("enabled") == on:
			return state.Settled("%s", did), nil
		}
		job.Set("enabled", on)
		return routine("Job: "+a.Name+" would be switched in schedule.", did, nil, func() error { return schedule.Book.Put(c.Call, a.Persist, a.Name, job) }), nil
	}
}

type beaconNameArgs struct {
	Name string `arg:"name,required" help:"The beacon's name."`
	Save bool   `arg:"save" help:"Save the beacons to minion.d/beacons.conf."`
}

type beaconArgs struct {
	beaconNameArgs
	Options *value.Map `arg:"kwargs,kwargs" help:"The beacon's options."`
}

// put is the plan to give a beacon a configuration, or none.
func (a beaconNameArgs) put(c *state.Call, config any, did string) (state.Plan, error) {
	old, err := beacon.Find(c.Call, a.Name)
	if err != nil || value.Equal(old, config) && (!a.Save || value.Equal(beacon.Book.Saved(c.Node).Get(a.Name), config)) {
		return state.Settled("Beacon %s in correct state", a.Name), err
	}
	return routine("Beacon: "+a.Name+" would be changed.", did, nil, func() error { return beacon.Book.Put(c.Call, a.Save, a.Name, config) }), nil
}

func planBeacon(c *state.Call, a beaconArgs) (state.Plan, error) {
	config := &value.List{}
	for key, v := range a.Options.All() {
		config.Items = append(config.Items, value.MapOf(key, v))
	}
	if err := beacon.Validate(c.Call, a.Name, config); err != nil {
		return state.Plan{}, state.Failf("Beacon %s configuration invalid, not adding.\n%w", a.Name, err)
	}
	return a.put(c, config, "Adding "+a.Name+" to beacons")
}

func planNoBeacon(c *state.Call, a beaconNameArgs) (state.Plan, error) {
	return a.put(c, nil, "Removed "+a.Name+" from beacons")
}

func switchBeacon(done string, on bool) func(*state.Call, beaconNameArgs) (state.Plan, error) {
	return func(c *state.Call, a beaconNameArgs) (state.Plan, error) {
		old, err := beacon.Find(c.Call, a.Name)
		if err != nil || old == nil {
			return state.Settled("%s not a configured beacon", a.Name), err
		}
		return a.put(c, beacon.Switched(old, on), done+" beacon "+a.Name+".")
	}
}
