// Package preflight is `brine salt-master --check`: it says whether Brine can take
// over from a salt-master, and changes nothing. Start at [Run].
//
// It runs a real master in a temporary folder, on copies of Salt's keys and cache,
// with no port for minions and none of the config's automation.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/modules"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/keydir"
)

// active lists the options that would have the trial master act, or listen.
var active = []string{"reactor", "schedule", "event_return", "ext_job_cache", "master_job_cache", "rest_cherrypy", "presence_events"}

// Run examines the config in dir. An error means that it could not.
func Run(ctx context.Context, dir string, settings ...saltconf.Setting) (*Report, error) {
	options, conf, err := saltconf.SurveyMaster(dir, active, settings...)
	if err != nil {
		return nil, err
	}
	_, whole, err := saltconf.SurveyMaster(dir, nil, settings...)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "brine-check-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	t := &trial{conf: conf, whole: whole, scratch: scratch, report: &Report{Options: options, Problems: []string{}, Nodes: []Node{}}}
	if err := t.run(ctx); err != nil && ctx.Err() == nil {
		t.note(err)
	}
	t.report.conclude()
	return t.report, ctx.Err()
}

// trial is one master that serves nobody.
type trial struct {
	conf    *saltconf.Master // without the active options
	whole   *saltconf.Master
	scratch string
	master  *master.Master
	report  *Report
}

func (t *trial) run(ctx context.Context) (err error) {
	t.master, err = master.Open(ctx, master.Config{
		Cluster: cluster.Config{Dir: filepath.Join(t.scratch, "data"), Listen: "127.0.0.1:0"},
		Salt:    t.conf, Commands: modules.All(), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.master.Run(ctx) })
	group.Go(func() error {
		defer stop()
		if err := t.adopt(ctx); err != nil {
			return err
		}
		t.checkPlugins(ctx)
		t.checkActive(ctx)
		return t.comparePillars(ctx)
	})
	return group.Wait()
}

// adopt takes Salt's keys and cache, as a first start would.
func (t *trial) adopt(ctx context.Context) error {
	copied := *t.conf
	copied.PKIDir = filepath.Join(t.scratch, "pki")
	if err := copyFolder(copied.PKIDir, t.conf.PKIDir); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(copied.PKIDir, "master.pem")); err != nil {
		return fmt.Errorf("%s has no master.pem, so minions would not trust Brine: check pki_dir and root_dir", t.conf.PKIDir)
	}
	pair, err := keydir.Pair(&copied)
	if err != nil {
		return fmt.Errorf("in a copy of %s: %w", t.conf.PKIDir, err)
	}
	select {
	case <-t.master.Cluster.Ready():
	case <-ctx.Done():
		return ctx.Err()
	}
	mirror := keydir.Mirror{Fleet: t.master.Fleet, Site: t.conf.BrineSite, Dir: copied.PKIDir, Record: filepath.Join(t.scratch, "record"), Log: t.master.Log}
	if err := mirror.Adopt(ctx, pair); err != nil {
		return err
	}
	return t.master.ImportCache(ctx, t.conf.CacheDir)
}

// copyFolder copies a folder, if there is one, and what its links point to.
func copyFolder(to, from string) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("read %s: %w; run the check as the user that salt-master runs as", from, err)
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		}
		if info, err := os.Stat(filepath.Join(from, name)); err != nil || !info.Mode().IsRegular() {
			return nil // a socket, or a link to nothing
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return fmt.Errorf("%w; run the check as the user that salt-master runs as", err)
		}
		return os.WriteFile(filepath.Join(to, name), data, 0o600)
	})
}
