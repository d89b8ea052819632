package pkg

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	dpkgStatus = "/var/lib/dpkg/status"
	// lockWait is how long another program may keep apt's lock.
	lockWait = 30 * time.Minute
)

// apt is the manager of Debian and its kin.
type apt struct{ c *funcs.Call }

// run runs one of apt's tools without questions, and waits for its lock.
func (m apt) run(command proc.Command) (string, error) {
	command.Env = append(command.Env, "DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none",
		"APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1")
	for end := time.Now().Add(lockWait); ; wake.Sleep(m.c.Ctx, 2*time.Second) {
		out, err := hostcmd.RunWith(m.c, command)
		if err == nil || !strings.Contains(err.Error(), "Could not get lock") || time.Now().After(end) {
			return out, err
		}
	}
}

func (m apt) get(env []string, words ...[]string) error {
	argv := append([]string{"apt-get", "-q", "-y"}, slices.Concat(words...)...)
	_, err := m.run(proc.Command{Argv: hostcmd.InScope(m.c, argv...), Env: env})
	return err
}

func (apt) database() []string      { return []string{dpkgStatus} }
func (apt) compare(a, b string) int { return pkgversion.Deb(a, b) }

func (m apt) readInventory() (*inventory, error) {
	text, err := hostfs.Read(dpkgStatus)
	return parseDpkgStatus(text, m.c.Grains.Text("osarch")), err
}

func parseDpkgStatus(text, native string) *inventory {
	have := &inventory{installed: versions{}, removed: versions{}, selected: map[string]string{}}
	records(text, func(field func(string) string) {
		status, name := strings.Fields(field("Status: ")), strings.Clone(field("Package: "))
		if len(status) != 3 {
			return
		}
		if arch := field("Architecture: "); !slices.Contains([]string{"", "all", native}, arch) && native != "" {
			name += ":" + arch
		}
		have.selected[name] = strings.Clone(status[0])
		switch version := strings.Clone(field("Version: ")); status[2] {
		case "installed", "triggers-pending", "triggers-awaited":
			have.installed[name] = append(have.installed[name], version)
		case "config-files":
			have.removed[name] = append(have.removed[name], version)
		}
	})
	return have
}

func (m apt) normalise(name string) string {
	if short, arch, _ := strings.Cut(name, ":"); arch == m.c.Grains.Text("osarch") || arch == "all" || arch == "any" {
		return short
	}
	return name
}

func (m apt) update(o repoOptions) (any, error) {
	fetched := &value.Map{}
	if info, err := os.Stat("/var/lib/apt/lists"); err == nil && time.Since(info.ModTime()).Seconds() < float64(o.CacheValidTime) {
		return fetched, nil
	}
	out, err := m.run(proc.Command{Argv: []string{"apt-get", "-q", "update"}})
	for _, found := range regexp.MustCompile(`(?m)^(Get|Ign|Hit|Err)\S* +(.*?)( \[[^\[]+B\])?$`).FindAllStringSubmatch(out, -1) {
		outcome := map[string]any{"Get": true, "Ign": false, "Err": false}[found[1]]
		fetched.Set(strings.Join(strings.Fields(found[2]), " "), outcome)
	}
	return fetched, err
}

func release(o repoOptions) []string {
	return hostcmd.Flag(o.from() != "", "-o", "APT::Default-Release="+o.from())
}

func (m apt) candidates(names []string, o repoOptions) (map[string]string, error) {
	out, err := hostcmd.Run(m.c, slices.Concat([]string{"apt-cache", "-q", "policy"}, release(o), names)...)
	all := map[string]string{}
	for _, found := range regexp.MustCompile(`(?m)^(\S+):\n.*\n +Candidate: ([^(\s]+)`).FindAllStringSubmatch(out, -1) {
		all[found[1]] = found[2]
	}
	asked := map[string]string{}
	for _, name := range names {
		if version := all[m.normalise(name)]; version != "" {
			asked[name] = version
		}
	}
	return asked, err
}

func (m apt) offered(names []string, _ repoOptions) (versions, error) {
	if len(names) == 0 {
		names = []string{"."}
	}
	out, err := hostcmd.Run(m.c, append([]string{"apt-cache", "madison"}, names...)...)
	found := versions{}
	for line := range strings.Lines(out) {
		if columns := strings.Split(line, "|"); len(columns) == 3 && !strings.HasSuffix(strings.TrimSpace(line), " Sources") {
			name := strings.TrimSpace(columns[0])
			found[name] = append(found[name], strings.TrimSpace(columns[1]))
		}
	}
	return found, err
}

