// Package hosts serves every kind of node on Salt's two ports.
package hosts

import (
	"context"
	"errors"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/agentserver"
	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/endpoint"
)

// freePortTries bounds the search for a port that is free on both TCP and UDP.
const freePortTries = 10

// Ports are the bound ports of one relay.
type Ports struct {
	config bridge.Config
	bound  *servers // nil while they run
}

// servers share the return port: the bridge passes TLS connections on to the
// agents' server, which also has the port's UDP twin.
type servers struct {
	minions *bridge.Bridge
	agents  *agentserver.Server
}

// Listen binds the ports now, so that one in use is reported before anything starts.
func Listen(config bridge.Config) (*Ports, error) {
	p := &Ports{config: config}
	err := p.bind()
	for try := 1; err != nil && config.ReturnPort == 0 && try < freePortTries; try++ {
		err = p.bind()
	}
	return p, err
}

func (p *Ports) bind() (err error) {
	s, config := &servers{}, p.config
	config.Other = func(nc net.Conn) { s.agents.Take(nc) }
	if s.minions, err = bridge.Listen(config); err != nil {
		return err
	}
	publish, ret := s.minions.PublishAddr().Port, s.minions.ReturnAddr().Port
	if s.agents, err = agentserver.Listen(agentserver.Config{Interface: config.Interface, Port: ret, Log: config.Log}); err != nil {
		s.minions.Close()
		return err
	}
	p.bound, p.config.PublishPort, p.config.ReturnPort = s, publish, ret
	return nil
}

// Numbers gives the ports that were bound. Call it before Serve.
func (p *Ports) Numbers() (publish, ret int) { return p.config.PublishPort, p.config.ReturnPort }

// Serve is a relay's host. It may be called again once it has returned.
func (p *Ports) Serve(ctx context.Context, site endpoint.Site, secrets endpoint.Secrets) error {
	if p.bound == nil {
		if err := p.bind(); err != nil {
			return err
		}
	}
	s := p.bound
	p.bound = nil
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.minions.Run(ctx, site, secrets) })
	group.Go(func() error { return s.agents.Run(ctx, site, secrets) })
	return group.Wait()
}

// Close frees the ports, unless Serve has done so.
func (p *Ports) Close() error {
	if p.bound == nil {
		return nil
	}
	return errors.Join(p.bound.minions.Close(), p.bound.agents.Close())
}
