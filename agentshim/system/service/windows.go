package service

import (
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/policy/funcs"
)

// windows is the service control manager. net.exe waits for a change, as sc.exe does not.
type windows struct{ c *funcs.Call }

func (s windows) all() (names []string, err error) {
	out, err := hostcmd.Run(s.c, "sc.exe", "query", "type=", "service", "state=", "all")
	for line := range strings.Lines(out) {
		if name, ok := strings.CutPrefix(line, "SERVICE_NAME:"); ok {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names, err
}

func (s windows) available(name string) (bool, error) {
	return hostcmd.Holds(s.c, "sc.exe", "query", name)
}

func (s windows) says(question, name, word string) (bool, error) {
	r, err := hostcmd.Ask(s.c, "sc.exe", question, name)
	return strings.Contains(r.Stdout, " "+word), err
}

func (s windows) enabled(name string) (bool, error) { return s.says("qc", name, "AUTO_START") }
func (s windows) running(name string) (bool, error) { return s.says("query", name, "RUNNING") }

func (s windows) control(verb, name string, _ options) error {
	up, err := s.running(name)
	if err == nil && up && verb != "start" {
		up, err = false, hostcmd.Do(s.c, "net.exe", "stop", name, "/y")
	}
	if err == nil && !up && verb != "stop" {
		err = hostcmd.Do(s.c, "net.exe", "start", name)
	}
	return err
}

func (s windows) setEnabled(name string, on bool, _ options) error {
	return hostcmd.Do(s.c, "sc.exe", "config", name, "start=", map[bool]string{true: "auto", false: "disabled"}[on])
}
