package modules

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type listPkgsArgs struct {
	AsList bool `arg:"versions_as_list" help:"Give each package's versions as a list, not joined by commas."`
}

type pkgVersionArgs struct {
	Names []any `arg:"names,rest" help:"Names or globs of packages."`
	listPkgsArgs
}

func pkgFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("pkg.list_pkgs", "Return the version of every installed package.", func(c *funcs.Call, a listPkgsArgs) (any, error) {
			return pkgVersion(c, pkgVersionArgs{[]any{"*"}, a})
		}),
		funcs.Define("pkg.version", "Return the installed version of a package, or a dict for several; '' if absent.", pkgVersion),
	}
}

// packages maps names to their installed versions.
type packages map[string][]string

func pkgVersion(c *funcs.Call, a pkgVersionArgs) (any, error) {
	installed, err := installedPackages(c.Ctx, c.Grains.Text("osarch"))
	if err != nil {
		return nil, err
	}
	found, wildcard := &value.Map{}, false
	for _, pattern := range each(a.Names, value.Str) {
		names := []string{pattern}
		if strings.Contains(pattern, "*") {
			names, wildcard = glob.Filter(pattern, slices.Sorted(maps.Keys(installed))), true
		}
		for _, name := range names {
			if found.Set(name, strings.Join(installed[name], ",")); a.AsList {
				found.Set(name, value.From(installed[name]))
			}
		}
	}
	if found.Len() == 1 && !wildcard {
		_, only := found.At(0)
		return only, nil
	}
	return found, nil
}

func installedPackages(ctx context.Context, arch string) (packages, error) {
	if text, err := readFile("/var/lib/dpkg/status"); err == nil && text != "" {
		return dpkgPackages(text, arch), nil
	}
	if text, err := readFile("/lib/apk/db/installed"); err == nil {
		return apkPackages(text), nil
	}
	if proc.Which("rpm") == "" {
		return nil, errors.New("this host has no supported package database: dpkg, apk or rpm")
	}
	text, err := proc.Output(ctx, "rpm", "-qa", "--queryformat", `%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n`)
	installed := packages{}
	for line := range strings.Lines(text) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		installed[name] = append(installed[name], strings.TrimPrefix(version, "0:"))
	}
	return installed, err
}

// field finds a line of a package's record by its start.
func field(record, start string) string {
	_, rest, _ := strings.Cut("\n"+record, "\n"+start)
	text, _, _ := strings.Cut(rest, "\n")
	return text
}

func dpkgPackages(status, native string) packages {
	installed := packages{}
	for record := range strings.SplitSeq(status, "\n\n") {
		if state := field(record, "Status: "); state != "install ok installed" && state != "hold ok installed" {
			continue
		}
		name := field(record, "Package: ")
		if arch := field(record, "Architecture: "); arch == "i386" && native == "amd64" {
			name += ":" + arch
		}
		installed[name] = append(installed[name], field(record, "Version: "))
	}
	return installed
}

func apkPackages(database string) packages {
	installed := packages{}
	for record := range strings.SplitSeq(database, "\n\n") {
		if name := field(record, "P:"); name != "" {
			installed[name] = []string{field(record, "V:")}
		}
	}
	return installed
}
