package pkg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type installedArgs struct {
	sourcesArgs
	Refresh         any  `arg:"refresh" help:"Whether to fetch the indexes before installing; once in a run unless given."`
	Hold            any  `arg:"hold" help:"Whether the packages are to be held."`
	AllowUpdates    bool `arg:"allow_updates" help:"Accept a version newer than the one given."`
	Reinstall       bool `arg:"reinstall" help:"Install again what is there."`
	SkipSuggestions bool `arg:"skip_suggestions" help:"Makes no difference, as in Salt with these package managers."`
	installOptions
}

// installation is the work of one pkg.installed.
type installation struct {
	host
	installedArgs
	env     string
	freshen func() error

	desired       []target
	due, again    []target // to install, and to reinstall
	toKeep        []string // installed, but marked for purging
	versionsCount bool
}

func planInstalled(h host, c *state.Call, a installedArgs) (plan state.Plan, err error) {
	if a.empty() {
		return state.Settled("No packages to install provided"), nil
	}
	in := &installation{host: h, installedArgs: a, env: c.Env, freshen: h.refresher(a.Refresh, a.repoOptions)}
	if in.desired, err = a.orSources(a.Sources); err != nil {
		return plan, err
	}
	if err := in.survey(); err != nil {
		return plan, err
	}
	if in.due == nil && in.again == nil && in.toKeep == nil {
		return in.planHolds()
	}
	return state.Plan{Probe: in.preview, Apply: in.apply}, nil
}

// survey sorts the desired packages by what they need.
func (in *installation) survey() error {
	have, err := in.inventory()
	if err != nil {
		return err
	}
	for i := range in.desired {
		t := &in.desired[i]
		present := in.versionsOf(have, t.name)
		if err := in.resolve(t, present); err != nil {
			return err
		}
		conditions := t.version
		if operator, version := pkgversion.Condition(conditions); in.AllowUpdates && t.source == "" && operator == "=" && version != "" {
			conditions = ">=" + version
		}
		switch {
		case present != nil && in.Reinstall:
			in.again = append(in.again, *t)
		case !in.meets(present, conditions, in.IgnoreEpoch):
			in.due = append(in.due, *t)
		case have.selected[t.name] == "purge":
			in.toKeep = append(in.toKeep, t.name)
		}
		in.versionsCount = in.versionsCount || t.version != "" && t.source == ""
	}
	return nil
}

// resolve finds the version that "latest" or a file stands for.
func (in *installation) resolve(t *target, present []string) (err error) {
	if t.source != "" && present != nil {
		*t, err = in.fetch(*t, in.env)
	}
	if t.version != "latest" {
		return err
	}
	if err := in.freshen(); err != nil {
		return err
	}
	newer, err := in.newer([]string{t.name}, in.repoOptions)
	if t.version = newer[t.name]; t.version == "" && present != nil {
		t.version = present[len(present)-1]
	}
	return err
}

// planHolds is the plan for packages that are all there.
func (in *installation) planHolds() (state.Plan, error) {
	settled := "All specified packages are already installed"
	if in.versionsCount {
		settled += " and are at the desired version"
	}
	plan := state.Settled("%s", settled)
	if in.Hold == nil {
		return plan, nil
	}
	held, err := in.holds()
	on, pending := value.Truthy(in.Hold), false
	for _, t := range in.desired {
		if slices.Contains(held, t.name) == on {
			plan.Comment += ".\n" + holdComment(t.name, on, "is already set to be", "is already set not to be")
		} else {
			plan.Comment += ".\n" + holdComment(t.name, on, "is set to be", "is set not to be")
			pending = true
		}
	}
	if pending {
		plan.Apply = func() (state.Report, error) {
			changes, changed, same, err := in.applyHolds()
			return state.Report{Comment: strings.Join(slices.Concat([]string{settled}, changed, same), ".\n"), Changes: changes}, err
		}
	}
	return plan, err
}

// applyHolds returns the changes, and the comments on packages that changed or did not.
func (in *installation) applyHolds() (changes *value.Map, changed, same []string, err error) {
	changes = &value.Map{}
	if in.Hold == nil {
		return changes, nil, nil, nil
	}
	for _, t := range in.desired {
		outcome, err := in.hold(t.name, value.Truthy(in.Hold))
		switch {
		case err != nil:
			return changes, changed, same, asComment("holding/unholding package(s)", err)
		case outcome.Map("changes").Len() == 0:
			same = append(same, outcome.Text("comment"))
		default:
			changes.Set(t.name, outcome.Map("changes"))
			changed = append(changed, outcome.Text("comment"))
		}
	}
	return changes, changed, same, nil
}

