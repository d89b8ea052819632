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

// One tool has a second name.
const saltSSH, shortSSH = "salt-ssh", "ssh"

var tools = []tool{
	{"salt", "Run a function on nodes", salt.Main},
	{"salt-key", "List, accept, reject and delete the keys of nodes", saltkey.Main},
	{"salt-run", "Call a runner on the masters", saltrun.Main},
	{"salt-cp", "Copy files to nodes", saltcp.Main},
	{"salt-master", "Run a master and a relay from Salt's config and keys", daemon.SaltMaster},
	{"salt-call", "Render and look up on this host, without a master", saltcall.Tool{}.Main},
	{saltSSH, "Run a function on a roster's hosts, which have no agent (also `brine ssh`)", salt.SSH},
	{"salt-api", "Stand in for salt-api, whose interface the master serves", daemon.SaltAPI},
}

// section is a heading in the help, and Brine's own commands under it.
type section struct {
	title    string
	commands []*cobra.Command
}

func sections() []section {
	return []section{
		{"Servers", []*cobra.Command{
			daemon.Dev(), operate.WithMasterCommands(daemon.Master()), operate.WithRelayCommands(daemon.Relay()),
			operate.Token(), operate.Site(), operate.Backup(), operate.Restore(), operate.Upgrade(), versionCommand(),
		}},
		{"Health", []*cobra.Command{operate.Status(), operate.Doctor(), operate.Trace(), operate.Events()}},
		{"Nodes and jobs", []*cobra.Command{
			operate.Node(), operate.Device(), operate.Inventory(), operate.Job(), operate.Rollout(),
			operate.Patch(), operate.Drift(), operate.Lock(), operate.Unlock(),
		}},
		{"States and pillar", []*cobra.Command{check.Command(), operate.Publish(), operate.Git(), operate.Pillar()}},
		{"Resources", []*cobra.Command{
			operate.Apply(), operate.Get(), operate.Delete(), operate.Enable(), operate.Disable(), operate.Explain(), operate.Export(),
		}},
		{"Automation", []*cobra.Command{operate.Rule(), operate.Schedule(), operate.Returner(), operate.Runbook(), operate.Enrollment()}},
		{"Access", []*cobra.Command{operate.User(), operate.APIKey(), operate.CA(), operate.Audit()}},
	}
}

func findTool(name string) (tool, bool) {
	for _, t := range tools {
		if t.name == name || t.name == saltSSH && name == shortSSH {
			return t, true
		}
	}
	return tool{}, false
}
