// Package service is Salt's service module, as [Funcs] and [States], for
// systemd, SysV init, OpenRC, launchd and Windows.
package service

import (
	"errors"
	"runtime"
	"slices"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// initSystem drives one init system for one call. A change that the system
// merely declines, for which Salt's functions return False, is an [*hostcmd.ExitError].
type initSystem interface {
	all() ([]string, error)
	available(name string) (bool, error)
	enabled(name string) (bool, error)
	running(name string) (bool, error)
	// control does one of start, stop, restart, reload and force-reload.
	control(verb, name string, o options) error
	setEnabled(name string, on bool, o options) error
}

// options are for systemd alone.
type options struct {
	NoBlock       bool `arg:"no_block" help:"systemd: do not wait for the change."`
	Unmask        bool `arg:"unmask" help:"systemd: unmask the service first."`
	UnmaskRuntime bool `arg:"unmask_runtime" help:"systemd: lift a mask that lasts until the next boot, first."`
}

func hostInit(c *funcs.Call) initSystem {
	switch {
	case runtime.GOOS == "windows":
		return serviceManager()
	case runtime.GOOS == "darwin":
		return launchd{c}
	case hostcmd.SystemdBooted():
		return systemd{c}
	case hostfs.IsDir("/etc/runlevels") && proc.Which("rc-service") != "":
		return openRC{sysV{c}}
	case offline() && !slices.Contains([]string{"Debian", "Raspbian", "Devuan"}, c.Grains.Text("os")): // there, Salt turns to the scripts
		return systemd{c}
	}
	return sysV{c}
}

// offline reports an image or a container that has systemd, but does not run it.
func offline() bool {
	return !hostcmd.SystemdBooted() && proc.Which("systemctl") != "" && !hostfs.IsDir("/run/openrc")
}

// declined separates a change that was declined from other errors.
func declined(err error) (bool, error) {
	if _, ok := errors.AsType[*hostcmd.ExitError](err); ok {
		return true, nil
	}
	return false, err
}

// isRunning asks the init system or, given a signature, looks for such a process.
func isRunning(c *funcs.Call, system initSystem, name, signature string) (bool, error) {
	if _, knows := system.(systemd); knows || signature == "" {
		return system.running(name)
	}
	pids, err := c.Invoke("status.pid", []any{signature}, nil)
	return value.Truthy(pids), err
}
