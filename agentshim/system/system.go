// Package system gathers what manages a host's own setup: packages, services,
// accounts and the like. Each package below it holds some of Salt's modules, both
// the states and the execution functions, and has a place in [States] and [Funcs].
package system

import (
	"slices"

	"github.com/brinemesh/brine/agentshim/system/account"
	"github.com/brinemesh/brine/agentshim/system/cron"
	"github.com/brinemesh/brine/agentshim/system/names"
	"github.com/brinemesh/brine/agentshim/system/pkg"
	"github.com/brinemesh/brine/agentshim/system/pkgrepo"
	"github.com/brinemesh/brine/agentshim/system/service"
	"github.com/brinemesh/brine/agentshim/system/sshkeys"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// Funcs returns the execution functions.
func Funcs() []*funcs.Func {
	return slices.Concat(
		account.Funcs(),
		cron.Funcs(),
		names.Funcs(),
		pkg.Funcs(),
		pkgrepo.Funcs(),
		service.Funcs(),
		sshkeys.Funcs(),
	)
}

// States returns the states.
func States() []*state.Func {
	return slices.Concat(
		account.States(),
		cron.States(),
		names.States(),
		pkg.States(),
		pkgrepo.States(),
		service.States(),
		sshkeys.States(),
	)
}
