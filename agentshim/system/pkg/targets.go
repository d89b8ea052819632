package pkg

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type repoOptions struct {
	FromRepo        string `arg:"fromrepo,keyword" help:"Release (apt) or repository (dnf) to take packages from."`
	Repo            string `arg:"repo,keyword" help:"Another name for fromrepo."`
	CacheValidTime  int    `arg:"cache_valid_time,keyword" help:"apt: skip a refresh if the last is fewer seconds old."`
	EnableRepo      any    `arg:"enablerepo,keyword" help:"dnf: disabled repositories to use."`
	DisableRepo     any    `arg:"disablerepo,keyword" help:"dnf: repositories to leave out."`
	DisableExcludes string `arg:"disableexcludes,keyword" help:"dnf: excludes to pass over: main, all or a repository's."`
	SetOpt          any    `arg:"setopt,keyword" help:"dnf: settings, each as key=value."`
}

func (o repoOptions) from() string { return cmp.Or(o.FromRepo, o.Repo) }

type installOptions struct {
	repoOptions
	SkipVerify      bool   `arg:"skip_verify,keyword" help:"Accept packages that no known key has signed."`
	DownloadOnly    bool   `arg:"downloadonly,keyword" help:"Fetch packages without installing them."`
	IgnoreEpoch     any    `arg:"ignore_epoch,keyword" help:"Compare versions without the number before their colon."`
	Normalize       bool   `arg:"normalize,keyword" default:"true" help:"Makes no difference: names match with or without the host's architecture."`
	Env             any    `arg:"env,keyword" help:"More environment variables, as a dict or a list of dicts."`
	Debconf         string `arg:"debconf,keyword" help:"apt: a file of debconf's answers, to load first."`
	Recommends      any    `arg:"install_recommends,keyword" help:"apt: whether to install recommended packages."`
	OnlyUpgrade     bool   `arg:"only_upgrade,keyword" help:"apt: install nothing new."`
	ForceYes        bool   `arg:"force_yes,keyword" help:"apt: go on despite its warnings."`
	ForceConfNew    bool   `arg:"force_conf_new,keyword" help:"apt: replace config files that were edited."`
	AllowDowngrades bool   `arg:"allow_downgrades,keyword" help:"apt: let an upgrade go back in version."`
	UpdateHolds     bool   `arg:"update_holds,keyword" help:"dnf: update held packages too, as apt always does."`
}

func (o installOptions) environment() (env []string) {
	for _, item := range value.Listed(o.Env) {
		settings, _ := item.(*value.Map)
		for name, setting := range settings.All() {
			env = append(env, value.Str(name)+"="+value.Str(setting))
		}
	}
	return env
}

// optional reads a switch that may be left out.
func optional(v any) *bool {
	if v == nil {
		return nil
	}
	return new(value.Truthy(v))
}

// target is a package that is asked for.
type target struct {
	name    string
	version string // conditions on its version, or ""
	source  string // the address or path of its file, or ""
}

// String is the target as Salt's comments show it.
func (t target) String() string {
	if t.version == "" || t.source != "" {
		return t.name
	} else if strings.ContainsAny(t.version[:1], "<>=") {
		return t.name + t.version
	}
	return t.name + "=" + t.version
}

func namesOf(targets []target) (names []string) {
	for _, t := range targets {
		names = append(names, t.name)
	}
	return names
}

func describe(targets []target) string {
	var texts []string
	for _, t := range targets {
		texts = append(texts, t.String())
	}
	return strings.Join(texts, ", ")
}

func sortedList(names []string) string {
	return strings.Join(slices.Sorted(slices.Values(names)), ", ")
}

// selection is the arguments that name packages.
type selection struct {
	Name    string `arg:"name" help:"Name of a package; unused beside pkgs or sources."`
	Version string `arg:"version,keyword" help:"Its version: exact, with a *, as conditions such as '>=1.2,<2', or latest."`
	Pkgs    any    `arg:"pkgs,keyword" help:"Several packages: a list of names, or of {name: version}."`
}

// empty reports a list of no packages, which is not the same as no list.
func (s selection) empty() bool {
	items, isList := value.Items(s.Pkgs)
	return isList && len(items) == 0
}

func (s selection) targets() (targets []target, err error) {
	if value.Truthy(s.Pkgs) {
		return parseTargets("pkgs", s.Pkgs)
	} else if s.Name == "" {
		return nil, errors.New("name a package, or give pkgs")
	}
	for name := range strings.SplitSeq(s.Name, ",") {
		targets = append(targets, target{name: name, version: s.Version})
	}
	return targets, hostcmd.CheckNames(namesOf(targets)...)
}

// orSources is the files in sources if there are any, and else the selection.
func (s selection) orSources(sources any) ([]target, error) {
	if !value.Truthy(sources) {
		return s.targets()
	} else if value.Truthy(s.Pkgs) {
		return nil, state.Failf(`Only one of "pkgs" and "sources" is permitted.`)
	}
	targets, err := parseTargets("sources", sources)
	for i, t := range targets {
		if t.version == "" {
			return nil, malformed("sources")
		}
		targets[i] = target{name: t.name, source: t.version}
	}
	return targets, err
}

func malformed(argument string) error {
	return state.Failf("Invalidly formatted '%s' parameter. It must be a list, with one package in each item.", argument)
}

func parseTargets(argument string, list any) (targets []target, err error) {
	items, isList := value.Items(list)
	if !isList {
		return nil, malformed(argument)
	}
	for _, item := range items {
		var version any
		if pair, ok := item.(*value.Map); ok && pair.Len() == 1 {
			item, version = pair.At(0)
		} else if _, nested := value.Items(item); ok || nested || item == nil {
			return nil, malformed(argument)
		}
		t := target{name: value.Str(item)}
		if version != nil {
			t.version = value.Str(version)
		}
		if slices.ContainsFunc(targets, func(other target) bool { return other.name == t.name }) {
			return nil, fmt.Errorf("'%s' names the package %s twice; name it once", argument, t.name)
		}
		targets = append(targets, t)
	}
	return targets, hostcmd.CheckNames(namesOf(targets)...)
}

// fetch makes a target's source a local path, and its version that of the file.
func (h host) fetch(t target, env string) (target, error) {
	path := t.source
	if strings.Contains(path, "://") {
		var err error
		if path, err = hostcmd.Fetch(h.c, t.source, env); err != nil {
			return t, state.Failf("Unable to cache source %s for package %s: %w", t.source, t.name, err)
		}
	} else if !filepath.IsAbs(path) {
		return t, state.Failf("Path %s for package %s is either not absolute or an invalid protocol", path, t.name)
	}
	found, err := h.inspect(path)
	return target{t.name, found.version, path}, err
}
