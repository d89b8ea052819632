//go:build linux

package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
	mastercluster "github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/testbed/simminion"
)

// seedsAtOnce is how many commands of a seeding share raft's syncs.
const seedsAtOnce = 256

// seed runs the last master in this process for a while, and lends it to some
// work that fills the cluster's state. That is far quicker than the way of real nodes.
func (c *cluster) seed(ctx context.Context, fill func(*master.Master) error) error {
	if err := c.awaitVotes(ctx); err != nil {
		return err
	}
	last := c.masters[masterCount-1]
	last.kill()
	m, err := master.Open(ctx, master.Config{
		Cluster: mastercluster.Config{Dir: last.dir, Listen: last.address, Timeout: c.settings.election}, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error { return m.Run(running) })
	if err = retry(ctx, func() error { return m.Cluster.Group.Sync(ctx) }); err == nil {
		err = fill(m)
	}
	stop()
	if err := errors.Join(err, group.Wait(), last.start()); err != nil {
		return err
	}
	return c.awaitWhole(ctx)
}

// awaitVotes waits until no master is still joining.
func (c *cluster) awaitVotes(ctx context.Context) error {
	return retry(ctx, func() error {
		findings, err := c.api.Doctor(ctx)
		if i := slices.IndexFunc(findings, func(f client.Finding) bool {
			return strings.HasSuffix(f.Code, "_catching_up") || strings.HasSuffix(f.Code, "_half_joined")
		}); i >= 0 {
			return errors.New(findings[i].Code)
		}
		return err
	})
}

// seedSites gives the sites that are yet to be added one short key pair, which makes sign-ins cheap.
func (c *cluster) seedSites(ctx context.Context, relays int) error {
	return c.seed(ctx, func(m *master.Master) error {
		private, public, err := saltcrypt.Generate(saltcrypt.MinBits)
		for i := len(c.relays); i < relays && err == nil; i++ {
			err = m.Fleet.SetSecrets(ctx, "scale", siteName(i), endpoint.Secrets{PrivateKey: private, PublicKey: public})
		}
		return err
	})
}

// seedAgents accepts the keys of agents, and stores their grains.
func (c *cluster) seedAgents(ctx context.Context, nodes []Node, perRelay int) error {
	return c.seed(ctx, func(m *master.Master) error {
		keys := make([]client.Key, len(nodes))
		for i, n := range nodes {
			keys[i] = client.Key{ID: n.ID, State: client.KeyAccepted, Site: siteName(n.Seat / perRelay), PEM: c.agentKey}
		}
		if _, err := m.Fleet.Import(ctx, keys); err != nil {
			return err
		}
		var tasks errgroup.Group
		tasks.SetLimit(seedsAtOnce)
		for _, n := range nodes {
			tasks.Go(func() error {
				grains, err := value.Pack(simminion.HostGrains(n.ID, n.Seat))
				return errors.Join(err, m.Fleet.SetGrains(ctx, n.ID, grains))
			})
		}
		return tasks.Wait()
	})
}

// seedPings stores pings of the first site's nodes, as if a second relay had delivered them and reported the answers.
func seedPings(ctx context.Context, m *master.Master, count int) (jids []string, err error) {
	relay, site, ids := "site1-00000000", siteName(0), m.Fleet.IDs()
	if _, err := m.Jobs.Attach(ctx, relay, site, sitewire.Position{Incarnation: relay}); err != nil {
		return nil, err
	}
	hello := sitewire.Hello{Nodes: map[string]sitewire.Presence{}}
	for _, id := range ids {
		hello.Nodes[id] = sitewire.Presence{Up: true}
	}
	m.Fleet.Presence.Reset()
	m.Fleet.Presence.Arrive(relay, site, hello, func() {})
	yes, _ := value.Pack(true) // a bool always packs
	for i := range count {
		ready, err := m.Jobs.Prepare(ctx, jobs.Job{Selector: client.Selector{Target: "*", TargetType: "glob"}, Fun: "test.ping", User: "root", Origin: jobs.FromAPI, IDs: ids})
		if err != nil {
			return nil, err
		}
		job, err := m.Jobs.Submit(ctx, ready)
		if jids = append(jids, job.JID); err != nil {
			return nil, err
		}
		batch := sitewire.Batch{Incarnation: relay, First: uint64(1 + i*len(ids)), Order: uint64(1 + i)}
		for _, id := range ids {
			batch.Reports = append(batch.Reports, sitewire.ReportOf(id, endpoint.Result{JID: job.JID, Return: yes, Success: true}))
		}
		if err := m.Jobs.Record(ctx, relay, []sitewire.Batch{batch}); err != nil {
			return nil, err
		}
	}
	return jids, nil
}
