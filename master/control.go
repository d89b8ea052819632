package master

import (
	"github.com/brinemesh/brine/master/automation/grants"
	"github.com/brinemesh/brine/master/control"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/revision"
)

// wireGate adds groups, windows, locks and the settings, and the gate that applies them.
func (m *Master) wireGate(config Config) {
	m.Groups = groups.Open(groups.Config{Resources: m.Resources, Fleet: m.Fleet, Revisions: m.Revisions, Pillars: m.Pillars})
	m.Control = control.Open(control.Config{
		Group: m.Cluster.Group, Resources: m.Resources, Groups: m.Groups, Fleet: m.Fleet, Jobs: m.Jobs, Log: m.Log,
		FromSalt: func() bool { return config.Salt != nil || m.Revisions.Current().Source(revision.Folders).Master != "" },
	})
	m.Gate = &gate.Gate{
		Fleet: m.Fleet, Jobs: m.Jobs, Revisions: m.Revisions, Pillars: m.Pillars, Groups: m.Groups, Control: m.Control, Audit: m.Audit,
		Renew: m.renew, Log: m.Log,
	}
}

// wireGrants has the sites run the schedules and rules that are marked for them.
func (m *Master) wireGrants() *grants.Issuer {
	issuer := grants.Open(grants.Config{
		Doer: m.Doer, Schedules: m.Scheduler.Schedules, Rules: m.Reactor.Rules, Fleet: m.Fleet, Revisions: m.Revisions, Audit: m.Audit, Log: m.Log,
	})
	m.Status.Warnings = append(m.Status.Warnings, issuer.Warnings)
	return issuer
}
