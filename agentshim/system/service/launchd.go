package service

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/policy/funcs"
)

// launchd is the daemons of macOS, each named as its property list is.
type launchd struct{ c *funcs.Call }

func (launchd) plists() map[string]string {
	found := map[string]string{}
	for _, dir := range []string{"/System/Library/LaunchDaemons", "/Library/LaunchDaemons"} {
		for _, name := range baseNames(dir + "/*.plist") {
			found[strings.TrimSuffix(name, ".plist")] = filepath.Join(dir, name)
		}
	}
	return found
}

func (s launchd) all() (names []string, err error) {
	for name := range s.plists() {
		names = append(names, name)
	}
	return names, nil
}

func (s launchd) available(name string) (bool, error) { return s.plists()[name] != "", nil }

func (s launchd) enabled(name string) (bool, error) {
	out, err := hostcmd.Run(s.c, "launchctl", "print-disabled", "system")
	off := func(word string) bool { return strings.Contains(out, fmt.Sprintf("%q => %s", name, word)) }
	return !slices.ContainsFunc([]string{"true", "disabled"}, off), err
}

// running reports a daemon that is loaded: launchd starts many only on demand.
func (s launchd) running(name string) (bool, error) {
	return hostcmd.Holds(s.c, "launchctl", "print", "system/"+name)
}

func (s launchd) control(verb, name string, _ options) error {
	switch verb {
	case "start":
		return hostcmd.Do(s.c, "launchctl", "bootstrap", "system", cmp.Or(s.plists()[name], name))
	case "stop":
		return hostcmd.Do(s.c, "launchctl", "bootout", "system/"+name)
	}
	return hostcmd.Do(s.c, "launchctl", "kickstart", "-k", "system/"+name)
}

func (s launchd) setEnabled(name string, on bool, _ options) error {
	return hostcmd.Do(s.c, "launchctl", map[bool]string{true: "enable", false: "disable"}[on], "system/"+name)
}
