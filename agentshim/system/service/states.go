package service

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/state"
)

const offlineComment = "Running in OFFLINE mode. Nothing to do"

// States returns the states of the module service.
func States() []*state.Func {
	declare := func(name, doc string, plan, watch func(job) (state.Plan, error)) *state.Func {
		return state.Define(name, doc, withJob(plan)).OnWatch(state.Define(name, doc, withJob(watch)))
	}
	return []*state.Func{
		declare("service.running", "Start a service; restart or reload it when a watched state changes.", goal(true).plan, job.planRestart),
		declare("service.dead", "Stop a service.", goal(false).plan, job.planStop),
		declare("service.enabled", "Have a service start at boot.", bootGoal(true).plan, job.cannotWatch),
		declare("service.disabled", "Keep a service from starting at boot.", bootGoal(false).plan, job.cannotWatch),
		state.Define("service.masked", "Make a systemd unit impossible to start.", planMask(true)),
		state.Define("service.unmasked", "Lift the mask of a systemd unit.", planMask(false)),
	}
}

type stateArgs struct {
	statusArgs
	Enable      any     `arg:"enable" help:"For running and dead: whether the service is to start at boot."`
	InitDelay   float64 `arg:"init_delay" help:"Seconds to wait after a change."`
	Reload      bool    `arg:"reload" help:"On a watched change, reload and do not restart."`
	Force       bool    `arg:"force" help:"Beside reload: restart a service that cannot reload."`
	FullRestart bool    `arg:"full_restart" help:"Makes no difference, as in Salt with these init systems."`
	Restart     any     `arg:"restart" help:"Makes no difference, as in Salt: a watched change restarts the service."`
	options
}

// job is one state's work on one service.
type job struct {
	stateArgs
	c      *state.Call
	system initSystem
}

func withJob(plan func(job) (state.Plan, error)) func(*state.Call, stateArgs) (state.Plan, error) {
	return func(c *state.Call, a stateArgs) (state.Plan, error) { return plan(job{a, c, hostInit(c.Call)}) }
}

func (j job) up() (bool, error) { return isRunning(j.c.Call, j.system, j.Name, j.Sig) }

func (j job) pause() { wake.Sleep(j.c.Ctx, duration.Seconds(j.InitDelay)) }

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// planMissing is the plan for a service that does not exist, which in a
// preview an earlier state may yet create.
func (j job) planMissing(wouldBe string, fail bool) state.Plan {
	missing := "The named service " + j.Name + " is not available"
	return state.Plan{
		Report: state.Report{Comment: "Service " + j.Name + " not present; if created in this state run, it would have been " + wouldBe},
		Apply: func() (state.Report, error) {
			if fail {
				return state.Report{}, errors.New(missing)
			}
			return state.Report{Comment: missing}, nil
		},
	}
}

// goal is whether a service is to run.
type goal bool

func (g goal) plan(j job) (state.Plan, error) {
	if offline() {
		return state.Settled(offlineComment), nil
	}
	want := bool(g)
	exists, stale, err := j.look()
	if err != nil || !exists {
		return j.planMissing(either(want, "started", "stopped"), want), err
	}
	up, err := j.up()
	if err != nil {
		return state.Plan{}, err
	} else if up != want {
		preview := state.Report{Comment: "Service " + j.Name + " is set to " + either(want, "start", "be killed")}
		return state.Plan{Report: preview, Apply: func() (state.Report, error) { return j.bringTo(want) }}, nil
	}
	if j.Enable != nil {
		if plan, err := j.planBoot(hostcmd.IsTrue(j.Enable), "in the desired state"); err != nil || plan.Apply != nil {
			return plan, err
		}
	}
	plan := state.Settled("The service %s is already %s", j.Name, either(want, "running", "dead"))
	if stale { // systemd is to read the new unit file, which Salt reports as no change
		plan.Probe = func() (state.Report, error) { return plan.Report, nil }
		plan.Apply = func() (state.Report, error) { return plan.Report, systemd{j.c.Call}.reload() }
	}
	return plan, nil
}

func (j job) look() (exists, stale bool, err error) {
	if s, ok := j.system.(systemd); ok {
		return s.look(j.Name)
	}
	exists, err = j.system.available(j.Name)
	return exists, false, err
}

// bringTo starts or stops the service, and then sees to its start at boot.
func (j job) bringTo(want bool) (report state.Report, err error) {
	if want && hostcmd.IsTrue(j.Enable) && (j.system == serviceManager() || j.system == launchd{j.c.Call}) {
		if err := j.system.setEnabled(j.Name, true, j.options); err != nil { // these start no disabled service
			return report, err
		}
	}
	refused, err := declined(j.system.control(either(want, "start", "stop"), j.Name, j.options))
	up := !want
	if err == nil && !refused {
		j.pause()
		up, err = j.up()
	}
	if err != nil {
		return report, err
	}
	report.Comment = "Service " + j.Name + " failed to " + either(want, "start", "die")
	if up == want {
		report.Comment, report.Changes = either(want, "Started service "+j.Name, "Service "+j.Name+" was killed"), value.MapOf(j.Name, up)
	}
	if j.Enable != nil {
		boot, err := j.planBoot(hostcmd.IsTrue(j.Enable), either(up, "running", "dead"))
		if err == nil && boot.Apply != nil {
			boot.Report, err = boot.Apply()
		}
		if report.Comment, report.Changes = boot.Comment, cmp.Or(boot.Changes, report.Changes); err != nil {
			return report, err
		}
	}
	if want && !refused && j.InitDelay > 0 {
		report.Comment += fmt.Sprintf("\nDelayed return for %v seconds", j.InitDelay)
	}
	if up != want {
		err = errors.New(report.Comment)
	}
	return report, err
}

