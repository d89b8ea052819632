package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/agentshim/sitefuncs"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

var errMasterless = errors.New("this function needs a master: leave out --local")

// Caller is salt-call's connection to the site. It takes no jobs, so an agent
// may be running beside it. The zero Caller is masterless.
type Caller struct {
	// Release is the program's version.
	Release string

	site    *siteclient.Client
	hangUp  context.CancelFunc
	running sync.WaitGroup
}

// Funcs returns the functions that need the connection.
func (c *Caller) Funcs() []*funcs.Func { return sitefuncs.All(c) }

// Connect signs in and gives node its files, pillar and mine. Unless it fails, call Close.
func (c *Caller) Connect(ctx context.Context, node *funcs.Node, conf *saltconf.Minion, patience time.Duration) (err error) {
	if c.site, err = siteclient.New(conf, node.Logger()); err != nil {
		return err
	}
	node.Grains.Set(endpoint.ReleaseGrain, c.Release) // the masters keep the grains that they saw last
	c.site.Show(node.Grains)
	ctx, c.hangUp = context.WithCancel(ctx)
	c.running.Go(func() {
		c.site.Run(ctx, func(_ context.Context, conn link.Conn) error {
			<-conn.Done()
			return errors.New("the connection has ended")
		})
	})
	waiting, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf(
		"no answer from %s within %v; check that it runs and has accepted this node's key, or add --local", value.Str(conf.Opts.Get("master")), patience))
	defer cancel()
	known := newFacts(node, conf, c.site)
	if err := known.refreshPillar(waiting); err != nil {
		return errors.Join(err, c.Close())
	}
	*node = *known.now()
	return nil
}

// Report has the masters record a finished call, given as salt-call --metadata prints it.
func (c *Caller) Report(ctx context.Context, call *value.Map) error {
	retcode, _ := call.Get("retcode").(int64)
	result := jobrun.ResultOf(&endpoint.Job{}, funcs.Result{Value: call.Get("return"), Retcode: int(retcode), Out: call.Text("out")})
	args, err := value.Pack(call.Get("fun_args"))
	if err != nil {
		return err
	}
	result.Fun, result.Args = call.Text("fun"), args
	return c.site.Return(ctx, result)
}

// Close ends the connection.
func (c *Caller) Close() error {
	c.hangUp()
	c.running.Wait()
	return nil
}

// Event implements [sitefuncs.Site].
func (c *Caller) Event(ctx context.Context, tag string, data any) error {
	if c.site == nil {
		return errMasterless
	}
	return c.site.Event(ctx, tag, data)
}

// Call implements [sitefuncs.Site].
func (c *Caller) Call(ctx context.Context, command string, load *value.Map) (any, error) {
	if c.site == nil {
		return nil, errMasterless
	}
	return c.site.Call(ctx, command, load)
}
