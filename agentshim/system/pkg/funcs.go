package pkg

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Funcs returns the execution functions of the module pkg.
func Funcs() []*funcs.Func {
	latest := define("pkg.latest_version", "Return the version that a package could be installed or upgraded to, or ''; a dict for several.", latestVersion)
	return []*funcs.Func{
		define("pkg.list_pkgs", "Return the version of every installed package.", listPkgs),
		define("pkg.version", "Return the installed version of a package, or a dict for several; '' if absent.", installedVersion),
		latest, latest.Alias("pkg.available_version"),
		define("pkg.upgrade_available", "Tell whether a package has a newer version.", func(h host, a nameArgs) (any, error) {
			version, err := latestVersion(h, latestArgs{Names: []any{a.Name}, Refresh: true})
			return value.Truthy(version), err
		}),
		define("pkg.normalize_name", "Drop the host's own architecture from a package's name.", func(h host, a nameArgs) (any, error) {
			return h.normalise(a.Name), nil
		}),
		define("pkg.list_repo_pkgs", "List the versions that the repositories offer, newest first.", func(h host, a offeredArgs) (any, error) {
			names, err := checked(a.Names)
			if err != nil {
				return nil, err
			}
			found, err := h.available(names, a.repoOptions)
			return found.show(found.matching("*"), true), err
		}),
		define("pkg.list_upgrades", "Return the version that each package could be upgraded to.", func(h host, a listUpgradesArgs) (any, error) {
			if err := h.refreshOnce(a.Refresh, a.repoOptions)(); err != nil {
				return nil, err
			}
			return h.upgrades(a.DistUpgrade, a.repoOptions)
		}),
		define("pkg.owner", "Return the package that a file belongs to, or ''; a dict for several.", owners),
		define("pkg.info_installed", "Describe installed packages.", infoInstalled),
		define("pkg.file_list", "List the files of installed packages.", fileList),
		define("pkg.refresh_db", "Fetch the indexes of the repositories.", host.refresh),
		define("pkg.install", "Install packages, and return the versions that changed.", installFunc),
		define("pkg.remove", "Remove packages, and return the versions that changed.", remover(false)),
		define("pkg.purge", "Remove packages with their config files.", remover(true)),
		define("pkg.upgrade", "Upgrade all packages, and return the versions that changed.", upgradeFunc),
		define("pkg.autoremove", "Remove the packages that nothing needs any more.", func(h host, a autoremoveArgs) (any, error) {
			if a.ListOnly {
				return apt{h.c}.unneeded()
			}
			before, after, err := h.around(func(*inventory) error { return h.autoremove(a.Purge) })
			return difference(before.installed, after.installed), err
		}),
		define("pkg.hold", "Keep packages at their version.", holder(true)),
		define("pkg.unhold", "Let held packages be upgraded again.", holder(false)),
		define("pkg.list_holds", "List the held packages.", func(h host, _ funcs.None) (any, error) { return h.holds() }),
		define("pkg.get_selections", "List packages by what dpkg is to do with them.", selections),
	}
}

func define[A any](name, doc string, run func(host, A) (any, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a A) (any, error) {
		h, err := open(c)
		if err != nil {
			return nil, err
		}
		return run(h, a)
	})
}

func checked(items []any) ([]string, error) {
	names := value.StrEach(items)
	return names, hostcmd.CheckNames(names...)
}

// single is the only value of a map, or else the map.
func single(m *value.Map) any {
	if m.Len() != 1 {
		return m
	}
	_, only := m.At(0)
	return only
}

func (v versions) show(names []string, asList bool) *value.Map {
	shown := value.NewMap(len(names))
	for _, name := range names {
		if shown.Set(name, v.text(name)); asList {
			shown.Set(name, value.From(v[name]))
		}
	}
	return shown
}

type nameArgs struct {
	Name string `arg:"name,required" help:"Name of a package."`
}

type offeredArgs struct {
	Names []any `arg:"names,rest" help:"Names of packages; all unless given."`
	repoOptions
}

type listUpgradesArgs struct {
	Refresh     bool `arg:"refresh" default:"true" help:"Fetch the indexes first."`
	DistUpgrade bool `arg:"dist_upgrade" default:"true" help:"apt: count upgrades that add or remove packages."`
	repoOptions
}

