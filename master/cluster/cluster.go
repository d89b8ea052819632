package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

// Config describes one master.
type Config struct {
	// Dir is the data folder.
	Dir string
	// Listen is an IP address, with a port unless that is [Port]. Empty means every address.
	Listen string
	// Advertise lists the hosts, with a port unless it is that of Listen, at which others
	// reach this master. The default is Listen, or if that means every address, the machine's.
	Advertise []string
	// Join is a token for the first start. Without one, an empty folder founds a cluster.
	Join string
	// Timeout is [consensus.Config.Timeout].
	Timeout time.Duration
	Link    link.Options
	Log     *slog.Logger
}

// Cluster is one master's membership. It is safe for concurrent use once it runs.
type Cluster struct {
	// Dir is the locked data folder, in which features may keep files of their own.
	Dir   *datadir.Dir
	Group *consensus.Group
	Blobs *blobs.Store

	log       *slog.Logger
	link      link.Options
	listener  *link.Listener
	addresses []string
	id        *identity.Identity
	keys      *keys
	members   *registry

	streams map[string]link.Mux // by the role that may open them
	pipes   chan link.Conn      // from Connect
	ready   chan struct{}
	life    context.Context // ends when the master stops, with the reason
	end     context.CancelCauseFunc
}

// Open locks the folder, binds the port, and at the first start founds or joins a cluster.
func Open(ctx context.Context, config Config) (*Cluster, error) {
	c := &Cluster{
		log: cmp.Or(config.Log, slog.Default()), link: config.Link,
		streams: map[string]link.Mux{"": {}, identity.RoleMaster: {}, identity.RoleRelay: {}},
		pipes:   make(chan link.Conn), ready: make(chan struct{}),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	if err := c.open(ctx, config); err != nil {
		c.Close()
		return nil, err
	}
	c.route()
	return c, nil
}

func (c *Cluster) open(ctx context.Context, config Config) (err error) {
	if c.Dir, err = datadir.Open(config.Dir, identity.RoleMaster); err != nil {
		return err
	}
	// The port comes before the token, which a port in use would otherwise waste.
	if err := c.listen(config); err != nil {
		return err
	}
	if c.id, err = c.identify(ctx, config.Join); err != nil {
		return err
	}
	if c.keys, err = loadKeys(c.id); err != nil {
		return err
	}
	c.listener.Secure(c.id.ServerTLS(), c.id.Derive("stateless reset"))
	c.Group, err = consensus.Open(consensus.Config{
		Dir: c.Dir.Join(raftFolder), Name: c.id.Name, Network: network{c}, Timeout: config.Timeout, Log: c.log,
	})
	if err != nil {
		return err
	}
	c.members = newRegistry(c.Group, c.id.Generation)
	if c.Blobs, err = blobs.Open(blobs.Config{Dir: c.Dir.Join(blobFolder), Group: c.Group, Log: c.log}); err != nil {
		return err
	}
	if c.Group.Empty() && len(c.id.Masters()) == 0 { // a joiner was told of some
		return c.Group.StandAlone()
	}
	return nil
}

// Close releases the folder and the port of a master that will not Run. Run does so itself.
func (c *Cluster) Close() {
	c.end(context.Canceled)
	if c.Group != nil {
		c.Group.Close()
	}
	if c.listener != nil {
		c.listener.Close()
	}
	if c.Dir != nil {
		c.Dir.Close()
	}
}

// Name is this master's name.
func (c *Cluster) Name() string { return c.id.Name }

// Generation changes when the cluster is restored or recovered.
func (c *Cluster) Generation() string { return c.id.Generation }

// Addresses are where others reach this master.
func (c *Cluster) Addresses() []string { return c.addresses }

// Ready is closed once this master has caught up and has a vote, which takes a
// quorum. The state can be read sooner: see [consensus.Group.Ready].
func (c *Cluster) Ready() <-chan struct{} { return c.ready }

// Run runs the group and the blob store, and serves peers. It returns nil when
// ctx ends, and otherwise why this master cannot go on, such as [ErrRemoved].
func (c *Cluster) Run(ctx context.Context) error {
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.end(context.Canceled) })()

	// The port outlasts the group, whose leader hands over as it stops.
	serving, stopServing := context.WithCancel(context.Background())
	var work sync.WaitGroup
	work.Go(func() {
		defer stopServing()
		c.end(c.Group.Run(c.life))
	})
	select {
	case <-c.Group.Ready():
		work.Go(func() { c.end(c.listener.Serve(serving, c.serve)) })
		work.Go(func() { c.servePipes(serving) })
		work.Go(func() { c.end(c.Blobs.Run(c.life)) })
		work.Go(func() { c.settle(c.life) })
		work.Go(func() { c.keepFresh(c.life) })
	case <-serving.Done():
	}
	work.Wait()
	if cause := context.Cause(c.life); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}
