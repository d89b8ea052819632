// Package states is the table of a host's states. Each package below it holds
// some of Salt's state modules, and has one line in [Table].
package states

import (
	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/states/archive"
	"github.com/brinemesh/brine/agentshim/states/cmd"
	"github.com/brinemesh/brine/agentshim/states/file"
	"github.com/brinemesh/brine/agentshim/states/git"
	"github.com/brinemesh/brine/agentshim/states/health"
	"github.com/brinemesh/brine/agentshim/states/ini"
	"github.com/brinemesh/brine/agentshim/states/node"
	"github.com/brinemesh/brine/agentshim/states/standing"
	"github.com/brinemesh/brine/agentshim/system"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/state/basic"
)

// Table returns every state that a host has.
func Table() *state.Table {
	return state.NewTable(
		system.States(),
		basic.All(),
		cmd.All(),
		file.All(), archive.All(), git.All(), ini.All(),
		node.All(), health.All(),
		standing.All(),
		extension.SyncStates(),
	)
}
