package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/agentshim/modules"
	"github.com/brinemesh/brine/agentshim/states"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/keydir"
	"github.com/brinemesh/brine/relay"
	"github.com/brinemesh/brine/relay/hosts"
	"github.com/brinemesh/brine/relay/uplink"
)

// dataDir is where the drop-in keeps its data, under root_dir.
const dataDir = "var/lib/brine"

// dropIn is a master and a relay in one process, run from Salt's config.
type dropIn struct {
	conf   *saltconf.Master
	log    *slog.Logger
	master *master.Master
	ports  *hosts.Ports
	pair   endpoint.Secrets
	// hasKeys is called once the site has its keys, which a first start must take over from Salt.
	hasKeys func()
}

// openDropIn takes the folder and the ports. Call run next.
func openDropIn(ctx context.Context, conf *saltconf.Master, log *slog.Logger) (d *dropIn, err error) {
	if err := checkDropIn(filepath.Join(conf.RootDir, dataDir)); err != nil {
		return nil, err
	}
	d = &dropIn{conf: conf, log: log, hasKeys: func() {}}
	host := conf.Interface
	if conf.IPv6 && host == "0.0.0.0" {
		host = "::"
	}
	d.master, err = master.Open(ctx, master.Config{
		Cluster: cluster.Config{Dir: filepath.Join(conf.RootDir, dataDir), Listen: hostPort(host, conf.BrineMeshPort)},
		Salt:    conf, HTTPS: hostPort(host, conf.BrineAPIPort), Socket: filepath.Join(conf.SockDir, socketName), Log: log,
		Monitor: conf.BrineHTTP, Commands: modules.All(), HostStates: states.Table, Release: version.Brine(),
	})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s (brine_mesh_port is %d, and brine_api_port is %d)", optparse.Explain(err), conf.BrineMeshPort, conf.BrineAPIPort)
	} else if errors.Is(err, fs.ErrPermission) && os.Geteuid() > 0 {
		return nil, fmt.Errorf("%w; start it as root, and it becomes the config's user once it has made its folders", err)
	} else if err != nil {
		return nil, err
	}
	d.ports, err = hosts.Listen(bridge.Config{
		Interface: host, PublishPort: conf.PublishPort, ReturnPort: conf.RetPort, Dir: d.relayDir(),
		SignPublishes: conf.SignPubMessages, RequestTTL: conf.RequestServerTTL, FileChunk: conf.FileBufferSize,
		MaxMinions: conf.MaxMinions, Log: log,
	})
	if err == nil {
		d.pair, err = d.keyPair()
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *dropIn) keyPair() (endpoint.Secrets, error) {
	stored, known, err := d.master.Fleet.StoredSecrets(d.conf.BrineSite)
	if known && err == nil {
		err = keydir.PutBack(d.conf, stored)
	}
	if err != nil {
		return endpoint.Secrets{}, err
	}
	return keydir.Pair(d.conf)
}

func (d *dropIn) relayDir() string { return d.master.Cluster.Dir.Join(relayFolder) }

// close releases a drop-in that is not going to run.
func (d *dropIn) close() {
	d.ports.Close()
	d.master.Close()
}

func (d *dropIn) run(ctx context.Context) error {
	defer d.ports.Close()
	// The relay stops first, so that it does not report its master's loss.
	lasting, stopMaster := context.WithCancel(context.WithoutCancel(ctx))
	defer stopMaster()
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return d.master.Run(lasting) })
	group.Go(func() error {
		defer stopMaster()
		return stopped(running, d.runSite(running))
	})
	return group.Wait()
}

func (d *dropIn) runSite(ctx context.Context) error {
	c := d.master.Cluster
	mirror := &keydir.Mirror{Fleet: d.master.Fleet, Site: d.conf.BrineSite, Dir: d.conf.PKIDir, Record: c.Dir.Join(keyRecord), Log: d.log}
	dir, err := datadir.Open(d.relayDir(), identity.RoleRelay)
	if err != nil {
		return err
	}
	defer dir.Close()
	// A relay that has run before serves its site also while the masters lack a quorum.
	id, err := identity.Load(dir.Path)
	if err != nil {
		if err = d.adopt(ctx, mirror); err != nil {
			return err
		}
	}
	d.hasKeys()
	adopted := id == nil
	if id, err = c.EnrolLocal(ctx, dir.Path, d.conf.BrineSite); err != nil {
		return err
	}
	r, err := relay.Open(relay.Config{
		Dir: dir.Path, SpoolBytes: d.conf.BrineSpoolBytes, Embedded: true, Host: d.ports.Serve, Release: version.Brine(), Log: d.log,
		Connect: func(ctx context.Context) (uplink.Route, error) {
			conn, err := c.Connect(ctx, id)
			return uplink.Route{Conn: conn, Path: []string{c.Name()}}, err
		},
	})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.Run(ctx) })
	group.Go(func() error {
		if !adopted {
			if err := d.adopt(ctx, mirror); err != nil {
				return err
			}
		}
		d.log.Info("serving", "socket", filepath.Join(d.conf.SockDir, socketName), "https", d.master.HTTPS.String(), "site", d.conf.BrineSite)
		return mirror.Run(ctx)
	})
	return group.Wait()
}

// adopt gives the site the keys in pki_dir, as soon as the masters have a quorum.
func (d *dropIn) adopt(ctx context.Context, mirror *keydir.Mirror) error {
	for {
		select {
		case <-d.master.Cluster.Ready():
		case <-ctx.Done():
			return ctx.Err()
		}
		err := mirror.Adopt(ctx, d.pair)
		if err == nil {
			err = d.importCache(ctx)
		}
		if !errors.Is(err, consensus.ErrNoLeader) && !errors.Is(err, consensus.ErrUncertain) || !wake.Sleep(ctx, time.Second) {
			return err
		}
	}
}

// importCache takes over Salt's cache once. It grows stale afterwards.
func (d *dropIn) importCache(ctx context.Context) error {
	done := d.master.Cluster.Dir.Join("cachedir.imported")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	if err := d.master.ImportCache(ctx, d.conf.CacheDir); err != nil {
		return err
	}
	return datadir.WriteFile(done, nil, 0o600)
}
