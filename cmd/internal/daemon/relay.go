package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/relay"
	"github.com/brinemesh/brine/relay/forward"
	"github.com/brinemesh/brine/relay/gossip"
	"github.com/brinemesh/brine/relay/hosts"
	"github.com/brinemesh/brine/relay/mesh"
	"github.com/brinemesh/brine/relay/vitals"
)

const (
	minSpoolBytes  = 64 << 10
	minLinkTimeout = 100 * time.Millisecond
)

type relayFlags struct {
	config               relay.Config
	mesh                 mesh.Config
	publishPort, retPort uint16
	http                 string
	log                  logFlags
}

// Relay makes `brine relay`.
func Relay() *cobra.Command {
	var f relayFlags
	c := &cobra.Command{
		Use:   "relay --data DIR [--listen IP] [--join TOKEN]",
		Short: "Run a relay, which serves one site's nodes",
		Long: "Run a relay, which serves one site's nodes on Salt's ports and dials out to the masters.\n" +
			"Its nodes name it as their master.",
		Example: "  brine relay --data /var/lib/brine-relay --join TOKEN   # from `brine token create relay --site oslo`",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if err := f.check(); err != nil {
				return err
			}
			log, err := f.log.open(c.ErrOrStderr())
			if err != nil {
				return err
			}
			ctx, stop := untilSignalled(c.Context())
			defer stop()
			return stopped(ctx, f.run(ctx, log))
		},
	}
	flags := c.Flags()
	flags.StringVar(&f.config.Dir, "data", "", "The `DIR` for its data.")
	flags.StringVar(&f.mesh.Listen, "listen", "", "The `IP` to serve nodes and other relays on (default: every address).")
	declareJoin(flags, &f.mesh.Join)
	flags.Uint16Var(&f.publishPort, "publish-port", 4505, "The `PORT` where minions take jobs; 0 takes a free one.")
	flags.Uint16Var(&f.retPort, "ret-port", 4506, "The `PORT` where nodes sign in and make requests; 0 takes a free one.")
	flags.Func("spool-bytes", "The `SIZE` that the spool may reach, from 64KiB (default 1GiB).", sizeInto(&f.config.SpoolBytes))
	flags.Func("file-bytes", "The `SIZE` that its copy of the state trees may reach (default 4GiB).", sizeInto(&f.config.FileBytes))
	f.declareLinks(flags)
	declareHTTP(flags, &f.http)
	f.log.declare(flags)
	return c
}

func (f *relayFlags) declareLinks(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.mesh.Via, "via", nil, "Other relays to go through when no master answers, in order: up to 8 of `HOST` or HOST:PORT.")
	flags.Func("proxy", "Reach the masters through this HTTP proxy: a `URL` of the form http://[USER:PASSWORD@]HOST:PORT.", func(text string) (err error) {
		proxy, err := url.Parse(text)
		if f.mesh.Link.Proxy = proxy; err != nil || proxy.Scheme != "http" || proxy.Hostname() == "" {
			return errors.New("expected http://[USER:PASSWORD@]HOST[:PORT]")
		}
		return nil
	})
	flags.BoolVar(&f.mesh.Link.TCPOnly, "tcp", false, "Never try QUIC.")
	flags.Func("bandwidth", "The `SIZE` that the site may send, and receive, in a second, from 1KiB (default: any).", sizeInto(&f.mesh.Bandwidth))
	f.mesh.Link.Timeout = link.DefaultTimeout
	flags.Func("link-timeout", "Give up a link that is silent for this `DURATION`, and a few round trips: 100ms to 5m (default 3s).", duration.Into(&f.mesh.Link.Timeout))
	flags.StringVar(&f.mesh.Advertise, "advertise", "", "The IP `ADDRESS` by which the site's other relays reach it, if not the one that it listens on.")
	flags.Uint16Var(&f.mesh.ForwardPort, "forward-port", forward.Port, "The `PORT` where it forwards for other relays; 0 takes a free one.")
	flags.Uint16Var(&f.mesh.GossipPort, "gossip-port", gossip.Port, "The `PORT` where the site's relays find each other; 0 takes a free one.")
}

// check refuses what a relay could not work with, or would not honour.
func (f *relayFlags) check() error {
	switch timeout := f.mesh.Link.Timeout; {
	case f.mesh.Bandwidth != 0 && f.mesh.Bandwidth < link.MinRate:
		return optparse.Usagef("--bandwidth is %d bytes a second, and must be 1KiB or more: give a unit, as in 500KiB", f.mesh.Bandwidth)
	case f.config.SpoolBytes != 0 && f.config.SpoolBytes < minSpoolBytes:
		return optparse.Usagef("--spool-bytes is %d bytes, and must be 64KiB or more: give a unit, as in 512MiB", f.config.SpoolBytes)
	case timeout < minLinkTimeout || timeout > link.MaxTimeout:
		return optparse.Usagef("--link-timeout is %v, and must be from %v to %v", timeout, minLinkTimeout, link.MaxTimeout)
	}
	return nil
}

func sizeInto(size *int64) func(string) error {
	return func(text string) (err error) {
		*size, err = saltconf.ParseSize(text)
		return err
	}
}

func (f *relayFlags) run(ctx context.Context, log *slog.Logger) error {
	config := f.config
	if err := needData(config.Dir, "/var/lib/brine-relay"); err != nil {
		return err
	}
	dir, err := datadir.Open(config.Dir, identity.RoleRelay)
	if err != nil {
		return err
	}
	defer dir.Close()
	ports, err := hosts.Listen(bridge.Config{
		Interface: f.mesh.Listen, PublishPort: int(f.publishPort), ReturnPort: int(f.retPort), Dir: dir.Path, SignPublishes: true, Log: log,
	})
	if err != nil {
		return fmt.Errorf("%w (a relay has the flags --listen, --publish-port and --ret-port)", err)
	}
	defer ports.Close()
	var scrapes net.Listener
	if f.http != "" {
		if scrapes, err = monitor.Listen(f.http); err != nil {
			return err
		}
		defer scrapes.Close()
	}
	f.mesh.Dir, f.mesh.Log = dir.Path, log
	links, err := mesh.Open(ctx, f.mesh)
	if err != nil {
		return err
	}
	config.Name, config.Host, config.Log = links.Identity.Name, ports.Serve, log
	config.Connect, config.Nearby, config.Release = links.Connect, links.FromSibling, version.Brine()
	r, err := relay.Open(config)
	if err != nil {
		return errors.Join(err, links.Close())
	}
	publish, ret := ports.Numbers()
	log.Info("the relay is serving", "name", links.Identity.Name, "site", links.Identity.Site,
		"publish_port", publish, "ret_port", ret, "forward", links.ForwardAddress())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return links.Run(ctx, r.Blob) })
	group.Go(func() error { return r.Run(ctx) })
	source := vitals.Source(r.Vitals)
	if socket, err := vitals.Listen(dir.Path); err != nil {
		log.Warn("`brine doctor --relay` cannot ask this relay; its folder's path may be too long for a socket", "error", err)
	} else {
		group.Go(func() error { source.Serve(ctx, socket); return nil })
	}
	if scrapes != nil {
		group.Go(func() error { return monitor.Serve(ctx, scrapes, monitor.Handler(source), log) })
	}
	return group.Wait()
}
