package pkg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of the module pkg.
func States() []*state.Func {
	return []*state.Func{
		declare("pkg.installed", "Install packages that are missing, or at another version than the one given.", planInstalled),
		declare("pkg.latest", "Keep packages at their newest version.", planLatest),
		declare("pkg.uptodate", "Upgrade all packages.", planUptodate),
		declare("pkg.removed", "Remove packages.", planRemoval("remove")),
		declare("pkg.purged", "Remove packages with their config files.", planRemoval("purge")),
		declare("pkg.held", "Keep packages from being upgraded.", planHeld),
		declare("pkg.unheld", "Let packages be upgraded.", planUnheld),
	}
}

// declare makes a state that, when a state that it watches has changed, looks again.
func declare[A any](name, doc string, plan func(host, *state.Call, A) (state.Plan, error)) *state.Func {
	f := state.Define(name, doc, func(c *state.Call, a A) (state.Plan, error) {
		h, err := open(c.Call)
		if err != nil {
			return state.Plan{}, err
		}
		return plan(h, c, a)
	})
	return f.OnWatch(f)
}

type removalArgs struct {
	selection
	IgnoreEpoch any  `arg:"ignore_epoch" help:"Compare versions without the number before their colon."`
	Normalize   bool `arg:"normalize" default:"true" help:"Makes no difference: names match with or without the host's architecture."`
}

func planRemoval(verb string) func(host, *state.Call, removalArgs) (state.Plan, error) {
	return func(h host, _ *state.Call, a removalArgs) (state.Plan, error) {
		asked, err := a.targets()
		if err != nil {
			return state.Plan{}, err
		}
		due, absent, err := h.removable(asked, verb == "purge", a.IgnoreEpoch)
		if err != nil || due == nil {
			return h.nothingToRemove(asked, verb), err
		}
		changes := &value.Map{}
		for _, name := range due {
			changes.Set(name, change("", verb+"d"))
		}
		preview := state.Report{Comment: "The following packages will be " + verb + "d: " + sortedList(due) + ".", Changes: changes}
		return state.Plan{Report: preview, Apply: func() (report state.Report, err error) {
			if report.Changes, err = h.uninstall(due, verb == "purge"); err != nil {
				return report, asComment(strings.TrimSuffix(verb, "e")+"ing package(s)", err)
			}
			left, _, err := h.removable(asked, verb == "purge", a.IgnoreEpoch)
			if report.Comment = "All targeted packages were " + verb + "d."; left != nil {
				err = state.Failf("The following packages failed to %s: %s.", verb, sortedList(left))
			} else if absent != nil {
				report.Comment = "The following packages were not installed: " + sortedList(absent) +
					" The following packages were " + verb + "d: " + sortedList(due) + "."
			}
			return report, err
		}}, nil
	}
}

func (h host) removable(asked []target, purge bool, ignoreEpoch any) (due, absent []string, err error) {
	have, err := h.inventory()
	if err != nil {
		return nil, nil, err
	}
	for _, t := range asked {
		if name := h.normalise(t.name); h.meets(have.installed[name], t.version, ignoreEpoch) || purge && have.removed[name] != nil {
			due = append(due, name)
		} else {
			absent = append(absent, name)
		}
	}
	return due, absent, nil
}

func (h host) nothingToRemove(asked []target, verb string) state.Plan {
	if verb == "purge" {
		return state.Settled("None of the targeted packages are installed or partially installed")
	}
	if have, err := h.inventory(); err == nil && slices.ContainsFunc(asked, func(t target) bool { return h.versionsOf(have, t.name) != nil }) {
		return state.Settled("All specified packages (matching specified versions) are already absent")
	}
	return state.Settled("All specified packages are already absent")
}

type heldArgs struct {
	selection
	Replace bool `arg:"replace" help:"Release all other packages."`
}

func planHeld(h host, _ *state.Call, a heldArgs) (state.Plan, error) {
	if a.empty() && !a.Replace {
		return state.Settled("No packages to be held provided"), nil
	}
	asked, held, err := h.askedAndHeld(a.selection)
	var release []string
	if a.Replace {
		release = slices.DeleteFunc(slices.Clone(held), func(name string) bool { return slices.Contains(namesOf(asked), name) })
	}
	return h.planHolding(slices.DeleteFunc(asked, func(t target) bool { return slices.Contains(held, t.name) }), release), err
}

type unheldArgs struct {
	selection
	All bool `arg:"all" help:"Release every package."`
}

func planUnheld(h host, _ *state.Call, a unheldArgs) (state.Plan, error) {
	if a.empty() && !a.All {
		return state.Settled("No packages to be unheld provided"), nil
	}
	asked, held, err := h.askedAndHeld(a.selection)
	return h.planHolding(nil, slices.DeleteFunc(held, func(name string) bool { return !a.All && !slices.Contains(namesOf(asked), name) })), err
}

func (h host) askedAndHeld(s selection) (asked []target, held []string, err error) {
	if !s.empty() {
		asked, err = s.targets()
	}
	held, failed := h.holds()
	return asked, held, cmp.Or(err, failed)
}

// planHolding has a preview that succeeds and lists no changes, as in Salt.
func (h host) planHolding(hold []target, release []string) state.Plan {
	var lines []string
	for _, t := range hold {
		if t.version != "" {
			t.name += " (version = " + t.version + ")"
		}
		lines = append(lines, "The following package would be held: "+t.name)
	}
	for _, name := range release {
		lines = append(lines, "The following package would be unheld: "+name)
	}
	if lines == nil {
		return state.Settled("No changes made")
	}
	return state.Plan{
		Probe: func() (state.Report, error) { return state.Report{Comment: strings.Join(lines, "\n")}, nil },
		Apply: func() (state.Report, error) {
			report := state.Report{Changes: &value.Map{}}
			for i, name := range append(namesOf(hold), release...) {
				outcome, err := h.hold(name, i < len(hold))
				if err != nil {
					return report, err
				}
				report.Changes.Set(name, outcome)
				line := outcome.Text("comment")
				if i < len(hold) {
					line = strings.TrimSuffix(line, ".")
				}
				report.Comment = strings.TrimPrefix(report.Comment+"\n"+line, "\n")
			}
			return report, nil
		},
	}
}