func (in *installation) preview() (state.Report, error) {
	changes := &value.Map{}
	var lines []string
	for _, t := range in.due {
		version, err := in.expected(t)
		if err != nil {
			return state.Report{}, err
		}
		changes.Set(t.name, change("", version))
	}
	if in.due != nil {
		lines = append(lines, "The following packages would be installed/updated: "+strings.Join(namesOf(in.due), ", "))
	}
	if in.toKeep != nil {
		lines = append(lines, "The following packages would have their selection status changed from 'purge' to 'install': "+strings.Join(in.toKeep, ", "))
	}
	if in.again != nil {
		lines = append(lines, "The following packages would be reinstalled: "+describe(in.again))
	}
	for _, name := range in.toKeep {
		changes.Set(name, change("", "installed"))
	}
	for _, t := range in.again {
		changes.Set(t.String(), change("", "installed"))
	}
	return state.Report{Comment: strings.Join(lines, "\n"), Changes: changes}, nil
}

// expected is the version that a preview shows for a target.
func (in *installation) expected(t target) (string, error) {
	const unknown = "installed"
	if t.source != "" || strings.ContainsAny(t.version, "<>!") {
		return unknown, nil
	} else if err := in.freshen(); err != nil {
		return "", err
	}
	if t.version == "" {
		found, err := in.candidates([]string{t.name}, in.repoOptions)
		if version, ok := found[t.name]; ok {
			return version, nil
		}
		return unknown, err
	}
	offered, err := in.available([]string{t.name}, in.repoOptions)
	for _, version := range offered[t.name] {
		if in.meets([]string{version}, t.version, nil) {
			return version, nil
		}
	}
	return unknown, err
}

func (in *installation) apply() (state.Report, error) {
	report := state.Report{Changes: &value.Map{}}
	if targets := slices.Concat(in.due, in.again); len(targets) > 0 {
		err := in.freshen()
		if err == nil {
			report.Changes, err = in.install(targets, in.Reinstall, in.env, in.installOptions)
		}
		if err != nil {
			return report, asComment("installing package(s)", err)
		}
	}
	if err := in.keep(report.Changes); err != nil {
		return report, err
	}
	done, failed, already, err := in.verify()
	if err != nil {
		return report, err
	}
	holds, nowHeld, stillHeld, err := in.applyHolds()
	addHolds(report.Changes, holds)
	lines := slices.Concat(hostcmd.Flag(failed != nil, "The following packages failed to install/update: "+describe(failed)),
		summarise(done, len(describe(done)) < 20, "installed/updated", "."), nowHeld,
		summarise(already, len(already) <= 20, "already installed", ""), stillHeld)
	for _, t := range in.again {
		lines = append(lines, fmt.Sprintf("Package %s was reinstalled.", t))
	}
	if report.Comment = strings.Join(lines, "\n"); failed != nil {
		err = errors.New(report.Comment)
	}
	return report, err
}

// keep withdraws dpkg's wish to purge packages that are to stay.
func (in *installation) keep(changes *value.Map) error {
	kept := &value.Map{}
	for _, name := range in.toKeep {
		wish, err := apt{in.c}.setSelection(name, "install")
		if err != nil {
			return err
		}
		kept.Set(name, wish)
		changes.Set("purge_desired", kept)
	}
	return nil
}

func (in *installation) verify() (done, failed, already []target, err error) {
	have, err := in.inventory()
	if err != nil {
		return nil, nil, nil, err
	}
	for _, t := range in.desired {
		name, _, _ := strings.Cut(t.name, "=")
		switch {
		case slices.Contains(in.again, t):
		case !slices.Contains(in.due, t):
			already = append(already, t)
		case in.meets(in.versionsOf(have, name), t.version, in.IgnoreEpoch):
			done = append(done, t)
		default:
			failed = append(failed, t)
		}
	}
	return done, failed, already, nil
}

// addHolds puts a package's hold on a line below its version, as Salt does.
func addHolds(changes, holds *value.Map) {
	for key := range holds.All() {
		name := value.Str(key)
		hold, entry := holds.Map(name), changes.Map(name)
		if entry == nil {
			changes.Set(name, value.MapOf("new", hold.Get("new")))
			continue
		}
		for _, side := range []string{"old", "new"} {
			entry.Set(side, strings.TrimPrefix(entry.Text(side)+"\n"+value.Str(hold.Get(side)), "\n"))
		}
	}
}

// summarise lists or counts packages in a line, if there are any.
func summarise(targets []target, list bool, what, stop string) []string {
	switch {
	case targets == nil:
		return nil
	case list:
		return []string{"The following packages were " + what + ": " + describe(targets)}
	case len(targets) == 1:
		return []string{"1 targeted package was " + what + stop}
	}
	return []string{fmt.Sprintf("%d targeted packages were %s%s", len(targets), what, stop)}
}
