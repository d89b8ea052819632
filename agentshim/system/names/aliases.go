package names

import (
	"cmp"
	"errors"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

var aliasLine = lazy.Regexp(`^([^:#\s][^:#]*?)\s*:\s*([^#]*?)(\s+#.*|\s*)$`)

// parseAlias gives no name for a comment, or a line that continues another.
func parseAlias(line string) (name, target, comment string) {
	if found := aliasLine().FindStringSubmatch(line); found != nil {
		return found[1], found[2], strings.TrimRight(found[3], " \t\r")
	}
	return "", "", ""
}

func readAliases(c *funcs.Call) (*file, *value.Map, error) {
	f, err := open(c, "aliases.file", "/etc/aliases")
	targets := &value.Map{}
	for _, line := range f.lines {
		if name, target, _ := parseAlias(line); name != "" {
			targets.Set(name, target)
		}
	}
	return f, targets, err
}

// setAlias removes an alias if its target is "".
func setAlias(c *funcs.Call, alias, target string) error {
	f, _, err := readAliases(c)
	if err = cmp.Or(err, hostcmd.CheckNames(alias), hostcmd.CheckLines(target)); err != nil {
		return err
	}
	var kept []string
	note, replaced := "", false
	for _, line := range f.lines {
		name, old, comment := parseAlias(line)
		if continues := strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t"); !continues {
			replaced = name == alias
		} else if replaced {
			continue
		}
		if name == alias {
			note = comment
		} else if old != "" {
			line = name + ": " + old + comment
		}
		kept = append(kept, line)
	}
	if target != "" {
		target = alias + ": " + target + note
	}
	f.lines = linefile.Put(kept, func(line string) bool { name, _, _ := parseAlias(line); return name == alias }, target)
	if err := f.save(); err != nil || proc.Which("newaliases") == "" {
		return err
	}
	_, err = hostcmd.Outcome(c.Apart(), hostcmd.Do(c, "newaliases")) // as in Salt, the file is what counts
	return err
}

type targetArgs struct {
	Target any `arg:"target,required" help:"Where its mail goes: an address, or a list of them."`
}

func (a targetArgs) text() (string, error) {
	if target := strings.Join(texts(a.Target), ", "); target != "" {
		return target, nil
	}
	return "", errors.New("target can not be an empty string")
}

type noAliasArgs struct {
	Name string `arg:"name,required" help:"The alias."`
}

type aliasStateArgs struct {
	noAliasArgs
	targetArgs
}

func planAlias(c *state.Call, a aliasStateArgs) (state.Plan, error) {
	target, bad := a.text()
	_, targets, err := readAliases(c.Call)
	if err = cmp.Or(bad, err); targets.Text(a.Name) == target {
		return state.Settled("Alias %s already present", a.Name), err
	}
	what := a.Name + " -> " + value.Str(a.Target)
	return state.Simple("Alias "+what+" is set to be added", "Set email alias "+what, value.MapOf("alias", a.Name),
		func() error { return setAlias(c.Call, a.Name, target) }), err
}

func planNoAlias(c *state.Call, a noAliasArgs) (state.Plan, error) {
	_, targets, err := readAliases(c.Call)
	if !targets.Has(a.Name) {
		return state.Settled("Alias %s already absent", a.Name), err
	}
	return state.Simple("Alias "+a.Name+" is set to be removed", "Removed alias "+a.Name, value.MapOf("alias", a.Name),
		func() error { return setAlias(c.Call, a.Name, "") }), err
}

type aliasArgs struct {
	Alias string `arg:"alias,required" help:"The alias."`
}

type setAliasArgs struct {
	aliasArgs
	targetArgs
}

func aliasFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("aliases.list_aliases", "Return the target of every mail alias.", func(c *funcs.Call, _ funcs.None) (any, error) {
			_, targets, err := readAliases(c)
			return targets, err
		}),
		funcs.Define("aliases.get_target", "Return the target of a mail alias, or ''.", func(c *funcs.Call, a aliasArgs) (any, error) {
			_, targets, err := readAliases(c)
			return targets.Text(a.Alias), err
		}),
		funcs.Define("aliases.has_target", "Tell whether a mail alias has a target.", func(c *funcs.Call, a setAliasArgs) (any, error) {
			target, bad := a.text()
			_, targets, err := readAliases(c)
			return targets.Text(a.Alias) == target, cmp.Or(bad, err)
		}),
		funcs.Define("aliases.set_target", "Set a mail alias.", func(c *funcs.Call, a setAliasArgs) (any, error) {
			target, err := a.text()
			if err != nil {
				return nil, err
			}
			return true, setAlias(c, a.Alias, target)
		}),
		funcs.Define("aliases.rm_alias", "Remove a mail alias.", func(c *funcs.Call, a aliasArgs) (any, error) { return true, setAlias(c, a.Alias, "") }),
	}
}
