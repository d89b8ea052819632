package daemon

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/agent"
	"github.com/brinemesh/brine/agentshim/journal"
	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

//go:embed example
var example embed.FS

const (
	devNode    = "dev1"
	devJournal = "var/cache/salt/minion/brine"
	// devMark begins the files that each start writes anew.
	devMark = "# Written by `brine dev` at each start. Put your own options in "
)

// Dev makes `brine dev`.
func Dev() *cobra.Command {
	var dir string
	logging := logFlags{level: "warning"}
	c := &cobra.Command{
		Use:   "dev [--data DIR]",
		Short: "Try Brine: a master, a relay and an agent in one process",
		Long: "Run a master, a relay and an agent in one process, with example states and pillar.\n" +
			"It listens on free ports of loopback, needs no root, and keeps all that it has in one folder.",
		Example: "  brine dev\n  brine salt -c brine-dev '*' test.ping   # in another terminal",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			log, err := logging.open(c.ErrOrStderr())
			if err != nil {
				return err
			}
			ctx, stop := untilSignalled(c.Context())
			defer stop()
			return stopped(ctx, runDev(ctx, dir, c.OutOrStdout(), log))
		},
	}
	c.Flags().StringVar(&dir, "data", "brine-dev", "The `DIR` for its config, states and data.")
	logging.declare(c.Flags())
	return c
}

func runDev(ctx context.Context, given string, stdout io.Writer, log *slog.Logger) error {
	dir, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	if err := errors.Join(checkDropIn(filepath.Join(dir, dataDir)), journal.Check(filepath.Join(dir, devJournal))); err != nil {
		return err
	}
	conf, err := prepareDev(dir)
	if err != nil {
		return err
	}
	warn(log, conf.Warnings)
	d, err := openDropIn(ctx, conf, log)
	if err != nil {
		return err
	}
	publish, ret := d.ports.Numbers()
	minion, err := prepareDevAgent(conf, publish, ret)
	if err != nil {
		d.close()
		return err
	}
	// The agent stops first, so that it does not report its relay's loss.
	lasting, stopMaster := context.WithCancel(context.WithoutCancel(ctx))
	defer stopMaster()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.run(lasting) })
	group.Go(func() error {
		defer stopMaster()
		return agent.Run(ctx, agent.Config{Conf: minion, Log: log.With("node", devNode), Release: version.Brine()})
	})
	group.Go(func() error {
		link, err := awaitNode(ctx, filepath.Join(conf.SockDir, socketName))
		if err == nil {
			_, err = fmt.Fprintf(stdout, devWelcome, dir, devNode, link.URL)
		}
		return err
	})
	return group.Wait()
}

const devWelcome = `Brine is running, with the node %[2]s. In another terminal:

  export SALT_CONFIG_DIR=%[1]q
  brine salt '*' test.ping
  brine salt '*' cmd.run uptime
  brine salt '*' pillar.items
  brine salt '*' state.apply test=True
  brine salt '*' state.apply
  brine status

This link opens the console, and logs in once. The browser will not know the certificate.

  %[3]s

The next job sees any edit in %[1]s/states or %[1]s/pillar.
Ctrl-C stops it.
`

// prepareDev writes the master's config, and the examples if there are none.
func prepareDev(dir string) (*saltconf.Master, error) {
	config := filepath.Join(dir, "master")
	// Somebody's own config, or any other folder, must never be written over.
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		if text, _ := os.ReadFile(config); !strings.HasPrefix(string(text), devMark) {
			return nil, fmt.Errorf("%s is not a folder of brine dev: give --data a new or empty one", dir)
		}
	}
	if err := datadir.MkdirAll(dir); err != nil {
		return nil, err
	}
	text := fmt.Sprintf(devMark+"master.d/.\nroot_dir: %q\nsock_dir: /run\ninterface: 127.0.0.1\n"+
		"publish_port: 0\nret_port: 0\nbrine_api_port: 0\nbrine_mesh_port: 0\nfile_roots: {base: [%q]}\npillar_roots: {base: [%q]}\n",
		dir, filepath.Join(dir, "states"), filepath.Join(dir, "pillar"))
	if err := datadir.WriteFile(config, []byte(text), 0o600); err != nil {
		return nil, err
	}
	for _, name := range []string{"states", "pillar"} {
		if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		files, _ := fs.Sub(example, "example/"+name) // the name is valid
		if err := os.CopyFS(filepath.Join(dir, name), files); err != nil {
			return nil, err
		}
	}
	return saltconf.ReadMaster(dir)
}

// prepareDevAgent writes the agent's config. Its first key goes among the
// accepted ones in pki_dir; any other node's waits in salt-key.
func prepareDevAgent(master *saltconf.Master, publish, ret int) (*saltconf.Minion, error) {
	text := fmt.Sprintf(devMark+"minion.d/.\nid: %s\nroot_dir: %q\nmaster: 127.0.0.1\npublish_port: %d\nmaster_port: %d\n", devNode, master.Dir, publish, ret)
	if err := datadir.WriteFile(filepath.Join(master.Dir, "minion"), []byte(text), 0o600); err != nil {
		return nil, err
	}
	conf, err := saltconf.ReadMinion(master.Dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(conf.PKIDir, siteclient.PrivateKeyFile)); !errors.Is(err, fs.ErrNotExist) {
		return conf, nil
	}
	_, public, err := siteclient.MakeKey(conf)
	accepted := filepath.Join(master.PKIDir, "minions")
	if err = errors.Join(err, datadir.MkdirAll(accepted)); err != nil {
		return nil, err
	}
	return conf, datadir.WriteFile(filepath.Join(accepted, conf.ID), []byte(public), 0o644)
}

// awaitNode gives a link to the console, once the node is up.
func awaitNode(ctx context.Context, socket string) (client.Link, error) {
	c, err := client.New(client.Config{URL: "unix:" + socket})
	if err != nil {
		return client.Link{}, err
	}
	defer c.Close()
	for {
		status, _ := c.Status(ctx) // it fails until the master is ready
		if slices.ContainsFunc(status.Sites, func(s client.Site) bool { return s.NodesUp > 0 }) {
			return c.CreateLink(ctx, client.LinkRequest{})
		}
		if !wake.Sleep(ctx, 20*time.Millisecond) {
			return client.Link{}, ctx.Err()
		}
	}
}
