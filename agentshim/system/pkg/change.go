package pkg

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// toolError is a package manager's failure, which may have changed something.
type toolError struct {
	summary string
	details *value.Map
}

func (e *toolError) Error() string { return hostcmd.Detailed(e.summary, e.details).Error() }

// failure words faults as Salt does. doing is such as "installing".
func (h host) failure(doing string, faults ...error) error {
	var texts []string
	for _, fault := range faults {
		if fault != nil {
			texts = append(texts, fault.Error())
		}
	}
	if texts == nil {
		return nil
	}
	start := "Problem encountered "
	if _, isDNF := h.manager.(dnf); isDNF {
		start = "Error occurred "
	}
	return &toolError{start + doing + " package(s)", value.MapOf("errors", texts)}
}

// withChanges is the result of a function that changes packages.
func withChanges(changes *value.Map, err error) (any, error) {
	if tool, ok := errors.AsType[*toolError](err); ok {
		tool.details.Set("changes", changes)
	}
	return changes, err
}

// asComment is a state's comment on an error.
func asComment(doing string, err error) error {
	if _, ok := errors.AsType[*toolError](err); ok || err == nil {
		return err
	}
	return state.Failf("An error was encountered while %s: %w", doing, err)
}

func change(before, after string) *value.Map { return value.MapOf("old", before, "new", after) }

func difference(before, after versions) *value.Map {
	changes := &value.Map{}
	for _, name := range slices.Sorted(func(yield func(string) bool) {
		maps.Keys(before)(yield)
		maps.Keys(after)(yield)
	}) {
		if !slices.Equal(before[name], after[name]) {
			changes.Set(name, change(before.text(name), after.text(name)))
		}
	}
	return changes
}

func (h host) meets(have []string, conditions string, ignoreEpoch any) bool {
	return slices.ContainsFunc(have, func(version string) bool {
		return conditions == "" || pkgversion.Order(h.compare).Meets(version, conditions, optional(ignoreEpoch))
	})
}

// install installs targets, and reinstalls those that are there if again is set.
func (h host) install(targets []target, again bool, env string, o installOptions) (*value.Map, error) {
	if o.Debconf != "" {
		if _, err := h.c.Invoke("debconf.set_file", []any{o.Debconf, env}, nil); err != nil {
			return nil, err
		}
	}
	var steps [stepReinstall + 1][]target
	before, after, err := h.around(func(have *inventory) error {
		var faults []error
		for _, t := range targets {
			pinned, err := h.pin(t, env, o)
			if err != nil && t.source != "" {
				return err
			} else if faults = append(faults, err); err == nil {
				how := h.stepFor(pinned, h.versionsOf(have, t.name), again)
				steps[how] = append(steps[how], pinned)
			}
		}
		for how, group := range steps {
			if group != nil {
				faults = append(faults, h.pastHolds(namesOf(group), o, func() error { return h.add(step(how), group, o) }))
			}
		}
		return h.failure("installing", faults...)
	})
	changes := difference(before.installed, after.installed)
	for _, t := range steps[stepReinstall] {
		changes.Set(t.name, change(before.installed.text(t.name), after.installed.text(t.name)))
	}
	return changes, err
}

// pin turns conditions into the newest version that meets them, and fetches a source.
func (h host) pin(t target, env string, o installOptions) (target, error) {
	if t.source != "" {
		return h.fetch(t, env)
	}
	if t.version = strings.TrimLeft(t.version, "="); t.version == "latest" {
		t.version = ""
	}
	if _, globs := h.manager.(apt); !strings.ContainsAny(t.version, "<>!") && (globs || !strings.Contains(t.version, "*")) {
		return t, nil
	}
	offered, err := h.available([]string{t.name}, o.repoOptions)
	for _, version := range offered[t.name] {
		if h.meets([]string{version}, t.version, o.IgnoreEpoch) {
			return target{name: t.name, version: version}, nil
		}
	}
	return t, cmp.Or(err, state.Failf("No version matching '%s' could be found (available: %s)",
		t, cmp.Or(strings.Join(offered[t.name], ", "), "None")))
}

func (h host) stepFor(t target, have []string, again bool) step {
	switch {
	case have == nil:
		return stepInstall
	case again && h.meets(have, t.version, nil):
		return stepReinstall
	case t.version != "" && h.compare(pkgversion.WithoutEpoch(t.version), pkgversion.WithoutEpoch(have[0])) < 0,
		strings.Contains(t.version, ":") && h.compare(t.version, have[0]) < 0:
		return stepDowngrade
	}
	return stepInstall
}

// pastHolds lifts the holds on some packages for the time of a change.
func (h host) pastHolds(names []string, o installOptions, do func() error) (err error) {
	held, _ := h.holds() // a manager that cannot list holds has none
	held = slices.DeleteFunc(held, func(name string) bool { return !slices.Contains(names, name) })
	if _, isDNF := h.manager.(dnf); isDNF && len(held) > 0 && !o.UpdateHolds {
		return state.Failf("The following package(s) could not be updated because they are being held: %s. "+
			"Set 'update_holds' to True to temporarily unhold these packages so that they can be updated.", strings.Join(held, ", "))
	}
	for _, name := range held {
		if _, err := h.setHold(name, false); err != nil {
			return err
		}
		defer func() {
			_, failed := h.setHold(name, true)
			err = errors.Join(err, failed)
		}()
	}
	return do()
}

// uninstall removes the packages that match names, which may hold a *.
func (h host) uninstall(patterns []string, purge bool) (*value.Map, error) {
	var names []string
	before, after, err := h.around(func(have *inventory) error {
		for _, pattern := range patterns {
			names = append(names, have.installed.matching(h.normalise(pattern))...)
			if purge {
				names = append(names, have.removed.matching(h.normalise(pattern))...)
			}
		}
		if names == nil {
			return nil
		}
		return h.failure("removing", h.remove(names, purge))
	})
	changes := difference(before.installed, after.installed)
	if _, isApt := h.manager.(apt); isApt && purge && names != nil {
		changes = value.MapOf("removed", difference(before.removed, after.removed), "installed", changes)
	}
	return changes, err
}

func (v versions) matching(pattern string) []string {
	if strings.Contains(pattern, "*") {
		return glob.Filter(pattern, slices.Sorted(maps.Keys(v)))
	}
	return hostcmd.Flag(v[pattern] != nil, pattern)
}

func (h host) upgrade(names []string, full bool, o installOptions) (*value.Map, error) {
	before, after, err := h.around(func(*inventory) error { return h.upgradeAll(names, full, o) })
	if exit, ok := errors.AsType[*hostcmd.ExitError](err); ok {
		result := value.MapOf("pid", exit.PID, "retcode", exit.Status, "stdout", exit.Stdout, "stderr", exit.Stderr)
		err = &toolError{"Problem encountered upgrading packages", value.MapOf("result", result)}
	}
	return difference(before.installed, after.installed), err
}

// hold holds or releases one package, and reports as pkg.hold does.
func (h host) hold(name string, on bool) (*value.Map, error) {
	held, err := h.holds()
	changes, comment := &value.Map{}, holdComment(name, on, "is already set to be", "is already set not to be")
	if err == nil && slices.Contains(held, name) != on {
		changes, err = h.setHold(name, on)
		comment = holdComment(name, on, "is now being", "is no longer being")
	}
	return value.MapOf("name", name, "changes", changes, "result", true, "comment", comment), err
}

func holdComment(name string, on bool, ifOn, ifOff string) string {
	if !on {
		ifOn = ifOff
	}
	return "Package " + name + " " + ifOn + " held."
}
