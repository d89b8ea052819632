// Package builtin holds the execution functions that need no host: they work
// from a node's grains, pillar, options and file source alone. Masters offer
// them to pillar templates, and every kind of node starts its table with them.
// Each file is one of Salt's modules; [All] lists them.
package builtin

import (
	"slices"

	"github.com/brinemesh/brine/policy/funcs"
)

// All returns every function of this package.
func All() []*funcs.Func {
	return slices.Concat(
		pillarFuncs(), grainsFuncs(), configFuncs(), matchFuncs(), mergeFuncs(), slsutilFuncs(),
		serializeFuncs(), cpFuncs(), logFuncs(), testFuncs(), sysFuncs(), hashFuncs(), randomFuncs(),
		pathFuncs(), networkFuncs(), versionFuncs(), mineFuncs(), clockFuncs(), jinjaFuncs(), releaseFuncs(),
	)
}
