package docker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// stateOf is None for a container that does not exist.
func stateOf(container *value.Map) any {
	switch status := container.Map("State"); {
	case container == nil:
		return nil
	case status.Get("Paused") == true:
		return "paused"
	case status.Get("Running") == true:
		return "running"
	}
	return "stopped"
}

// switchState starts, stops, restarts, pauses or unpauses a container.
func (e engine) switchState(name, action string, timeout any) (*value.Map, error) {
	before, err := e.inspect("containers", name)
	if err != nil {
		return nil, err
	}
	want := cmp.Or(map[string]string{"stop": "stopped", "pause": "paused"}[action], "running")
	if stateOf(before) == want && action != "restart" {
		return value.MapOf("result", false, "state", value.MapOf("old", want, "new", want), "comment", "Container '"+name+"' already "+want), nil
	}
	if _, err := e.post(pathOf("containers", name)+"/"+action+query("t", timeout), nil); err != nil {
		return nil, fmt.Errorf("%s the container '%s': %w", action, name, err)
	}
	after, err := e.find("containers", name)
	return value.MapOf("result", stateOf(after) == want || after == nil && action == "stop", "state", value.MapOf("old", stateOf(before), "new", stateOf(after))), err
}

func (e engine) signal(name, signal string) error {
	_, err := e.post(pathOf("containers", name)+"/kill"+query("signal", signal), nil)
	return err
}

// halt stops a container, also one that is paused.
func (e engine) halt(container *value.Map, timeout any) (outcome *value.Map, err error) {
	if stateOf(container) == "paused" {
		if _, err = e.switchState(container.Text("Id"), "unpause", nil); err != nil {
			return nil, err
		}
	}
	return e.switchState(container.Text("Id"), "stop", timeout)
}

type runningArgs struct {
	nameArgs
	Image       string `arg:"image,required" help:"Its image, which is pulled if it is missing."`
	Networks    any    `arg:"networks" help:"The networks that it is in, each with any of ipv4_address, ipv6_address, aliases and links."`
	Force       bool   `arg:"force" help:"Replace it in any case."`
	WatchAction string `arg:"watch_action" default:"force" help:"When a watched state changes: force to replace it, or a signal."`
	Start       bool   `arg:"start" default:"true" help:"With False, start it only when it is first created."`
	Timeout     any    `arg:"shutdown_timeout" help:"Seconds to wait for the old container before it is killed."`
	Detach      any    `arg:"detach" help:"Makes no difference: it always runs detached."`
	patienceArgs
	Options *value.Map `arg:"kwargs,kwargs" help:"Its configuration, such as command, environment, binds, port_bindings and restart_policy."`
}

// Check implements [state.Checker].
func (a runningArgs) Check() error {
	_, err := newSpec(a.Options, a.Networks)
	return err
}

// container is one that should be running, and what is known of it.
type container struct {
	runningArgs
	engine  engine
	spec    spec
	old     *value.Map // nil if there is none
	imageID any        // nil if the image is yet to be pulled
	changes *value.Map
}

func planRunning(c *state.Call, a runningArgs) (state.Plan, error) {
	k := &container{runningArgs: a, engine: a.engine(c.Call), changes: &value.Map{}}
	k.spec, _ = newSpec(a.Options, a.Networks)
	image, err := k.engine.find("images", a.Image)
	if k.imageID = image.Get("Id"); err == nil {
		k.old, err = k.engine.find("containers", a.Name)
	}
	switch differences := k.spec.differences(k.old); {
	case err != nil:
		return state.Plan{}, err
	case a.Force:
		k.changes.Set("forced_update", true)
	case k.old == nil || k.old.Get("Image") != k.imageID:
		k.changes.Set("image", value.MapOf("old", k.old.Get("Image"), "new", k.imageID))
	case differences.Len() > 0:
		k.changes.Set("container", differences)
	case stateOf(k.old) == "running" || !a.Start:
		return state.Settled("Container '%s' is already configured as specified", a.Name), nil
	default:
		return state.Plan{Report: state.Report{Comment: "Container would be started"}, Apply: func() (state.Report, error) {
			return k.start("Container '" + a.Name + "' is already configured as specified")
		}}, nil
	}
	verb := "replaced"
	if k.old == nil {
		verb = "created"
	}
	return state.Plan{Report: state.Report{Comment: "Container '" + a.Name + "' would be " + verb, Changes: k.changes}, Apply: k.replace}, nil
}

func planWatched(c *state.Call, a runningArgs) (state.Plan, error) {
	if a.WatchAction == "force" {
		a.Force = true
		return planRunning(c, a)
	}
	return state.Simple("Signal "+a.WatchAction+" would be sent to container", "Sent signal "+a.WatchAction+" to container",
		value.MapOf("signal", a.WatchAction), func() error { return a.engine(c.Call).signal(a.Name, a.WatchAction) }), nil
}

