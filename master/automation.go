package master

import (
	"context"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/peers"
	"github.com/brinemesh/brine/master/automation/presence"
	"github.com/brinemesh/brine/master/automation/reactor"
	"github.com/brinemesh/brine/master/automation/returners"
	"github.com/brinemesh/brine/master/automation/scheduler"
	"github.com/brinemesh/brine/master/sites"
)

// wireCalls adds the calls of runners and wheel functions.
func (m *Master) wireCalls() {
	m.Calls = calls.Open(calls.Config{
		Group: m.Cluster.Group, Jobs: m.Jobs, Renew: m.renew, Log: m.Log,
		Functions: func(ctx context.Context, kind string) (calls.Functions, string, error) {
			return m.API.Functions(ctx, kind)
		},
	})
}

// wireAutomation adds what the masters do by themselves, and the requests of peers to services.
func (m *Master) wireAutomation(services map[string]sites.NodeService) {
	group := m.Cluster.Group
	m.Doer = &deeds.Doer{Group: group, Gate: m.Gate, Jobs: m.Jobs, Calls: m.Calls}
	m.Reactor = reactor.Open(reactor.Config{
		Doer: m.Doer, Events: m.Events, Fleet: m.Fleet, Resources: m.Resources, Revisions: m.Revisions, Pillars: m.Pillars, Groups: m.Groups, Log: m.Log,
	})
	m.Scheduler = scheduler.Open(scheduler.Config{Doer: m.Doer, Resources: m.Resources, Revisions: m.Revisions, Log: m.Log})
	m.Returners = returners.Open(returners.Config{
		Group: group, Events: m.Events, Resources: m.Resources, Revisions: m.Revisions, Plugins: m.Plugins, Generation: m.Cluster.Generation(), Log: m.Log,
	})
	presence.Open(presence.Config{Group: group, Events: m.Events, Fleet: m.Fleet, Revisions: m.Revisions, Log: m.Log})
	m.Status.Warnings = append(m.Status.Warnings, m.Reactor.Warnings, m.Scheduler.Warnings, m.Returners.Warnings)

	server := &peers.Server{Office: m.Office, Gate: m.Gate, Jobs: m.Jobs, Calls: m.Calls, Revisions: m.Revisions, Log: m.Log}
	m.Cluster.HandleAll(identity.RoleMaster, server.MasterStreams())
	for _, command := range peers.Commands() {
		services[command] = server.Answer
	}
}
