package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/check"
	"github.com/brinemesh/brine/cmd/internal/daemon"
	"github.com/brinemesh/brine/cmd/internal/operate"
	"github.com/brinemesh/brine/cmd/internal/salt"
	"github.com/brinemesh/brine/cmd/internal/saltcall"
	"github.com/brinemesh/brine/cmd/internal/saltcp"
	"github.com/brinemesh/brine/cmd/internal/saltkey"
	"github.com/brinemesh/brine/cmd/internal/saltrun"
)

// tool is one of Salt's programs.
type tool struct {
	name, about string
	main        func(args []string, stdin io.Reader, stdout, stderr io.Writer) int
}

var tools = []tool{
	{"salt", "Run a function on nodes", salt.Main},
	{"salt-key", "List, accept, reject and delete the keys of nodes", saltkey.Main},
	{"salt-run", "Call a runner on the masters", saltrun.Main},
	{"salt-cp", "Copy files to nodes", saltcp.Main},
	{"salt-master", "Run a master and a relay from Salt's config and keys", daemon.SaltMaster},
	{"salt-call", "Render and look up on this host, without a master", saltcall.Tool{}.Main},
	{"salt-ssh", "Run a function on a roster's hosts, which have no agent (also `brine ssh`)", salt.SSH},
	{"salt-api", "Stand in for salt-api, whose interface the master serves", daemon.SaltAPI},
}

// commands makes Brine's own commands.
func commands() []*cobra.Command {
	return []*cobra.Command{
		daemon.Dev(),
		operate.WithMasterCommands(daemon.Master()),
		operate.WithRelayCommands(daemon.Relay()),
		operate.Status(),
		operate.Doctor(),
		operate.Trace(),
		operate.Nodes(),
		operate.Inventory(),
		operate.Node(),
		operate.Rollout(),
		operate.Patch(),
		operate.Upgrade(),
		operate.Drift(),
		operate.Runbook(),
		operate.Enrollment(),
		operate.Site(),
		operate.Device(),
		operate.Job(), operate.Lock(), operate.Unlock(),
		operate.Events(),
		operate.Rules(),
		operate.Schedules(),
		operate.Returners(),
		operate.Pillar(),
		operate.Publish(),
		operate.Git(),
		operate.Apply(),
		operate.Get(),
		operate.Delete(),
		operate.Enable(),
		operate.Disable(),
		operate.Explain(),
		operate.Export(),
		operate.Audit(),
		operate.User(),
		operate.APIKey(),
		operate.Token(),
		operate.CA(),
		operate.Backup(),
		operate.Restore(),
		check.Command(),
		versionCommand(),
	}
}

func findTool(name string) (tool, bool) {
	for _, t := range tools {
		if t.name == name || t.name == "salt-ssh" && name == "ssh" {
			return t, true
		}
	}
	return tool{}, false
}
