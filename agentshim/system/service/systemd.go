package service

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

const localUnits = "/etc/systemd/system"

type systemd struct{ c *funcs.Call }

func isUnit(name string) bool {
	return slices.Contains([]string{".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer"}, filepath.Ext(name))
}

func unit(name string) string {
	if isUnit(name) {
		return name
	}
	return name + ".service"
}

func (s systemd) all() ([]string, error) {
	names, err := sysV(s).all()
	for _, dir := range []string{"/lib/systemd/system", "/usr/lib/systemd/system", localUnits} {
		entries, _ := os.ReadDir(dir) // a host need not have all three
		for _, entry := range entries {
			if isUnit(entry.Name()) {
				names = append(names, strings.TrimSuffix(entry.Name(), ".service"))
			}
		}
	}
	return names, err
}

// look tells whether a unit exists, and whether systemd has yet to read its file.
func (s systemd) look(name string) (exists, stale bool, err error) {
	if offline() {
		names, err := s.all()
		return slices.Contains(names, strings.TrimSuffix(name, ".service")), false, err
	}
	r, err := hostcmd.Ask(s.c, "systemctl", "status", unit(name), "-n", "0")
	known := r.Status >= 0 && r.Status < 4
	unread := !known && hostfs.IsFile(filepath.Join(localUnits, unit(name)))
	return known || unread, unread || strings.Contains(r.Stdout+r.Stderr, "'systemctl daemon-reload'"), err
}

func (s systemd) available(name string) (bool, error) {
	exists, _, err := s.look(name)
	return exists, err
}

func (s systemd) reload() error {
	if err := hostcmd.Do(s.c, "systemctl", "--system", "daemon-reload"); err != nil {
		return state.Failf("Problem performing systemctl daemon-reload: %s", err.Error())
	}
	return nil
}

func (s systemd) enabled(name string) (bool, error) {
	r, err := hostcmd.Ask(s.c, "systemctl", "is-enabled", unit(name))
	if r.Stdout != "alias" {
		return err == nil && r.Status == 0, err
	}
	own, err := hostcmd.Run(s.c, "systemctl", "show", unit(name), "-P", "Id")
	if err != nil {
		return false, err
	}
	return hostcmd.Holds(s.c, "systemctl", "is-enabled", own)
}

func (s systemd) running(name string) (bool, error) {
	return hostcmd.Holds(s.c, "systemctl", "is-active", unit(name))
}

// change has systemd read a changed unit file, and then gives it an order.
func (s systemd) change(name string, words ...string) error {
	_, stale, err := s.look(name)
	if stale {
		err = s.reload()
	}
	if err != nil {
		return err
	}
	return hostcmd.Do(s.c, hostcmd.InScope(s.c, slices.Concat([]string{"systemctl"}, words, []string{unit(name)})...)...)
}

func (s systemd) control(verb, name string, o options) error {
	ending := verb == "stop" || verb == "disable"
	if !ending {
		if err := s.unmask(name, o); err != nil {
			return err
		}
	}
	// The agent cannot wait for its own end.
	noBlock := o.NoBlock || unit(name) == "brine-agent.service" && (verb == "stop" || verb == "restart")
	err := s.change(name, append(hostcmd.Flag(noBlock, "--no-block"), verb)...)
	if err != nil && !ending {
		return errors.New(err.Error()) // systemd's words are reported, not a mere False
	}
	return err
}

func (s systemd) setEnabled(name string, on bool, o options) error {
	if on {
		return s.control("enable", name, o)
	}
	return s.control("disable", name, o)
}

func (s systemd) unmask(name string, o options) (err error) {
	if o.Unmask {
		err = s.setMasked(name, false, false)
	}
	if o.UnmaskRuntime && err == nil {
		err = s.setMasked(name, true, false)
	}
	return err
}

func masked(name string, runtime bool) bool {
	dir := localUnits
	if runtime {
		dir = "/run/systemd/system"
	}
	target, _ := os.Readlink(filepath.Join(dir, unit(name))) // what is no link is no mask
	return target == os.DevNull
}

func (s systemd) setMasked(name string, runtime, on bool) error {
	verb := map[bool]string{true: "mask", false: "unmask"}[on]
	if masked(name, runtime) == on {
		return nil
	} else if err := s.change(name, append([]string{verb}, hostcmd.Flag(runtime, "--runtime")...)...); err != nil {
		return state.Failf("Failed to %s service '%s': %s", verb, name, err.Error())
	}
	return nil
}

// units lists the units whose row, in one of systemctl's tables, has a word in a column.
func (s systemd) units(table string, column int, word string) (names []string, err error) {
	out, err := hostcmd.Run(s.c, "systemctl", "--full", "--no-legend", "--no-pager", table)
	for line := range strings.Lines(out) {
		if row := strings.Fields(line); len(row) > column && row[column] == word && isUnit(row[0]) {
			names = append(names, strings.TrimSuffix(row[0], ".service"))
		}
	}
	return names, err
}
