// Package iptables keeps rules, chains and policies of Linux's packet filter:
// Salt's states of that name. [States] lists them.
package iptables

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("iptables.append", "Add a rule to the end of a chain that lacks it.", func(c *state.Call, a ruleArgs) (state.Plan, error) {
			return a.plan(c, true, "-A", a.Chain)
		}),
		state.Define("iptables.insert", "Put a rule into a chain that lacks it.", planInsert),
		state.Define("iptables.delete", "Remove a rule.", func(c *state.Call, a ruleArgs) (state.Plan, error) { return a.plan(c, false, "-D", a.Chain) }),
		state.Define("iptables.chain_present", "Create a chain.", planChain(true)),
		state.Define("iptables.chain_absent", "Empty a chain, and remove it.", planChain(false)),
		state.Define("iptables.set_policy", "Keep a chain's policy.", planPolicy),
		state.Define("iptables.flush", "Remove the rules of a chain, or of a whole table.", func(c *state.Call, a flushArgs) (state.Plan, error) {
			return a.change(c, "the flush of "+cmp.Or(a.Chain, a.Table), append([]string{"-F"}, hostcmd.Flag(a.Chain != "", a.Chain)...)), nil
		}),
	}
}

type tableArgs struct {
	Name   string `arg:"name,required" help:"A label; for chain_present and chain_absent, the chain."`
	Table  string `arg:"table" default:"filter" help:"The table."`
	Family string `arg:"family" default:"ipv4" help:"ipv4 or ipv6."`
	Save   any    `arg:"save" help:"Save all rules: with True to the system's own file, or else to this one."`
}

func (a tableArgs) program() string {
	return map[string]string{"ipv4": "iptables", "ipv6": "ip6tables"}[a.Family]
}

// Check implements [state.Checker].
func (a tableArgs) Check() error {
	if a.program() == "" {
		return fmt.Errorf("the family '%s' is neither ipv4 nor ipv6", a.Family)
	}
	return nil
}

func (a tableArgs) command(words ...string) []string {
	return append([]string{a.program(), "--wait", "-t", a.Table}, words...)
}

// change is the plan to run some commands, and then to save.
func (a tableArgs) change(c *state.Call, what string, commands ...[]string) state.Plan {
	what = fmt.Sprintf("iptables: %s in the table %s for %s", what, a.Table, a.Family)
	return state.Plan{Report: state.Report{Comment: what + " is due"}, Apply: func() (state.Report, error) {
		for _, words := range commands {
			if err := hostcmd.Do(c.Call, a.command(words...)...); err != nil {
				return state.Report{}, state.Failf("%s failed: %w", what, err)
			}
		}
		return state.Report{Comment: what + " is done", Changes: value.MapOf("locale", a.Name)}, a.save(c)
	}}
}

// settled still saves, in a real run, what an earlier one did not.
func (a tableArgs) settled(c *state.Call, what string) state.Plan {
	report := state.Report{Comment: fmt.Sprintf("iptables: %s in the table %s for %s is as it should be", what, a.Table, a.Family), Current: true}
	return state.Plan{Report: report, Apply: func() (state.Report, error) { return report, a.save(c) }}
}

func (a tableArgs) save(c *state.Call) error {
	if !value.Truthy(a.Save) {
		return nil
	}
	path, named := a.Save.(string)
	if !named {
		path = map[string]string{
			"Debian": "/etc/iptables/rules.v" + a.Family[3:], "RedHat": "/etc/sysconfig/" + a.program(),
			"Alpine": "/etc/iptables/rules" + strings.TrimPrefix(a.Family[3:], "4") + "-save", "Arch": "/etc/iptables/" + a.program() + ".rules",
		}[c.Grains.Text("os_family")]
	}
	if path == "" {
		return state.Failf("It is not known where this system keeps its rules; give save a path")
	}
	out, err := hostcmd.Run(c.Call, a.program()+"-save")
	if old, _ := linefile.Read(path); err != nil || slices.Equal(essence(old), essence(linefile.Split(out))) {
		return err
	}
	return linefile.Write(path, linefile.Split(out))
}

// essence drops the dates and counters from saved rules.
func essence(lines []string) (kept []string) {
	for _, line := range lines {
		if strings.HasPrefix(line, ":") {
			line, _, _ = strings.Cut(line, " [")
		}
		kept = append(kept, hostcmd.Flag(!strings.HasPrefix(line, "#"), line)...)
	}
	return kept
}

type ruleArgs struct {
	tableArgs
	Chain   string     `arg:"chain,required" help:"The chain."`
	Options *value.Map `arg:"kwargs,kwargs" help:"The rule: iptables' long options without their dashes, and if, of, connstate and name_. A value that begins with ! is negated."`
}

// Check implements [state.Checker].
func (a ruleArgs) Check() error {
	_, err := spell(a.Options)
	return cmp.Or(err, a.tableArgs.Check())
}

func (a ruleArgs) plan(c *state.Call, wanted bool, action ...string) (state.Plan, error) {
	words, _ := spell(a.Options)
	what := "the rule " + a.Chain + " " + strings.Join(words, " ")
	present, err := hostcmd.Holds(c.Call, a.command(append([]string{"-C", a.Chain}, words...)...)...)
	if present == wanted {
		return a.settled(c, what), err
	}
	return a.change(c, what, append(action, words...)), err
}

type insertArgs struct {
	ruleArgs
	Position int `arg:"position,required" help:"Its place in the chain, from 1."`
}

func planInsert(c *state.Call, a insertArgs) (state.Plan, error) {
	return a.plan(c, true, "-I", a.Chain, strconv.Itoa(a.Position))
}

func planChain(wanted bool) func(*state.Call, tableArgs) (state.Plan, error) {
	return func(c *state.Call, a tableArgs) (state.Plan, error) {
		present, err := hostcmd.Holds(c.Call, a.command("-S", a.Name)...)
		switch err = cmp.Or(hostcmd.CheckNames(a.Name), err); {
		case present == wanted:
			return a.settled(c, "the chain "+a.Name), err
		case wanted:
			return a.change(c, "the chain "+a.Name, []string{"-N", a.Name}), err
		}
		return a.change(c, "the removal of "+a.Name, []string{"-F", a.Name}, []string{"-X", a.Name}), err
	}
}

type flushArgs struct {
	tableArgs
	Chain string `arg:"chain" help:"The chain; all unless given."`
}

type policyArgs struct {
	tableArgs
	Chain  string `arg:"chain,required" help:"A built-in chain."`
	Policy string `arg:"policy,required" help:"ACCEPT or DROP."`
}

func planPolicy(c *state.Call, a policyArgs) (state.Plan, error) {
	set := []string{"-P", a.Chain, a.Policy}
	listed, err := hostcmd.Run(c.Call, a.command("-S", a.Chain)...)
	if slices.Contains(linefile.Split(listed), strings.Join(set, " ")) {
		return a.settled(c, "the policy of "+a.Chain), err
	}
	return a.change(c, "the policy "+a.Policy+" of "+a.Chain, set), err
}
