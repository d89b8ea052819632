//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

const (
	// maxGrowth is how much more a node may cost in a fleet of ten times the size.
	maxGrowth = 1.5
	// settleTime is enough for the servers to commit their state and give memory back.
	settleTime = 6 * time.Second
	// pausePerNode spreads the minions' attempts to reconnect: over 1.6 s for 8,000, where Salt takes up to 10 s.
	pausePerNode = 200 * time.Microsecond
)

var autoAccept = []any{"auto_accept", true}

// measureFleet pings a fleet, and again at ten times the size, and then upsets it.
func measureFleet(ctx context.Context, s *settings, r *report) error {
	return withCluster(ctx, s, autoAccept, func(c *cluster) error {
		var pings [2]pingCost
		for i, relays := range []int{max(1, s.relays/10), s.relays} {
			r.heading("%d lean agents on %d relays", relays*s.perRelay, relays)
			var err error
			l := layout{relays: relays, each: s.perRelay, kind: LeanAgent}
			if pings[i], err = c.survey(ctx, r, l, s.rounds*min(3, s.relays/relays)); err != nil {
				return err
			}
		}
		grown := func(what string, from, to time.Duration) {
			ratio := float64(to) / float64(from)
			r.judge(ratio <= maxGrowth, what, "%v, from %v: %.2f×; at most %g×", short(to), short(from), ratio, maxGrowth)
		}
		grown("Servers' CPU that a node's ping adds to rest", pings[0].added.servers(), pings[1].added.servers())
		grown("Servers' CPU during a node's ping", pings[0].during.servers(), pings[1].during.servers())
		grown("Wall time for a node's ping", pings[0].during.wall, pings[1].during.wall)
		if err := c.noteElections(ctx, r); err != nil {
			return err
		}
		if err := c.killLeaderMidway(ctx, r); err != nil {
			return fmt.Errorf("with the leader killed: %w", err)
		}
		return c.reconnectAll(ctx, r)
	})
}

// measureRelay puts many stock minions on one relay.
func measureRelay(ctx context.Context, s *settings, r *report) error {
	r.heading("%d minions on one relay", s.minions)
	return oneRelay(ctx, s, r, layout{relays: 1, each: s.minions, kind: Minion})
}

// measureAgents does the same with native agents.
func measureAgents(ctx context.Context, s *settings, r *report) error {
	r.heading("%d agents on one relay", s.agents)
	return oneRelay(ctx, s, r, layout{relays: 1, each: s.agents, kind: Agent})
}

func oneRelay(ctx context.Context, s *settings, r *report, l layout) error {
	return withCluster(ctx, s, autoAccept, func(c *cluster) error {
		if _, err := c.survey(ctx, r, l, s.rounds); err != nil {
			return err
		}
		open, err := c.relays[0].descriptors()
		if err != nil {
			return err
		}
		r.note("The relay's descriptors", "%d", open)
		if err := c.publishPillar(ctx, r); err != nil {
			return err
		}
		return c.reconnectAll(ctx, r)
	})
}

// layout says what a cluster is to grow to.
type layout struct {
	relays, each int
	kind         Kind
}

// grow adds relays with their nodes, and gives what it cost the nodes to join.
func (c *cluster) grow(ctx context.Context, l layout) (joined cost, err error) {
	if l.kind == LeanAgent {
		err = c.seedSites(ctx, l.relays)
	}
	if err = errors.Join(err, c.addRelays(ctx, l.relays)); err != nil {
		return joined, err
	}
	var nodes []Node
	for seat := len(c.up); seat < l.relays*l.each; seat++ {
		pause := 200*time.Millisecond + rand.N(pausePerNode*time.Duration(l.each))
		nodes = append(nodes, Node{ID: c.newID(), Seat: seat, Relay: c.relays[seat/l.each].address, Kind: l.kind, Pause: pause})
	}
	if l.kind == LeanAgent {
		if err := c.seedAgents(ctx, nodes, l.each); err != nil {
			return joined, err
		}
	}
	return c.measure(func() error {
		if err := c.enter(ctx, nodes...); err != nil {
			return err
		}
		return c.awaitWhole(ctx)
	})
}

// pingCost is one node's share in a ping of all.
type pingCost struct {
	during cost
	// added includes what the servers put off, and leaves out what they would have spent at rest.
	added cost
}

