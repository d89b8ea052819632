package pkg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// maxListed is the most packages that a comment of pkg.latest names.
const maxListed = 10

type latestStateArgs struct {
	selection
	Refresh any `arg:"refresh" help:"Whether to fetch the indexes first; once in a run unless given."`
	installOptions
}

func planLatest(h host, c *state.Call, a latestStateArgs) (state.Plan, error) {
	if a.empty() {
		return state.Settled("No packages to install provided"), nil
	}
	desired, err := a.targets()
	if err != nil {
		return state.Plan{}, err
	}
	var newer map[string]string
	if err = h.refresher(a.Refresh, a.repoOptions)(); err == nil {
		newer, err = h.newer(namesOf(desired), a.repoOptions)
	}
	if err != nil {
		return state.Plan{}, asComment("checking the newest available version of package(s)", err)
	}
	have, err := h.inventory()
	if err != nil {
		return state.Plan{}, err
	}
	var due []target
	var current, withVersions, unknown []string
	changes := &value.Map{}
	for _, name := range namesOf(desired) {
		switch present := strings.Join(h.versionsOf(have, name), ","); {
		case newer[name] != "":
			due = append(due, target{name: name})
			changes.Set(name, change(present, newer[name]))
		case present == "":
			unknown = append(unknown, "No information found for '"+name+"'.")
		default:
			current, withVersions = append(current, name), append(withVersions, name+" ("+present+")")
		}
	}
	if unknown != nil {
		return state.Plan{}, errors.New(strings.Join(unknown, " "))
	} else if due == nil {
		return allCurrent(current), nil
	}
	preview := "The following packages would be installed/upgraded: " + sortedList(namesOf(due)) + upToDate("\n", "are", withVersions)
	return state.Plan{Report: state.Report{Comment: preview, Changes: changes}, Apply: func() (state.Report, error) {
		changes, err := h.install(due, false, c.Env, a.installOptions)
		if err != nil {
			return state.Report{Changes: changes}, asComment("installing package(s)", err)
		}
		return h.judgeLatest(namesOf(due), newer, changes, upToDate(" ", "were", current))
	}}, nil
}

func allCurrent(names []string) state.Plan {
	if len(names) > maxListed {
		return state.Settled("All %d packages are up-to-date.", len(names))
	} else if len(names) > 1 {
		return state.Settled("All packages are up-to-date (%s).", sortedList(names))
	}
	return state.Settled("Package %s is already up-to-date", names[0])
}

func upToDate(start, verb string, names []string) string {
	if names == nil {
		return ""
	} else if len(names) > maxListed {
		return fmt.Sprintf("%s%d packages %s already up-to-date", start, len(names), verb)
	}
	return start + "The following packages " + verb + " already up-to-date: " + sortedList(names)
}

func (h host) judgeLatest(names []string, wanted map[string]string, changes *value.Map, rest string) (state.Report, error) {
	var done, failed []string
	for _, name := range names {
		if slices.Contains(strings.Split(changes.Map(h.normalise(name)).Text("new"), ","), wanted[name]) {
			done = append(done, name)
		} else {
			failed = append(failed, name)
		}
	}
	report := state.Report{Changes: changes, Comment: strings.Join(slices.Concat(
		hostcmd.Flag(failed != nil, "The following packages failed to update: "+sortedList(failed)),
		hostcmd.Flag(done != nil, "The following packages were successfully installed/upgraded: "+sortedList(done))), " ") + rest}
	if changes.Len() == 0 && len(names) == 1 {
		return report, state.Failf("Package %s failed to update.%s", names[0], rest)
	} else if failed != nil {
		return report, errors.New(report.Comment)
	}
	return report, nil
}

type uptodateArgs struct {
	Name        string `arg:"name" help:"Any word."`
	Refresh     bool   `arg:"refresh" help:"Fetch the indexes first."`
	Pkgs        any    `arg:"pkgs" help:"Act only if one of these has an upgrade."`
	DistUpgrade any    `arg:"dist_upgrade" help:"apt: add or remove packages where an upgrade needs it."`
	installOptions
}

func planUptodate(h host, _ *state.Call, a uptodateArgs) (state.Plan, error) {
	only := funcs.Words(a.Pkgs)
	if err := errors.Join(hostcmd.CheckNames(only...), h.refreshOnce(a.Refresh, a.repoOptions)()); err != nil {
		return state.Plan{}, err
	}
	pending, err := h.upgrades(a.DistUpgrade == nil || value.Truthy(a.DistUpgrade), a.repoOptions)
	if err != nil {
		return state.Plan{}, err
	}
	have, err := h.inventory()
	if err != nil {
		return state.Plan{}, err
	}
	expected := &value.Map{}
	for key, version := range pending.All() {
		if name := value.Str(key); a.Pkgs == nil || slices.Contains(only, name) {
			expected.Set(name, change(have.installed.text(name), value.Str(version)))
		}
	}
	if expected.Len() == 0 {
		return state.Settled("System is already up-to-date"), nil
	}
	return state.Plan{Report: state.Report{Comment: "System update will be performed", Changes: expected}, Apply: func() (state.Report, error) {
		changes, err := h.upgrade(only, value.Truthy(a.DistUpgrade), a.installOptions)
		missing := slices.DeleteFunc(only, func(name string) bool { return !expected.Has(name) || changes.Has(name) })
		if err = asComment("updating packages", err); err == nil && len(missing) > 0 {
			err = state.Failf("The following package(s) failed to update: %s", strings.Join(missing, ", "))
		}
		return state.Report{Comment: "Upgrade ran successfully", Changes: changes}, err
	}}, nil
}
