// Package system gathers what manages a host's own setup: packages, services,
// accounts and the like. Each package below it holds some of Salt's modules, both
// the states and the execution functions, and has a place in [States] and [Funcs].
package system

import (
	"slices"

	"github.com/brinemesh/brine/agentshim/system/account"
	"github.com/brinemesh/brine/agentshim/system/acl"
	"github.com/brinemesh/brine/agentshim/system/apache"
	"github.com/brinemesh/brine/agentshim/system/cron"
	"github.com/brinemesh/brine/agentshim/system/docker"
	"github.com/brinemesh/brine/agentshim/system/iptables"
	"github.com/brinemesh/brine/agentshim/system/kernel"
	"github.com/brinemesh/brine/agentshim/system/logrotate"
	"github.com/brinemesh/brine/agentshim/system/mount"
	"github.com/brinemesh/brine/agentshim/system/names"
	"github.com/brinemesh/brine/agentshim/system/network"
	"github.com/brinemesh/brine/agentshim/system/pkg"
	"github.com/brinemesh/brine/agentshim/system/pkgrepo"
	"github.com/brinemesh/brine/agentshim/system/pki"
	"github.com/brinemesh/brine/agentshim/system/postgres"
	"github.com/brinemesh/brine/agentshim/system/power"
	"github.com/brinemesh/brine/agentshim/system/python"
	"github.com/brinemesh/brine/agentshim/system/service"
	"github.com/brinemesh/brine/agentshim/system/setting"
	"github.com/brinemesh/brine/agentshim/system/sshkeys"
	"github.com/brinemesh/brine/agentshim/system/virt"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// Funcs returns the execution functions.
func Funcs() []*funcs.Func {
	return slices.Concat(
		account.Funcs(),
		cron.Funcs(),
		docker.Funcs(),
		kernel.Funcs(),
		logrotate.Funcs(),
		mount.Funcs(),
		names.Funcs(),
		network.Funcs(),
		pkg.Funcs(),
		pkgrepo.Funcs(),
		pki.Funcs(),
		postgres.Funcs(),
		power.Funcs(),
		python.Funcs(),
		service.Funcs(),
		setting.Funcs(),
		sshkeys.Funcs(),
		virt.Funcs(),
	)
}

// States returns the states.
func States() []*state.Func {
	return slices.Concat(
		account.States(),
		acl.States(),
		apache.States(),
		cron.States(),
		docker.States(),
		iptables.States(),
		kernel.States(),
		logrotate.States(),
		mount.States(),
		names.States(),
		pkg.States(),
		pkgrepo.States(),
		pki.States(),
		postgres.States(),
		python.States(),
		service.States(),
		setting.States(),
		sshkeys.States(),
		virt.States(),
	)
}