func upgradeVerb(full bool) string {
	if full {
		return "dist-upgrade"
	}
	return "upgrade"
}

func (m apt) upgrades(full bool, o repoOptions) (*value.Map, error) {
	out, err := m.run(proc.Command{Argv: append([]string{"apt-get", "--just-print", upgradeVerb(full)}, release(o)...)})
	if err != nil {
		return nil, fmt.Errorf("failed to get upgrades: %w", err)
	}
	pending := &value.Map{}
	for _, found := range regexp.MustCompile(`(?m)^Conf (\S+) \((\S+)`).FindAllStringSubmatch(out, -1) {
		pending.Set(found[1], found[2])
	}
	return pending, nil
}

func (m apt) inspect(path string) (target, error) {
	out, err := hostcmd.Run(m.c, "dpkg-deb", "--show", path)
	name, version, _ := strings.Cut(out, "\t")
	return target{name: name, version: version}, err
}

func (m apt) owner(path string) (string, error) {
	r, err := hostcmd.Ask(m.c, "dpkg", "-S", "--", path)
	name, _, _ := strings.Cut(r.Stdout, ":")
	return name, err
}

func (apt) files(name string) []string { return []string{"dpkg", "-L", name} }

func (m apt) holds() (names []string, err error) {
	have, err := host{m, m.c}.inventory()
	if err != nil {
		return nil, err
	}
	for name, wish := range have.selected {
		if wish == "hold" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (m apt) setHold(name string, on bool) (*value.Map, error) {
	if on {
		return m.setSelection(name, "hold")
	}
	return m.setSelection(name, "install")
}

func (m apt) setSelection(name, wish string) (*value.Map, error) {
	before, _, err := host{m, m.c}.around(func(*inventory) error {
		if strings.Contains(name, " ") {
			return errors.New("no package has a space in its name: " + name)
		}
		_, err := m.run(proc.Command{Argv: []string{"dpkg", "--set-selections"}, Stdin: name + " " + wish + "\n"})
		return err
	})
	changes := value.MapOf("old", nil, "new", wish)
	if old, known := before.selected[name]; known {
		changes.Set("old", old)
	}
	return changes, err
}

func aptFlags(o installOptions) []string {
	conffiles := []string{"-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef"}
	if o.ForceConfNew {
		conffiles = []string{"-o", "DPkg::Options::=--force-confnew"}
	}
	return slices.Concat(conffiles, hostcmd.Option("-t", o.from()),
		hostcmd.Flag(o.ForceYes, "--force-yes"), hostcmd.Flag(o.AllowDowngrades, "--allow-downgrades"),
		hostcmd.Flag(o.SkipVerify, "--allow-unauthenticated"), hostcmd.Flag(o.DownloadOnly, "--download-only"),
		hostcmd.Flag(value.Truthy(o.Recommends), "--install-recommends"),
		hostcmd.Flag(o.Recommends != nil && !value.Truthy(o.Recommends), "--no-install-recommends"))
}

func (m apt) add(how step, targets []target, o installOptions) error {
	words := []string{"install"}
	for _, t := range targets {
		if t.source != "" {
			words = append(words, t.source)
		} else {
			words = append(words, t.String())
		}
	}
	o.AllowDowngrades = o.AllowDowngrades || how == stepDowngrade
	return m.get(o.environment(), aptFlags(o), hostcmd.Flag(o.OnlyUpgrade, "--only-upgrade"), hostcmd.Flag(how == stepReinstall, "--reinstall"), words)
}

func (m apt) remove(names []string, purge bool) error {
	return m.get(nil, hostcmd.Flag(purge, "purge"), hostcmd.Flag(!purge, "remove"), names)
}

// upgradeAll upgrades everything whatever the names, as Salt does with apt.
func (m apt) upgradeAll(_ []string, full bool, o installOptions) error {
	return m.get(o.environment(), aptFlags(o), []string{upgradeVerb(full)})
}

func (m apt) autoremove(purge bool) error {
	return m.get(nil, hostcmd.Flag(purge, "--purge"), []string{"autoremove"})
}

func (m apt) unneeded() (names []string, err error) {
	out, err := m.run(proc.Command{Argv: []string{"apt-get", "--just-print", "autoremove"}})
	for _, found := range regexp.MustCompile(`(?m)^Remv (\S+)`).FindAllStringSubmatch(out, -1) {
		names = append(names, found[1])
	}
	slices.Sort(names)
	return names, err
}
