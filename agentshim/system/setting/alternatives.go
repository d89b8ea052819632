package setting

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type groupArgs struct {
	Name string `arg:"name,required" help:"Name of the alternatives, such as editor."`
}

type choiceArgs struct {
	groupArgs
	Path string `arg:"path,required" help:"One of the programs."`
}

type offerArgs struct {
	groupArgs
	Link     string `arg:"link,required" help:"The link by which the program is called."`
	Path     string `arg:"path,required" help:"The program."`
	Priority int    `arg:"priority,required" help:"The highest is chosen unless one is set."`
}

func (a groupArgs) run(c *funcs.Call, action string, words ...string) (string, error) {
	if err := hostcmd.CheckNames(a.Name); err != nil {
		return "", err
	}
	return hostcmd.Run(c, append([]string{"update-alternatives", action}, words...)...)
}

func (a offerArgs) install(c *funcs.Call) (string, error) {
	return a.run(c, "--install", a.Link, a.Name, a.Path, strconv.Itoa(a.Priority))
}

func (a groupArgs) current() any {
	if target, err := os.Readlink(filepath.Join("/etc/alternatives", a.Name)); err == nil {
		return target
	}
	return false
}

// display is "" for alternatives that do not exist.
func (a groupArgs) display(c *funcs.Call) string {
	out, _ := a.run(c, "--display", a.Name)
	return out
}

// priority is "" for a program that is not offered.
func (a groupArgs) priority(c *funcs.Call, path string) string {
	for _, row := range regexp.MustCompile(`(?m)^(.*) - (?:family \S+ )?priority (-?\d+)$`).FindAllStringSubmatch(a.display(c), -1) {
		if row[1] == path {
			return row[2]
		}
	}
	return ""
}

func alternativesFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("alternatives.show_current", "Return the program that an alternative points to, or False.", func(_ *funcs.Call, a groupArgs) (any, error) {
			return a.current(), nil
		}),
		funcs.Define("alternatives.check_installed", "Tell whether an alternative points to a program.", func(_ *funcs.Call, a choiceArgs) (any, error) {
			return a.current() == a.Path, nil
		}),
		funcs.Define("alternatives.check_exists", "Tell whether a program is offered as an alternative.", func(c *funcs.Call, a choiceArgs) (any, error) {
			return a.priority(c, a.Path) != "", nil
		}),
		funcs.Define("alternatives.display", "Describe alternatives.", func(c *funcs.Call, a groupArgs) (any, error) { return a.run(c, "--display", a.Name) }),
		funcs.Define("alternatives.install", "Offer a program as an alternative.", func(c *funcs.Call, a offerArgs) (any, error) { return a.install(c) }),
		funcs.Define("alternatives.remove", "Withdraw an alternative.", func(c *funcs.Call, a choiceArgs) (any, error) { return a.run(c, "--remove", a.Name, a.Path) }),
		funcs.Define("alternatives.set", "Choose an alternative.", func(c *funcs.Call, a choiceArgs) (any, error) { return a.run(c, "--set", a.Name, a.Path) }),
		funcs.Define("alternatives.auto", "Let priority choose among alternatives.", func(c *funcs.Call, a groupArgs) (any, error) { return a.run(c, "--auto", a.Name) }),
	}
}

func (a groupArgs) do(c *state.Call, action string, words ...string) func() error {
	return func() error {
		_, err := a.run(c.Call, action, words...)
		return err
	}
}

func planAlternative(c *state.Call, a offerArgs) (state.Plan, error) {
	if a.priority(c.Call, a.Path) != "" {
		return state.Settled("Alternative %s for %s is already registered", a.Path, a.Name), nil
	}
	what := fmt.Sprintf("%s with priority %d", a.Path, a.Priority)
	return state.Simple("Alternative will be set for "+a.Name+" to "+what, "Alternative for "+a.Name+" set to path "+what,
		value.MapOf("name", a.Name, "link", a.Link, "path", a.Path, "priority", a.Priority),
		a.do(c, "--install", a.Link, a.Name, a.Path, strconv.Itoa(a.Priority))), nil
}

func planNoAlternative(c *state.Call, a choiceArgs) (state.Plan, error) {
	if a.priority(c.Call, a.Path) == "" {
		return state.Settled("Alternative %s for %s is not registered", a.Path, a.Name), nil
	}
	return state.Plan{Report: state.Report{Comment: "Alternative for " + a.Name + " will be removed"}, Apply: func() (state.Report, error) {
		if err := a.do(c, "--remove", a.Name, a.Path)(); err != nil {
			return state.Report{}, err
		}
		report := state.Report{Comment: "Alternative for " + a.Name + " removed", Changes: value.MapOf("path", a.current())}
		if path, remains := a.current().(string); remains {
			report.Comment += ". Falling back to path " + path
		}
		return report, nil
	}}, nil
}

func planChoice(c *state.Call, a choiceArgs) (state.Plan, error) {
	if a.current() == a.Path {
		return state.Settled("Alternative for %s already set to %s", a.Name, a.Path), nil
	}
	return state.Simple("Alternative for "+a.Name+" will be set to path "+a.Path, "Alternative for "+a.Name+" set to path "+a.Path,
		value.MapOf("path", a.Path), a.do(c, "--set", a.Name, a.Path)), nil
}

func planAuto(c *state.Call, a groupArgs) (state.Plan, error) {
	if first, _, _ := strings.Cut(a.display(c.Call), "\n"); strings.Contains(strings.TrimPrefix(first, a.Name), " auto") {
		return state.Settled("%s already in auto mode", a.Name), nil
	}
	return state.Simple(a.Name+" will be put in auto mode", a.Name+" put in auto mode", value.MapOf("mode", "auto"), a.do(c, "--auto", a.Name)), nil
}
