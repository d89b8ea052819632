// Package check is `brine check`, which compiles a tree offline.
// Start at [Command].
package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/agentshim/agent"
	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/lint"
)

// Exit codes, besides 0 and that for a wrong command line.
const (
	exitFaulty     = 1
	exitUnreadable = 2
)

type options struct {
	states, pillar string
	roots          []string
	id, grains     string
	settings       []string
	skip, ignore   []string
	host, agent    bool
	strict, json   bool
}

// Command makes `brine check`.
func Command() *cobra.Command {
	var o options
	c := &cobra.Command{
		Use:   "check DIR",
		Short: "Compile a state tree offline, and warn of traps",
		Long: `Compile every SLS in DIR, or in DIR/salt if the top file is there, warn of traps, and rate each SLS
red, yellow or none by the harm that it could do. Risk does not change the exit code.
Nothing is applied and no command runs. A folder named pillar beside one named salt is used and checked too.
The exit code is 1 if the tree has errors, and 2 if it could not be checked.`,
		Example: "  brine check /srv/salt\n  brine check --agent /srv/salt\n  brine check . --pillar pillar.example --skip 'test/*'\n  brine check salt --id web1 --grains-file ci/web1.yaml --strict --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			outcome, err := o.run(c.Context(), args[0])
			if err == nil {
				err = outcome.print(c.OutOrStdout(), &o)
			}
			switch {
			case err != nil:
				return &optparse.Exit{Code: exitUnreadable, Message: optparse.Explain(err)}
			case !outcome.OK:
				return &optparse.Exit{Code: exitFaulty}
			}
			return nil
		},
	}
	f := c.Flags()
	f.StringVar(&o.pillar, "pillar", "", "Take the pillar from this `PATH`: a folder with a top file, or one SLS.")
	f.StringArrayVar(&o.roots, "root", nil, "Also serve this `DIR`, such as a formula, without checking it.")
	f.StringVar(&o.id, "id", "check", "The node's `ID`, for top files and templates.")
	f.StringVar(&o.grains, "grains-file", "", "Lay the grains in this YAML or JSON `FILE` over those of a Debian 12 host.")
	f.StringArrayVar(&o.settings, "set", nil, "Set a config option, as `KEY=VALUE`.")
	f.StringArrayVar(&o.skip, "skip", nil, "Leave out files whose paths match this `GLOB`.")
	f.StringSliceVar(&o.ignore, "ignore", nil, "Leave out warnings of these `KINDS`.")
	f.BoolVar(&o.host, "this-host", false, "Use this host's grains, and let templates read its files and run commands.")
	f.BoolVar(&o.agent, "agent", false, "Also report the states, arguments and functions that brine-agent lacks.")
	f.BoolVar(&o.strict, "strict", false, "Exit with 1 for warnings too.")
	f.BoolVar(&o.json, "json", false, "Print JSON.")
	return c
}

func (o *options) run(ctx context.Context, dir string) (*outcome, error) {
	if err := o.locate(dir); err != nil {
		return nil, err
	}
	for _, kind := range o.ignore {
		if !slices.Contains(lint.WarningKinds(), kind) {
			return nil, fmt.Errorf("--ignore: '%s' is no kind of warning; there are %s", kind, strings.Join(lint.WarningKinds(), ", "))
		}
	}
	node, err := o.node(ctx)
	if err != nil {
		return nil, err
	}
	report := &lint.Report{Skip: o.skips}
	if report.HostFunctions = agent.Table().Names(); o.agent {
		report.Agent = &lint.Agent{Runner: local.Runner(), Functions: agent.Table(), KindOf: extension.KindOf}
	}
	if o.pillar != "" {
		if err := o.addPillar(ctx, node, report); err != nil {
			return nil, err
		}
	}
	report.Skip = func(path string) bool { return o.skips(path) || !o.isOwn(path) }
	if err := report.CheckStates(compile.New(node.NewCall(ctx)), "base"); err != nil {
		return nil, err
	}
	result := o.summarise(report)
	if result.States, err = rate(ctx, node, report.States); err != nil {
		return nil, err
	}
	if len(result.States) == 0 && result.OK {
		return nil, errors.New(o.states + " holds no SLS to check: name the folder that has top.sls")
	}
	return result, nil
}

// locate finds the states and the pillar in the usual layouts.
func (o *options) locate(dir string) error {
	for _, folder := range append([]string{dir}, o.roots...) {
		if _, err := os.ReadDir(folder); err != nil {
			return fmt.Errorf("read the state tree: %w", err)
		}
	}
	if o.states = filepath.Clean(dir); exists(dir, "salt", "top.sls") && !exists(dir, "top.sls") {
		o.states = filepath.Join(dir, "salt")
	}
	if exists(o.states, "FORMULA") { // a formula keeps pillar for its tests there
		o.skip = append(o.skip, "test/*")
	}
	whole, err := filepath.Abs(o.states)
	if o.pillar == "" && filepath.Base(whole) == "salt" && exists(o.states, "..", "pillar", "top.sls") {
		o.pillar = filepath.Join(o.states, "..", "pillar")
	}
	return err
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// skips also leaves out what lies in hidden folders, which no SLS name can reach.
func (o *options) skips(path string) bool {
	return strings.Contains("/"+path, "/.") || slices.ContainsFunc(o.skip, func(pattern string) bool { return glob.Match(pattern, path) })
}

// isOwn reports whether a served file is one of the states being checked: not
// from another root, nor from a pillar that lies among them.
func (o *options) isOwn(path string) bool {
	full, _ := filepath.Abs(filepath.Join(o.states, path))
	pillar, _ := filepath.Abs(o.pillar)
	inPillar, err := filepath.Rel(pillar, full)
	return exists(full) && (o.pillar == "" || err != nil || !filepath.IsLocal(inPillar))
}
