package daemon

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/relay"
	"github.com/brinemesh/brine/relay/hosts"
	"github.com/brinemesh/brine/relay/route"
)

type relayFlags struct {
	config               relay.Config
	listen, join         string
	publishPort, retPort uint16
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
	flags.StringVar(&f.listen, "listen", "", "The `IP` to serve nodes on (default: every address).")
	declareJoin(flags, &f.join)
	flags.Uint16Var(&f.publishPort, "publish-port", 4505, "The `PORT` where minions take jobs; 0 takes a free one.")
	flags.Uint16Var(&f.retPort, "ret-port", 4506, "The `PORT` where nodes sign in and make requests; 0 takes a free one.")
	flags.Func("spool-bytes", "The `SIZE` that the spool may reach (default 1GiB).", sizeInto(&f.config.SpoolBytes))
	flags.Func("file-bytes", "The `SIZE` that its copy of the state trees may reach (default 4GiB).", sizeInto(&f.config.FileBytes))
	f.log.declare(flags)
	return c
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
		Interface: f.listen, PublishPort: int(f.publishPort), ReturnPort: int(f.retPort), Dir: dir.Path, SignPublishes: true, Log: log,
	})
	if err != nil {
		return err
	}
	defer ports.Close()
	id, err := identity.Join(ctx, f.join, identity.JoinOptions{Dir: dir.Path, Role: identity.RoleRelay, Log: log})
	if err != nil {
		return err
	}
	finder := &route.Finder{Identity: id, Log: log}
	config.Connect, config.Host, config.Log = finder.Connect, ports.Serve, log
	r, err := relay.Open(config)
	if err != nil {
		return err
	}
	publish, ret := ports.Numbers()
	log.Info("the relay is serving", "name", id.Name, "site", id.Site, "publish_port", publish, "ret_port", ret)
	return r.Run(ctx)
}
