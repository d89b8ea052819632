//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/stock"
)

const (
	masterCount = 3
	maxRelays   = 250
	patience    = 10 * time.Minute
)

// cluster is three masters, a site for each relay, and the nodes that should be up.
type cluster struct {
	*crowd
	root            stock.Root
	settings        *settings
	masters, relays servers
	clients         []*client.Client // of masters
	api             *client.Client   // of one that is up
}

// withCluster founds a cluster with Salt's options, as keys and values in turn, and lends it to a part.
func withCluster(ctx context.Context, s *settings, options []any, use func(*cluster) error) (err error) {
	c := &cluster{root: stock.Root(s.dir), settings: s}
	if c.crowd, err = newCrowd(s.dir, s.nice); err != nil {
		return err
	}
	defer c.close()
	if err = c.found(ctx, options); err == nil {
		err = use(c)
	}
	if err != nil {
		return fmt.Errorf("%w%s", err, c.complaints())
	}
	return nil
}

func (c *cluster) found(ctx context.Context, options []any) error {
	if err := errors.Join(c.root.ConfigureMaster(options...), c.root.Write("pillar/top.sls", "base: {'*': [own]}\n"), c.writePillar(0)); err != nil {
		return err
	}
	for i := range masterCount {
		m := c.newServer("master", i, fmt.Sprint("127.0.0.", 11+i))
		api, err := client.New(client.Config{URL: "unix:" + filepath.Join(m.dir, "api.sock")})
		if err != nil {
			return err
		}
		if c.masters, c.clients = append(c.masters, m), append(c.clients, api); i == 0 {
			c.api, m.argv = api, append(m.argv, "-c", c.root.Join("etc"))
			err = m.start()
		} else {
			err = c.join(ctx, m, client.TokenRequest{Role: "master"})
		}
		if err != nil {
			return err
		}
	}
	return c.awaitWhole(ctx)
}

// writePillar gives each node a pillar that names the node, and an edition.
func (c *cluster) writePillar(edition int) error {
	return c.root.Write("pillar/own.sls", fmt.Sprintf("owner: {{ grains['id'] }}\nedition: %d\n", edition))
}

func (c *cluster) newServer(role string, i int, address string) *server {
	name := fmt.Sprint(role, i+1)
	program := filepath.Join(c.settings.bin, "brine")
	argv := []string{program, role, fmt.Sprint("--election-timeout=", c.settings.election)}
	if role == "relay" {
		argv = yielding(c.settings.nice, program, role, fmt.Sprint("--link-timeout=", c.settings.link))
	}
	return &server{name: name, address: address, dir: c.root.Join(name), argv: argv}
}

func (c *cluster) join(ctx context.Context, s *server, request client.TokenRequest) error {
	var token client.Token
	if err := retry(ctx, func() (err error) {
		token, err = c.api.CreateToken(ctx, request)
		return err
	}); err != nil {
		return err
	}
	return s.start("--join", token.Token)
}

// addRelays grows the cluster to that many relays.
func (c *cluster) addRelays(ctx context.Context, count int) error {
	for i := len(c.relays); i < count; i++ {
		r := c.newServer("relay", i, fmt.Sprint("127.0.1.", 1+i))
		c.relays = append(c.relays, r)
		if err := c.join(ctx, r, client.TokenRequest{Role: "relay", Site: siteName(i)}); err != nil {
			return err
		}
	}
	return c.awaitWhole(ctx)
}

func siteName(relay int) string { return fmt.Sprint("site", relay+1) }

// awaitWhole waits until every master and site is up, and just those nodes that should be.
func (c *cluster) awaitWhole(ctx context.Context) error {
	return retry(ctx, func() error {
		status, err := c.api.Status(ctx)
		if err != nil {
			return err
		}
		var masters, sites, nodes int
		for _, m := range status.Masters {
			if m.Up {
				masters++
			}
		}
		for _, site := range status.Sites {
			if nodes += site.NodesUp; site.Up {
				sites++
			}
		}
		if masters != len(c.running()) || sites != len(c.relays) || nodes != len(c.up) {
			return fmt.Errorf("%d masters, %d of %d sites and %d of %d nodes are up", masters, sites, len(c.relays), nodes, len(c.up))
		}
		return nil
	})
}

// running lists the masters that have not been killed.
func (c *cluster) running() servers {
	return slices.DeleteFunc(slices.Clone(c.masters), func(m *server) bool { return m.process == nil })
}

// leader gives the index of the master that leads.
func (c *cluster) leader(ctx context.Context) (leader int, err error) {
	err = retry(ctx, func() error {
		status, err := c.api.Status(ctx)
		if leader = slices.IndexFunc(c.masters, func(s *server) bool {
			return slices.ContainsFunc(status.Masters, func(m client.Master) bool { return m.Leader && strings.HasPrefix(m.Address, s.address+":") })
		}); leader < 0 {
			return errors.Join(errors.New("no master leads"), err)
		}
		return nil
	})
	return leader, err
}

// noteElections reports the elections since the first. Each moves work between masters, and so shifts their figures.
func (c *cluster) noteElections(ctx context.Context, r *report) error {
	const firstTerm = 2
	metrics, err := c.running()[0].metrics(ctx)
	if err == nil {
		r.note("Elections after the first", "%.0f", metrics["brine_raft_term"]-firstTerm)
	}
	return err
}

// complaints quotes the last warning of each server that has had one.
func (c *cluster) complaints() (text string) {
	for _, s := range slices.Concat(c.masters, c.relays) {
		last := ""
		for line := range strings.Lines(s.log()) {
			if !strings.Contains(line, "level=INFO") {
				last = fmt.Sprintf("\n%s: %.300s", s.name, strings.TrimSpace(line))
			}
		}
		text += last
	}
	return text
}

func (c *cluster) close() {
	c.disperse()
	for _, s := range slices.Concat(c.relays, c.masters) {
		s.kill()
	}
	for _, api := range c.clients {
		api.Close()
	}
}

// retry repeats a task, ever more slowly, until it succeeds or patience runs out.
func retry(ctx context.Context, task func() error) error {
	for began := time.Now(); ; {
		err := task()
		if waited := time.Since(began); err == nil || waited > patience || !wake.Sleep(ctx, min(10*time.Millisecond+waited/10, time.Second)) {
			return err
		}
	}
}