// replace touches the old container only once the new one exists.
func (k *container) replace() (_ state.Report, err error) {
	k.changes.Delete("forced_update")
	k.changes.Delete("image")
	report := state.Report{Changes: k.changes}
	if k.imageID == nil {
		pulled, err := k.engine.pull(k.Image)
		if err != nil {
			return report, err
		}
		k.changes.Set("image", pulled)
	}
	if k.old == nil {
		id, err := k.create(k.Name)
		if err != nil {
			return report, err
		}
		k.changes.Set("container_id", value.MapOf("added", id))
		return k.start("Created container '" + k.Name + "'")
	}
	id, err := k.create(k.Name + "-" + strings.ToLower(rand.Text()[:8]))
	if err != nil {
		return state.Report{}, err
	}
	if err := k.removeOld(); err != nil {
		return state.Report{}, errors.Join(err, k.engine.remove("containers", id, true))
	}
	k.changes.Set("container_id", value.MapOf("removed", []string{k.old.Text("Id")}, "added", id))
	if _, err := k.engine.post(pathOf("containers", id)+"/rename"+query("name", k.Name), nil); err != nil {
		return report, err
	}
	created, _ := k.engine.find("containers", id)
	if created.Get("Image") != k.old.Get("Image") {
		k.changes.Set("image", value.MapOf("old", k.old.Get("Image"), "new", created.Get("Image")))
	}
	return k.start("Replaced container '" + k.Name + "'")
}

func (k *container) create(name string) (id string, _ error) {
	networks := k.spec.networks().Keys()
	for _, network := range networks { // Docker would find out only at the start
		if _, err := k.engine.inspect("networks", value.Str(network)); err != nil {
			return "", fmt.Errorf("the network %s cannot be used: %w", value.Str(network), err)
		}
	}
	created, err := k.engine.post("/containers/create"+query("name", name), k.spec.request(k.Image))
	if err != nil {
		return "", fmt.Errorf("create the container: %w", err)
	}
	id = created.Text("Id")
	for _, network := range networks[min(1, len(networks)):] {
		if err := k.engine.connect(value.Str(network), id, k.spec.networks().Map(value.Str(network))); err != nil {
			return "", errors.Join(err, k.engine.remove("containers", id, true))
		}
	}
	return id, nil
}

func (k *container) removeOld() error {
	if _, err := k.engine.halt(k.old, k.Timeout); err != nil {
		return err
	}
	err := k.engine.remove("containers", k.old.Text("Id"), true)
	if left, unknown := k.engine.find("containers", k.old.Text("Id")); left == nil && unknown == nil {
		return nil // also if it has removed itself
	}
	return err
}

func (k *container) start(comment string) (state.Report, error) {
	report := state.Report{Comment: comment, Changes: k.changes}
	before, after := stateOf(k.old), any("stopped")
	if k.Start || k.old == nil {
		action := "start"
		if before == "paused" && !k.changes.Has("container_id") {
			action = "unpause"
		}
		outcome, err := k.engine.switchState(k.Name, action, nil)
		if err != nil {
			return report, err
		}
		after = outcome.Map("state").Get("new")
	}
	if before != after {
		k.changes.Set("state", value.MapOf("old", before, "new", after))
	}
	if before != after && before != nil {
		report.Comment += fmt.Sprintf(". State changed from '%s' to '%s'.", before, after)
	}
	if k.Start && after != "running" {
		return report, state.Failf("%s. Container is not running.", comment)
	}
	return report, nil
}

type stoppedArgs struct {
	nameArgs
	Containers any  `arg:"containers" help:"Several containers, in place of name."`
	Timeout    any  `arg:"shutdown_timeout" help:"Seconds to wait before one is killed."`
	Unpause    bool `arg:"unpause" help:"Stop one that is paused, too."`
	MustExist  bool `arg:"error_on_absent" default:"true" help:"Fail if one does not exist."`
}

// namesOf is a list that takes the place of a state's name.
func namesOf(several any, name string) []string {
	if several == nil {
		return []string{name}
	}
	return value.StrEach(value.Listed(several))
}

func planStopped(c *state.Call, a stoppedArgs) (state.Plan, error) {
	e, due := engineOf(c.Call), &value.Map{}
	for _, name := range namesOf(a.Containers, a.Name) {
		switch found, err := e.find("containers", name); {
		case err != nil:
			return state.Plan{}, err
		case found == nil && a.MustExist:
			return state.Plan{}, state.Failf("The following container(s) are absent: %s", name)
		case stateOf(found) == "paused" && !a.Unpause:
			return state.Plan{}, state.Failf("The following container(s) are paused: %s", name)
		case found != nil && stateOf(found) != "stopped":
			due.Set(name, found)
		}
	}
	names := due.Names()
	if names == nil {
		return state.Settled("Container '%s' is not running", strings.Join(namesOf(a.Containers, a.Name), ", ")), nil
	}
	return state.Plan{Report: state.Report{Comment: "The following container(s) will be stopped: " + strings.Join(names, ", ")}, Apply: func() (state.Report, error) {
		report := state.Report{Comment: "The following container(s) were stopped: " + strings.Join(names, ", "), Changes: &value.Map{}}
		for _, name := range names {
			outcome, err := e.halt(due.Map(name), a.Timeout)
			if err != nil {
				return report, err
			}
			report.Changes.Set(name, outcome)
		}
		return report, nil
	}}, nil
}

func planNoContainer(c *state.Call, a removeArgs) (state.Plan, error) {
	e, manner := engineOf(c.Call), "Successfully"
	found, err := e.find("containers", a.Name)
	if found == nil {
		return state.Settled("Container '%s' does not exist", a.Name), err
	}
	if stateOf(found) != "stopped" {
		if manner = "Forcibly"; !a.Force {
			return state.Plan{}, state.Failf("Container is running, set force to True to forcibly remove it")
		}
	}
	return state.Simple("Container '"+a.Name+"' will be removed", manner+" removed container '"+a.Name+"'",
		value.MapOf("removed", []string{found.Text("Id")}), func() error { return e.remove("containers", found.Text("Id"), a.Force) }), nil
}
