package pkg

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	apkInstalled = "/lib/apk/db/installed"
	// apkPackage matches a name and its version, as in curl-8.5.0-r0.
	apkPackage = `(\S+)-(\d[^-\s]*-r\d+)`
)

var errApkHolds = errors.New("apk cannot hold packages; give the package a version instead")

// apk is the manager of Alpine.
type apk struct{ c *funcs.Call }

func (apk) database() []string           { return []string{apkInstalled} }
func (apk) normalise(name string) string { return name }

// compare spells apk's suffixes as dpkg would, in the same order.
func (apk) compare(a, b string) int {
	spelling := strings.NewReplacer("_alpha", "~a", "_beta", "~b", "_pre", "~p", "_rc", "~r",
		"_cvs", "A", "_svn", "B", "_git", "C", "_hg", "D", "_p", "E")
	return pkgversion.Deb(spelling.Replace(a), spelling.Replace(b))
}

func (apk) readInventory() (*inventory, error) {
	text, err := hostfs.Read(apkInstalled)
	return parseApkDatabase(text), err
}

func parseApkDatabase(text string) *inventory {
	installed := versions{}
	records(text, func(field func(string) string) {
		if name := field("P:"); name != "" {
			installed[strings.Clone(name)] = []string{strings.Clone(field("V:"))}
		}
	})
	return &inventory{installed: installed}
}

func (m apk) update(repoOptions) (any, error) {
	out, err := hostcmd.Run(m.c, "apk", "update")
	return value.MapOf("name", "Update repository", "result", true, "comment", out), err
}

func (m apk) offered(names []string, _ repoOptions) (versions, error) {
	out, err := hostcmd.Run(m.c, append([]string{"apk", "search", "--all", "--exact"}, names...)...)
	found := versions{}
	for _, row := range regexp.MustCompile(`(?m)^`+apkPackage+`$`).FindAllStringSubmatch(out, -1) {
		found[row[1]] = append(found[row[1]], row[2])
	}
	return found, err
}

func (m apk) candidates(names []string, o repoOptions) (map[string]string, error) {
	all, err := m.offered(names, o)
	newest := map[string]string{}
	for name, list := range all {
		newest[name] = slices.MaxFunc(list, m.compare)
	}
	return newest, err
}

func (m apk) upgrades(bool, repoOptions) (*value.Map, error) {
	out, err := hostcmd.Run(m.c, "apk", "upgrade", "--simulate")
	pending := &value.Map{}
	for _, row := range regexp.MustCompile(`Upgrading (\S+) \(\S+ -> ([^)\s]+)\)`).FindAllStringSubmatch(out, -1) {
		pending.Set(row[1], row[2])
	}
	return pending, err
}

func (m apk) inspect(path string) (t target, err error) {
	out, err := hostcmd.Run(m.c, "tar", "-xzOf", path, ".PKGINFO")
	records(out, func(field func(string) string) {
		t = target{name: cmp.Or(t.name, field("pkgname = ")), version: cmp.Or(t.version, field("pkgver = "))}
	})
	return t, err
}

func (m apk) owner(path string) (string, error) {
	r, err := hostcmd.Ask(m.c, "apk", "info", "--who-owns", "--", path)
	if found := regexp.MustCompile(`is owned by ` + apkPackage).FindStringSubmatch(r.Stdout); found != nil {
		return found[1], nil
	}
	return "", err
}

func (apk) files(name string) []string { return []string{"apk", "info", "--quiet", "--contents", name} }

func (apk) holds() ([]string, error)                 { return nil, errApkHolds }
func (apk) setHold(string, bool) (*value.Map, error) { return nil, errApkHolds }

func (m apk) change(o installOptions, words ...string) error {
	if o.DownloadOnly {
		return errors.New("apk does not support downloadonly")
	}
	argv := slices.Concat([]string{"apk"}, words, hostcmd.Flag(o.SkipVerify, "--allow-untrusted"), hostcmd.Option("--repository", o.from()))
	_, err := hostcmd.RunWith(m.c, proc.Command{Argv: argv, Env: o.environment()})
	return err
}

func (m apk) add(how step, targets []target, o installOptions) error {
	if how == stepReinstall {
		return m.change(o, append([]string{"fix", "--reinstall"}, namesOf(targets)...)...)
	}
	words := []string{"add", "--upgrade"}
	for _, t := range targets {
		words = append(words, cmp.Or(t.source, t.String()))
	}
	return m.change(o, words...)
}

func (m apk) remove(names []string, purge bool) error {
	return m.change(installOptions{}, slices.Concat([]string{"del"}, hostcmd.Flag(purge, "--purge"), names)...)
}

func (m apk) upgradeAll(names []string, _ bool, o installOptions) error {
	return m.change(o, append([]string{"upgrade"}, names...)...)
}

// autoremove has nothing to do: apk drops a package as soon as nothing needs it.
func (apk) autoremove(bool) error { return nil }
