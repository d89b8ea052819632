package preflight

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/owncert"
	"github.com/brinemesh/brine/policy/pillar"
)

func (t *trial) note(problems ...error) {
	for _, err := range problems {
		if err != nil {
			t.report.Problems = append(t.report.Problems, err.Error())
		}
	}
}

// checkActive looks at what the trial master runs without, and starts none of it.
func (t *trial) checkActive(ctx context.Context) {
	t.note(t.master.Reactor.Check(ctx, t.whole)...)
	t.note(t.master.Scheduler.Check(ctx, t.whole)...)
	if rest, set, _ := t.whole.REST(); set && !rest.DisableSSL { // the survey has checked the option
		if _, err := (owncert.Files{Cert: rest.Cert, Key: rest.Key, Chain: rest.Chain}).TLS(t.master.Log); err != nil {
			t.note(fmt.Errorf("rest_cherrypy: %w", err))
		}
	}
}

// checkPlugins loads each plugin that the config names.
func (t *trial) checkPlugins(ctx context.Context) {
	conf := t.whole
	if !hook.On(conf.Opts) {
		t.note(syncedRunners(conf))
		return
	}
	check := func(kind string, names, builtin []string, suffix string) {
		for _, name := range names {
			if !slices.Contains(builtin, name) {
				t.note(t.master.Plugins.Pool.Check(ctx, conf.Opts, kind, name+suffix))
			}
		}
	}
	check(hook.Pillar, pillar.Plugins(conf.Opts), nil, "")
	check(hook.Tops, conf.MasterTops.Names(), nil, "")
	check(hook.Returner, conf.EventReturn, saltconf.Returners(), ".event_return")
	check(hook.Returner, conf.JobReturners(), saltconf.Returners(), ".returner")
	check(hook.Login, conf.ExternalAuth.Names(), []string{"auto", "file", "ldap", "sharedsecret"}, "")
}

// syncedRunners names the Python runners that Salt loads although no option mentions them.
func syncedRunners(conf *saltconf.Master) error {
	folder := conf.Opts.Text("extension_modules")
	if folder == "" {
		folder = filepath.Join(conf.CacheDir, "extmods")
	}
	found, _ := filepath.Glob(filepath.Join(folder, "runners", "*.py"))
	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("%s is a Python runner, which Brine would lack: set brine_plugins: salt, or remove it", found[0])
}
