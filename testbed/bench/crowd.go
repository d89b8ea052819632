//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	brine "github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/relay"
	"github.com/brinemesh/brine/relay/mesh"
	"github.com/brinemesh/brine/testbed/sim"
	"github.com/brinemesh/brine/testbed/simminion"
)

// failEvery is how many nodes there are for each that fails a job.
const failEvery = 100

// crowd is a master and a relay in this process, with more nodes than it could
// have sockets for. They are simulated at the seam that package endpoint describes.
type crowd struct {
	api     *client.Client
	ids     []string
	lastJob string
	work    sync.WaitGroup
	stop    context.CancelFunc
}

func gatherCrowd(ctx context.Context, dir string, nodes int) (c *crowd, err error) {
	c = &crowd{}
	ctx, c.stop = context.WithCancel(ctx)
	log, socket := slog.New(slog.DiscardHandler), dir+".sock"
	m, err := brine.Open(ctx, brine.Config{Cluster: cluster.Config{Dir: dir + "-master", Listen: "127.0.0.1:0"}, Socket: socket, Log: log})
	if err != nil {
		return nil, err
	}
	c.work.Go(func() { _ = m.Run(ctx) }) // a failure shows in the requests
	if c.api, err = client.New(client.Config{URL: "unix:" + socket}); err != nil {
		return nil, err
	}
	var token client.Token
	if err := retry(ctx, func() (err error) {
		token, err = c.api.CreateToken(ctx, client.TokenRequest{Role: "relay", Site: "big"})
		return err
	}); err != nil {
		return nil, err
	}
	if err := c.enrol(ctx, m, nodes); err != nil {
		return nil, err
	}
	links, err := mesh.Open(ctx, mesh.Config{Dir: dir + "-relay", Join: token.Token, Listen: "127.0.0.1", Log: log})
	if err != nil {
		return nil, err
	}
	r, err := relay.Open(relay.Config{Name: links.Identity.Name, Dir: dir + "-relay", Connect: links.Connect, Host: c.attach, Log: log})
	if err != nil {
		return nil, err
	}
	c.work.Go(func() { _ = links.Run(ctx, r.Blob) })
	c.work.Go(func() { _ = r.Run(ctx) })
	return c, retry(ctx, func() error {
		away, err := c.api.SearchNodes(ctx, client.NodeQuery{Presence: "away", Limit: 1})
		return expect(err, len(away.Nodes) == 0, "every node is up")
	})
}

func (c *crowd) disperse() {
	c.stop()
	c.work.Wait()
}

func (c *crowd) enrol(ctx context.Context, m *brine.Master, nodes int) error {
	keys := make([]client.Key, nodes)
	for i := range keys {
		c.ids = append(c.ids, fmt.Sprintf("web%05d", i))
		keys[i] = client.Key{ID: c.ids[i], State: client.KeyAccepted, Site: "big", PEM: sim.KeyOf(c.ids[i])}
	}
	if _, err := m.Fleet.Import(ctx, keys); err != nil {
		return err
	}
	var tasks errgroup.Group
	tasks.SetLimit(256)
	for i, id := range c.ids {
		tasks.Go(func() error {
			grains, err := value.Pack(simminion.HostGrains(id, i))
			return errors.Join(err, m.Fleet.SetGrains(ctx, id, grains))
		})
	}
	return tasks.Wait()
}

func (c *crowd) attach(ctx context.Context, site endpoint.Site, _ endpoint.Secrets) error {
	for i, id := range c.ids {
		if err := retry(ctx, func() error {
			return expect(nil, site.SignIn(ctx, id, sim.KeyOf(id), nil) == endpoint.Accepted, id+" is let in")
		}); err != nil {
			return err
		}
		site.Attach(id, &bystander{ctx, site, id, i})
	}
	<-ctx.Done()
	return nil
}

// runJob returns once the masters hold every node's result.
func (c *crowd) runJob(ctx context.Context) error {
	job, err := c.api.SubmitJob(ctx, client.JobRequest{Selector: client.Selector{Target: "*"}, Call: client.Call{Function: "test.ping"}})
	if c.lastJob = job.JID; err != nil {
		return err
	}
	return retry(ctx, func() error {
		list, err := c.api.Jobs(ctx, client.JobQuery{Limit: 1})
		return expect(err, len(list) == 1 && list[0].Counts[client.Succeeded]+list[0].Counts[client.Failed] == len(c.ids), "every node returns")
	})
}

// bystander is a node that answers each job at once.
type bystander struct {
	ctx    context.Context
	site   endpoint.Site
	id     string
	serial int
}

func (b *bystander) Deliver(job *endpoint.Job) error {
	result := endpoint.Result{JID: job.JID, Success: b.serial%failEvery != 1}
	result.Return, _ = value.Pack(result.Success)          // a bool always packs
	go func() { _ = b.site.Return(b.ctx, b.id, result) }() // one that is lost keeps its job from ending
	return nil
}

func (b *bystander) Grains(context.Context) (value.Packed, error) {
	return value.Pack(simminion.HostGrains(b.id, b.serial))
}

func (*bystander) Running(context.Context) ([]string, error)                 { return nil, nil }
func (*bystander) Recover(context.Context, string) (*endpoint.Result, error) { return nil, nil }
func (*bystander) Close()                                                    {}