type autoremoveArgs struct {
	ListOnly bool `arg:"list_only" help:"apt: only list them."`
	Purge    bool `arg:"purge" help:"Remove their config files too."`
}

type listArgs struct {
	AsList  bool `arg:"versions_as_list" help:"Give each package's versions as a list, not joined by commas."`
	Removed bool `arg:"removed" help:"apt: list the packages of which only config files remain."`
}

func (h host) listed(a listArgs) (versions, error) {
	have, err := h.inventory()
	if err != nil {
		return nil, err
	} else if a.Removed {
		return have.removed, nil
	}
	return have.installed, nil
}

func listPkgs(h host, a listArgs) (any, error) {
	all, err := h.listed(a)
	return all.show(all.matching("*"), a.AsList), err
}

type versionArgs struct {
	Names []any `arg:"names,rest" help:"Names or globs of packages."`
	listArgs
}

func installedVersion(h host, a versionArgs) (any, error) {
	all, err := h.listed(a.listArgs)
	var names []string
	wildcard := false
	for _, name := range value.StrEach(a.Names) {
		if strings.Contains(name, "*") {
			names, wildcard = append(names, all.matching(name)...), true
		} else {
			names = append(names, name)
		}
	}
	if wildcard {
		return all.show(names, a.AsList), err
	}
	return single(all.show(names, a.AsList)), err
}

type latestArgs struct {
	Names         []any `arg:"names,rest" help:"Names of packages."`
	Refresh       bool  `arg:"refresh,keyword" default:"true" help:"Fetch the indexes first."`
	ShowInstalled bool  `arg:"show_installed,keyword" help:"Give the version even if it is the installed one."`
	repoOptions
}

func latestVersion(h host, a latestArgs) (any, error) {
	names, err := checked(a.Names)
	if err != nil || len(names) == 0 {
		return "", err
	}
	if err := h.refreshOnce(a.Refresh, a.repoOptions)(); err != nil {
		return nil, err
	}
	find := h.newer
	if a.ShowInstalled {
		find = h.candidates
	}
	found, err := find(names, a.repoOptions)
	latest := &value.Map{}
	for _, name := range names {
		latest.Set(name, found[name])
	}
	return single(latest), err
}

type pathsArgs struct {
	Paths []any `arg:"paths,rest" help:"Paths of files."`
}

func owners(h host, a pathsArgs) (any, error) {
	if len(a.Paths) == 0 {
		return "", nil
	}
	found := &value.Map{}
	for _, path := range a.Paths {
		name, err := h.owner(value.Str(path))
		if err != nil {
			return nil, err
		}
		found.Set(path, name)
	}
	return single(found), nil
}

type packagesArgs struct {
	Names []any `arg:"packages,rest" help:"Names of packages."`
}

func fileList(h host, a packagesArgs) (any, error) {
	names, err := checked(a.Names)
	if err != nil || len(names) == 0 {
		return nil, cmp.Or(err, errors.New("name the packages whose files to list"))
	}
	var files, faults []string
	for _, name := range names {
		if out, err := hostcmd.Run(h.c, h.files(name)...); err != nil {
			faults = append(faults, err.Error())
		} else if out != "" {
			files = append(files, strings.Split(out, "\n")...)
		}
	}
	slices.Sort(files)
	return value.MapOf("errors", faults, "files", slices.Compact(files)), nil
}

type selectionsArgs struct {
	Pattern string `arg:"pattern" default:"*" help:"Glob of names."`
	State   string `arg:"state" help:"Only this one: install, hold, deinstall or purge."`
}

func selections(h host, a selectionsArgs) (any, error) {
	have, err := h.inventory()
	if err != nil {
		return nil, err
	}
	byWish := versions{}
	for _, name := range glob.Filter(a.Pattern, slices.Sorted(maps.Keys(have.selected))) {
		byWish[have.selected[name]] = append(byWish[have.selected[name]], name)
	}
	if a.State != "" {
		return byWish.show([]string{a.State}, true), nil
	}
	return byWish.show(byWish.matching("*"), true), nil
}
