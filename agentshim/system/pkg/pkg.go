// Package pkg is Salt's pkg module, as [Funcs] and [States], for apt, dnf (or
// yum) and apk. What differs between those is behind the interface manager.
package pkg

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// manager drives one package manager for one call.
type manager interface {
	// database lists files of which one changes whenever the inventory does.
	database() []string
	readInventory() (*inventory, error)
	compare(a, b string) int
	// normalise drops the host's own architecture from a name.
	normalise(name string) string
	update(o repoOptions) (any, error)
	// candidates gives the version that installing each name would bring.
	candidates(names []string, o repoOptions) (map[string]string, error)
	// offered gives the versions in the repositories; of all packages, if none is named.
	offered(names []string, o repoOptions) (versions, error)
	upgrades(full bool, o repoOptions) (*value.Map, error)
	// inspect reads the name and version in a package's file.
	inspect(path string) (target, error)
	owner(path string) (string, error)
	// files is the command that lists a package's files.
	files(name string) []string
	holds() ([]string, error)
	// setHold returns the changes that Salt reports.
	setHold(name string, on bool) (*value.Map, error)
	add(how step, targets []target, o installOptions) error
	remove(names []string, purge bool) error
	upgradeAll(names []string, full bool, o installOptions) error
	autoremove(purge bool) error
}

// step is a way of installing.
type step int

const (
	stepInstall step = iota
	stepDowngrade
	stepReinstall
)

// versions maps the names of packages to their versions.
type versions map[string][]string

func (v versions) text(name string) string { return strings.Join(v[name], ",") }

// inventory is what a host has. Callers must not change it.
type inventory struct {
	installed versions
	removed   versions          // gone, but for their config files
	selected  map[string]string // dpkg's wish for each: install, hold, deinstall or purge
	stamp     string
}

// host is the packages of this host.
type host struct {
	manager
	c *funcs.Call
}

// Family names the host's package manager: apt, dnf, apk, or "" for none of them.
func Family(c *funcs.Call) string {
	if name := map[string]string{"Debian": "apt", "RedHat": "dnf", "Alpine": "apk"}[c.Grains.Text("os_family")]; name != "" {
		return name
	}
	switch {
	case hostfs.IsFile(dpkgStatus):
		return "apt"
	case hostfs.IsFile(apkInstalled):
		return "apk"
	case proc.Which("rpm") != "":
		return "dnf"
	}
	return ""
}

func open(c *funcs.Call) (host, error) {
	switch Family(c) {
	case "apt":
		return host{apt{c}, c}, nil
	case "dnf":
		return host{dnf{c}, c}, nil
	case "apk":
		return host{apk{c}, c}, nil
	}
	return host{}, errors.New("this host has no supported package manager: apt, dnf, yum or apk")
}

// What a job remembers.
type (
	inventoryKey struct{}
	staleKey     struct{} // true from a run's first installing state until the next refresh
)

// inventory reads the database only if it has changed since the job last did.
func (h host) inventory() (*inventory, error) {
	stamp := ""
	for _, path := range h.database() {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
		}
	}
	if known, ok := h.c.Memory.Load(inventoryKey{}); ok && stamp != "" && known.(*inventory).stamp == stamp {
		return known.(*inventory), nil
	}
	have, err := h.readInventory()
	if err != nil {
		return nil, err
	}
	for _, list := range have.installed {
		slices.SortFunc(list, h.compare)
	}
	have.stamp = stamp
	h.c.Memory.Store(inventoryKey{}, have)
	return have, nil
}

// around gives the inventory before and after a change, whether or not that fails.
func (h host) around(change func(before *inventory) error) (before, after *inventory, err error) {
	if before, err = h.inventory(); err != nil {
		return &inventory{}, &inventory{}, err
	}
	failure := change(before)
	h.c.Memory.Delete(inventoryKey{})
	if after, err = h.inventory(); err != nil {
		return before, before, errors.Join(failure, err)
	}
	return before, after, failure
}

func (h host) versionsOf(have *inventory, name string) []string {
	if list := have.installed[name]; list != nil {
		return list
	}
	return have.installed[h.normalise(name)]
}

func (h host) refresh(o repoOptions) (any, error) {
	h.c.Memory.CompareAndSwap(staleKey{}, true, false)
	return h.update(o)
}

// Refresh fetches the indexes of the host's repositories.
func Refresh(c *funcs.Call) error {
	h, err := open(c)
	if err == nil {
		_, err = h.refresh(repoOptions{})
	}
	return err
}

// refresher returns a function that refreshes, once at most, if a state's
// argument refresh asks for it. Without one, a run refreshes a single time.
func (h host) refresher(setting any, o repoOptions) func() error {
	stale, _ := h.c.Memory.LoadOrStore(staleKey{}, true)
	return h.refreshOnce(hostcmd.IsTrue(setting) || stale == true && setting != false, o)
}

func (h host) refreshOnce(due bool, o repoOptions) func() error {
	return func() (err error) {
		if due {
			due = false
			_, err = h.refresh(o)
		}
		return err
	}
}

// newer gives each name's candidate, or "" if that is no newer than what is installed.
func (h host) newer(names []string, o repoOptions) (map[string]string, error) {
	have, err := h.inventory()
	if err != nil {
		return nil, err
	}
	found, err := h.candidates(names, o)
	for name, candidate := range found {
		if slices.ContainsFunc(h.versionsOf(have, name), func(v string) bool { return h.compare(v, candidate) >= 0 }) {
			delete(found, name)
		}
	}
	return found, err
}

// available lists the versions in the repositories, newest first.
func (h host) available(names []string, o repoOptions) (versions, error) {
	found, err := h.offered(names, o)
	for name, list := range found {
		slices.SortFunc(list, func(a, b string) int { return h.compare(b, a) })
		found[name] = slices.Compact(list)
	}
	return found, err
}

// records calls visit for each paragraph of a package database, with a function
// that finds a line of it by its start.
func records(text string, visit func(field func(start string) string)) {
	for record := range strings.SplitSeq(text, "\n\n") {
		visit(func(start string) string {
			rest, first := strings.CutPrefix(record, start)
			if !first {
				_, rest, _ = strings.Cut(record, "\n"+start)
			}
			line, _, _ := strings.Cut(rest, "\n")
			return line
		})
	}
}
