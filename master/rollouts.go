package master

import (
	"github.com/brinemesh/brine/master/automation/drift"
	"github.com/brinemesh/brine/master/automation/enrollment"
	"github.com/brinemesh/brine/master/automation/orchestration"
	"github.com/brinemesh/brine/master/automation/rollout"
	"github.com/brinemesh/brine/master/automation/runbook"
)

// wireRollouts adds rollouts, orchestration, drift, runbooks and enrollments.
func (m *Master) wireRollouts(config Config) {
	c := m.Cluster
	m.Rollouts = rollout.Open(rollout.Config{Group: c.Group, Gate: m.Gate, Jobs: m.Jobs, Fleet: m.Fleet, Events: m.Events, Log: m.Log})
	m.Runners = append(m.Runners, m.Rollouts.Runners()...)
	m.Runners = append(m.Runners, orchestration.Open(orchestration.Config{
		Group: c.Group, Blobs: c.Blobs, Sealer: c, Gate: m.Gate, Jobs: m.Jobs, Calls: m.Calls, Rollouts: m.Rollouts,
		Events: m.Events, Pillars: m.Pillars, HostStates: config.HostStates, Log: m.Log,
	}).Runners()...)
	m.Drift = drift.Open(drift.Config{Group: c.Group, Events: m.Events, Jobs: m.Jobs, Fleet: m.Fleet, Gate: m.Gate, Rollouts: m.Rollouts, Log: m.Log})
	m.Runbooks = runbook.Open(runbook.Config{Resources: m.Resources, Gate: m.Gate, Rollouts: m.Rollouts, Audit: m.Audit, Doer: m.Doer})
	m.Enrollments = enrollment.Open(enrollment.Config{
		Group: c.Group, Sealer: c, Resources: m.Resources, Fleet: m.Fleet, Gate: m.Gate, Jobs: m.Jobs, Events: m.Events, Doer: m.Doer, Log: m.Log,
	})
}