// bootGoal is whether a service is to start at boot.
type bootGoal bool

func (g bootGoal) plan(j job) (state.Plan, error) {
	exists, err := j.system.available(j.Name)
	switch {
	case err == nil && exists:
		return j.planBoot(bool(g), "in the desired state")
	case bool(g):
		return j.planMissing("enabled", true), err
	}
	return state.Settled("The named service %s is not available", j.Name), err
}

// planBoot plans to enable or disable the service. condition ends the comment.
func (j job) planBoot(on bool, condition string) (state.Plan, error) {
	word := either(on, "enabled", "disabled")
	if enabled, err := j.system.enabled(j.Name); err != nil || enabled == on {
		return state.Settled("Service %s is already %s, and is %s", j.Name, word, condition), err
	}
	return state.Plan{Report: state.Report{Comment: "Service " + j.Name + " set to be " + word}, Apply: func() (state.Report, error) {
		if err := j.system.setEnabled(j.Name, on, j.options); err != nil {
			return state.Report{}, j.bootFailure(on, condition, err)
		}
		report := state.Report{Comment: "Service " + j.Name + " has been " + word + ", and is " + condition}
		enabled, err := j.system.enabled(j.Name)
		if enabled == on {
			report.Changes = value.MapOf(j.Name, true)
		}
		return report, err
	}}, nil
}

func (j job) bootFailure(on bool, condition string, cause error) error {
	rest := cmp.Or(map[string]string{"running": either(on, "but the service is running", "and is running"), "dead": "and the service is dead"}[condition],
		"but the service was already running")
	if _, cause := declined(cause); cause != nil {
		rest += ". Additional information follows:\n\n" + cause.Error()
	}
	return state.Failf("Failed when setting service %s to %sstart at boot, %s", j.Name, either(on, "", "not "), rest)
}

func (j job) planRestart() (state.Plan, error) {
	if _, needsSystemd := j.system.(systemd); needsSystemd && offline() {
		return state.Settled(offlineComment), nil
	}
	switch up, err := j.up(); {
	case !up:
		return j.planReaction("start", "start", "started"), err
	case j.Reload && j.Force:
		return j.planReaction("force-reload", "forcefully reload", "forcefully reloaded"), nil
	case j.Reload:
		return j.planReaction("reload", "reload", "reloaded"), nil
	}
	return j.planReaction("restart", "restart", "restarted"), nil
}

func (j job) planStop() (state.Plan, error) {
	if up, err := j.up(); !up {
		return state.Settled("Service is already stopped"), err
	}
	return j.planReaction("stop", "stop", "stopped"), nil
}

// planReaction is the plan to answer a watched change.
func (j job) planReaction(verb, toDo, done string) state.Plan {
	return state.Plan{Report: state.Report{Comment: "Service is set to be " + done}, Apply: func() (state.Report, error) {
		if verb == "start" { // first clear away what a failed start has left
			if _, err := declined(j.system.control("stop", j.Name, options{})); err != nil {
				return state.Report{}, err
			}
		}
		refused, err := declined(j.system.control(verb, j.Name, j.options))
		if err != nil {
			return state.Report{}, err
		}
		if j.pause(); refused {
			err = state.Failf("Failed to %s the service", toDo)
		}
		return state.Report{Comment: "Service " + done, Changes: value.MapOf(j.Name, !refused)}, err
	}}
}

func (j job) cannotWatch() (state.Plan, error) {
	return state.Plan{}, state.Failf("Unable to trigger watch for service.%s", j.c.Chunk.Low.Text("fun"))
}

func planMask(on bool) func(*state.Call, maskArgs) (state.Plan, error) {
	return func(c *state.Call, a maskArgs) (state.Plan, error) {
		if !hostcmd.SystemdBooted() && !offline() {
			return state.Plan{}, state.Failf("Service masking not available on this minion")
		}
		kind := either(a.Runtime, "runtime ", "")
		word := kind + either(on, "masked", "unmasked")
		if masked(a.Name, a.Runtime) == on {
			return state.Settled("Service %s %s already %s", a.Name, either(on, "is", "was"), word), nil
		}
		changes := value.MapOf(kind+"masked", value.MapOf("old", !on, "new", on))
		return state.Plan{Report: state.Report{Comment: "Service " + a.Name + " would be " + word, Changes: changes}, Apply: func() (state.Report, error) {
			if err := (systemd{c.Call}).setMasked(a.Name, a.Runtime, on); err != nil {
				return state.Report{}, err
			}
			return state.Report{Comment: "Service " + a.Name + " was " + word, Changes: changes}, nil
		}}, nil
	}
}