// survey grows the cluster, reports what its nodes cost, and gives that of one node's ping.
func (c *cluster) survey(ctx context.Context, r *report, l layout, pings int) (pingCost, error) {
	added := l.relays*l.each - len(c.up)
	joined, err := c.grow(ctx, l)
	if err != nil {
		return pingCost{}, err
	}
	r.note("Joining; a node", "%v; %v in all", joined.per(max(1, added)), short(joined.wall))
	// A small fleet is not worth the wait for a whole heartbeat.
	rest := min(settleTime, time.Duration(len(c.up))*5*time.Millisecond)
	wake.Sleep(ctx, rest)
	idle := c.rest(ctx, 2*rest)
	r.note("At rest, for a second; a node", "%v", idle.times(float64(time.Second)/float64(idle.wall)).per(len(c.up)))
	r.note("Memory at rest", "a master %s; a relay %s", size(c.masters.memory()/masterCount), size(c.relays.memory()/int64(len(c.relays))))
	var during, after cost
	for range pings {
		spent, err := c.measure(func() error { _, err := c.run(ctx, ping()); return err })
		if err != nil {
			return pingCost{}, err
		}
		during, after = during.plus(spent), after.plus(c.rest(ctx, rest))
	}
	whole, each := during.plus(after), pings*len(c.up)
	pinged := pingCost{during.per(each), whole.plus(idle.times(-float64(whole.wall) / float64(idle.wall))).per(each)}
	r.note("During a ping of all; a node", "%v; %v in all", pinged.during, short(during.per(pings).wall))
	r.note("What it adds to rest, with its aftermath", "%v", pinged.added)
	selecting, err := timed(func() error {
		picked, err := c.api.Preview(ctx, client.Selector{Target: "os:Debian", TargetType: "grain"})
		return expect(err, len(picked.Matched), len(c.up), "nodes with the grain")
	})
	r.note("Targeting all by a grain", "%v", short(selecting))
	return pinged, err
}

// publishPillar edits the pillar, and waits until the relay holds each node's anew.
func (c *cluster) publishPillar(ctx context.Context, r *report) error {
	spent, err := c.measure(func() error {
		if err := c.writePillar(1); err != nil {
			return err
		}
		if _, err := c.api.Preview(ctx, ping().Selector); err != nil { // the masters then look for edits
			return err
		}
		return retry(ctx, func() error {
			status, err := c.api.Status(ctx)
			if err == nil && status.Sites[0].Relays[0].Revision != status.Revision {
				return errors.New("the relay lacks the newest pillar")
			}
			return err
		})
	})
	if err == nil {
		r.note("An edit of the pillar; a node", "%v; %v in all", spent.per(len(c.up)), short(spent.wall))
	}
	return err
}

// killLeaderMidway kills the leader at the first answer past a quarter of a ping's. It is
// started again, as its unit would do, and that tells its relays long before their timeout.
func (c *cluster) killLeaderMidway(ctx context.Context, r *report) error {
	leader, err := c.leader(ctx)
	if err != nil {
		return err
	}
	c.api = c.clients[(leader+1)%masterCount]
	var restarted error
	took, err := timed(func() error {
		job, err := c.api.SubmitJob(ctx, ping().JobRequest)
		if err != nil {
			return err
		}
		return c.collect(ctx, job.JID, ping(), func(answers int) {
			if answers == 1+len(c.up)/4 {
				c.masters[leader].kill()
				restarted = c.masters[leader].start()
			}
		})
	})
	if err = errors.Join(err, restarted); err != nil {
		return err
	}
	r.note("A ping, with the leader killed midway", "all %d answered once, in %v", len(c.up), short(took))
	return c.awaitWhole(ctx)
}

// reconnectAll kills every relay, queues a job, and starts them again.
func (c *cluster) reconnectAll(ctx context.Context, r *report) error {
	for _, relay := range c.relays {
		relay.kill()
	}
	t := echo("back")
	t.QueueSeconds = patience.Seconds()
	job, err := c.api.SubmitJob(ctx, t.JobRequest)
	for _, relay := range c.relays {
		err = errors.Join(err, relay.start())
	}
	if err != nil {
		return err
	}
	back, err := c.measure(func() error { return c.collect(ctx, job.JID, t, func(int) {}) })
	if err != nil {
		return fmt.Errorf("as all reconnect: %w", err)
	}
	r.note("A queued job, as all reconnect at once", "all %d answered once, in %v", len(c.up), short(back.wall))
	r.note("Reconnecting; a node", "%v", back.per(len(c.up)))
	return nil
}
