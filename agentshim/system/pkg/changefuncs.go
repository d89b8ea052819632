package pkg

import (
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type sourcesArgs struct {
	selection
	Sources any `arg:"sources,keyword" help:"Files of packages: a list of {name: address or path}."`
}

type installArgs struct {
	sourcesArgs
	Refresh   bool   `arg:"refresh" help:"Fetch the indexes first."`
	Reinstall bool   `arg:"reinstall,keyword" help:"Install again what is there."`
	Saltenv   string `arg:"saltenv,keyword" default:"base" help:"Environment of salt:// files."`
	installOptions
}

func installFunc(h host, a installArgs) (any, error) {
	targets, err := a.orSources(a.Sources)
	if err == nil {
		err = h.refreshOnce(a.Refresh, a.repoOptions)()
	}
	if err != nil {
		return nil, err
	}
	return withChanges(h.install(targets, a.Reinstall, a.Saltenv, a.installOptions))
}

func remover(purge bool) func(host, selection) (any, error) {
	return func(h host, a selection) (any, error) {
		targets, err := a.targets()
		if err != nil {
			return nil, err
		}
		return withChanges(h.uninstall(namesOf(targets), purge))
	}
}

type upgradeArgs struct {
	Refresh     bool `arg:"refresh" default:"true" help:"Fetch the indexes first."`
	DistUpgrade bool `arg:"dist_upgrade" help:"apt: add or remove packages where an upgrade needs it."`
	Pkgs        any  `arg:"pkgs,keyword" help:"dnf and apk: upgrade only these."`
	installOptions
}

func upgradeFunc(h host, a upgradeArgs) (any, error) {
	names := funcs.Words(a.Pkgs)
	err := hostcmd.CheckNames(names...)
	if err == nil {
		err = h.refreshOnce(a.Refresh, a.repoOptions)()
	}
	if err != nil {
		return nil, err
	}
	return withChanges(h.upgrade(names, a.DistUpgrade, a.installOptions))
}

func holder(on bool) func(host, sourcesArgs) (any, error) {
	return func(h host, a sourcesArgs) (any, error) {
		targets, err := a.orSources(a.Sources)
		if err != nil {
			return nil, err
		}
		all := &value.Map{}
		for _, t := range targets {
			outcome, err := h.hold(t.name, on)
			if err != nil {
				return nil, err
			}
			all.Set(t.name, outcome)
		}
		return all, nil
	}
}
