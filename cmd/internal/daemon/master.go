package daemon

import (
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/agentshim/modules"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master"
)

// socketName is the API's socket, in a master's data folder or in Salt's sock_dir.
const socketName = "api.sock"

type masterFlags struct {
	config  master.Config
	apiPort uint16
	saltDir string
	log     logFlags
}

// Master makes `brine master`.
func Master() *cobra.Command {
	var f masterFlags
	c := &cobra.Command{
		Use:   "master --data DIR [--listen IP] [--join TOKEN]",
		Short: "Run one master of a cluster",
		Long: "Run one master of a cluster. With an empty folder and no token it founds the cluster.\n" +
			"It listens for masters and relays on port 4508, UDP and TCP, and serves the API on 4510 and on DIR/api.sock.",
		Example: "  brine master --data /var/lib/brine --listen 192.0.2.11\n" +
			"  brine master --data /var/lib/brine --listen 192.0.2.12 --join TOKEN   # from `brine token create master`",
		Args: cobra.NoArgs,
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
	flags, cluster := c.Flags(), &f.config.Cluster
	flags.StringVar(&cluster.Dir, "data", "", "The `DIR` for its data.")
	flags.StringVar(&cluster.Listen, "listen", "", "The `IP`, or IP:PORT, to listen on (default: every address).")
	flags.StringSliceVar(&cluster.Advertise, "advertise", nil, "An `ADDRESS` by which others reach it, as HOST or HOST:PORT, if not one that it listens on. May be repeated.")
	declareJoin(flags, &cluster.Join)
	flags.Func("election-timeout", "How long a leader may be silent: a `DURATION` of several round trips between masters (default 300ms).", duration.Into(&cluster.Timeout))
	flags.Uint16Var(&f.apiPort, "api-port", master.APIPort, "The `PORT` of the HTTPS API; 0 takes a free one.")
	flags.StringVar(&f.config.Certificate.Cert, "api-cert", "", "A PEM `FILE` with your own certificate for the API, and its chain.")
	flags.StringVar(&f.config.Certificate.Key, "api-cert-key", "", "The PEM `FILE` of that certificate's key.")
	flags.StringVarP(&f.saltDir, "config-dir", "c", "", "A Salt config `DIR`, whose folders and options the cluster then serves.")
	declareHTTP(flags, &f.config.Monitor)
	f.log.declare(flags)
	return c
}

func (f *masterFlags) run(ctx context.Context, log *slog.Logger) (err error) {
	config := f.config
	if err := needData(config.Cluster.Dir, "/var/lib/brine"); err != nil {
		return err
	}
	if f.saltDir != "" {
		if config.Salt, err = saltconf.ReadMaster(f.saltDir); err != nil {
			return err
		}
		warn(log, config.Salt.Warnings)
		if err := becomeUser(config.Salt, config.Cluster.Dir); err != nil {
			return err
		}
	}
	host, _, err := net.SplitHostPort(config.Cluster.Listen)
	if err != nil {
		host = config.Cluster.Listen
	}
	config.HTTPS, config.Socket, config.Log = hostPort(host, int(f.apiPort)), filepath.Join(config.Cluster.Dir, socketName), log
	config.Commands, config.Release = modules.All(), version.Brine()
	m, err := master.Open(ctx, config)
	if err != nil {
		return err
	}
	log.Info("the master is serving", "name", m.Cluster.Name(), "mesh", m.Cluster.Addresses(), "https", m.HTTPS.String(), "socket", config.Socket)
	return m.Run(ctx)
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func warn(log *slog.Logger, warnings []error) {
	for _, warning := range warnings {
		log.Warn(warning.Error())
	}
}
