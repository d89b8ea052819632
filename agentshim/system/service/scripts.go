package service

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/policy/funcs"
)

const initScripts = "/etc/init.d/"

// sysV is the scripts in /etc/init.d, and the links to them.
type sysV struct{ c *funcs.Call }

// baseNames lists the files that match a constant pattern.
func baseNames(pattern string) []string {
	paths, _ := filepath.Glob(pattern)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

func (sysV) all() ([]string, error) {
	return slices.DeleteFunc(baseNames(initScripts+"*"), func(name string) bool { return name == "README" || name[0] == '.' }), nil
}

func (s sysV) available(name string) (bool, error) {
	names, err := s.all()
	return slices.Contains(names, name), err
}

func (s sysV) enabled(name string) (bool, error) {
	level := "2"
	if out, err := hostcmd.Run(s.c, "runlevel"); err == nil && len(out) == len("N 2") && strings.Contains("12345", out[2:]) {
		level = out[2:]
	}
	links := baseNames("/etc/rc[S" + level + "].d/S[0-9][0-9]*")
	return slices.ContainsFunc(links, func(link string) bool { return link[len("S00"):] == name }), nil
}

func (sysV) argv(name, verb string) []string {
	if proc.Which("service") == "" && hostfs.IsFile(initScripts+name) {
		return []string{initScripts + name, verb}
	}
	return []string{"service", name, verb}
}

func (s sysV) running(name string) (bool, error) {
	if ok, err := s.available(name); !ok {
		return false, err
	}
	return hostcmd.Holds(s.c, s.argv(name, "status")...)
}

func (s sysV) control(verb, name string, _ options) error {
	return runScript(s.c, s.argv(name, verb))
}

// runScript sends a script's output to a file, since a daemon that it starts
// might keep a pipe open for ever.
func runScript(c *funcs.Call, argv []string) error {
	const script = `out=$(mktemp) || exit; "$@" >"$out" 2>&1; status=$?; head -c 65536 "$out"; rm -f "$out"; exit $status`
	if program := proc.Which(argv[0]); program != "" {
		argv = append([]string{"sh", "-c", script, "sh", program}, argv[1:]...)
	}
	return hostcmd.Do(c, argv...)
}

func (s sysV) setEnabled(name string, on bool, _ options) error {
	if proc.Which("update-rc.d") == "" {
		return hostcmd.Do(s.c, "chkconfig", name, map[bool]string{true: "on", false: "off"}[on])
	} else if !on {
		return hostcmd.Do(s.c, "update-rc.d", name, "disable")
	} else if err := hostcmd.Do(s.c, "update-rc.d", name, "defaults"); err != nil {
		return err
	}
	return hostcmd.Do(s.c, "update-rc.d", name, "enable")
}

// openRC has its scripts where SysV init has them.
type openRC struct{ sysV }

func (openRC) enabled(name string) (bool, error) {
	return slices.Contains(baseNames("/etc/runlevels/*/*"), name), nil
}

func (s openRC) running(name string) (bool, error) {
	return hostcmd.Holds(s.c, "rc-service", name, "status")
}

func (s openRC) control(verb, name string, _ options) error {
	return runScript(s.c, []string{"rc-service", name, strings.Replace(verb, "force-reload", "restart", 1)})
}

func (s openRC) setEnabled(name string, on bool, _ options) error {
	if on {
		return hostcmd.Do(s.c, "rc-update", "add", name, "default")
	}
	return hostcmd.Do(s.c, "rc-update", "--all", "delete", name)
}
