// Package hosts serves every kind of node on Salt's two ports.
package hosts

import (
	"context"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/endpoint"
)

// Ports are the bound ports of one relay.
type Ports struct {
	config bridge.Config
	bound  *bridge.Bridge // nil while it runs
}

// Listen binds the ports now, so that one in use is reported before anything starts.
func Listen(config bridge.Config) (*Ports, error) {
	p := &Ports{config: config}
	return p, p.bind()
}

func (p *Ports) bind() (err error) {
	if p.bound, err = bridge.Listen(p.config); err == nil {
		p.config.PublishPort, p.config.ReturnPort = p.bound.PublishAddr().Port, p.bound.ReturnAddr().Port
	}
	return err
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
	minions := p.bound
	p.bound = nil
	return minions.Run(ctx, site, secrets)
}

// Close frees the ports, unless Serve has done so.
func (p *Ports) Close() error {
	if p.bound == nil {
		return nil
	}
	return p.bound.Close()
}
