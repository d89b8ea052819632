// Package modules holds the execution functions that touch a host. Each file, or
// each package below this one, is one of Salt's modules or a few that belong
// together; [All] lists them, with those of package system.
package modules

import (
	"slices"

	"github.com/brinemesh/brine/agentshim/modules/cmd"
	"github.com/brinemesh/brine/agentshim/modules/file"
	"github.com/brinemesh/brine/agentshim/modules/git"
	"github.com/brinemesh/brine/agentshim/system"
	"github.com/brinemesh/brine/policy/funcs"
)

// All returns every function that touches a host.
func All() []*funcs.Func {
	return slices.Concat(
		cmd.All(), file.All(), git.All(), system.Funcs(),
		accountFuncs(), digFuncs(), environFuncs(), grainsFuncs(), hostsFuncs(), httpFuncs(), keyFuncs(), minionFuncs(), networkFuncs(), statusFuncs(), testFuncs(),
	)
}
