// Package docker manages containers, images, networks and volumes through the
// Docker Engine API, which Podman serves too: the module docker and the states
// docker_* of Salt 3007. [Funcs] and [States] list them.
package docker

import (
	"net/http"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("docker_container.running", "Keep a container running, and replace it when its image or arguments change.", planRunning).
			OnWatch(state.Define("docker_container.mod_watch", "Replace a container, or signal it.", planWatched)),
		state.Define("docker_container.stopped", "Stop containers.", planStopped),
		state.Define("docker_container.absent", "Remove a container.", planNoContainer),
		state.Define("docker_image.present", "Pull, load or build an image that is missing.", planImage).
			OnWatch(state.Define("docker_image.mod_watch", "Get an image anew.", func(c *state.Call, a imageArgs) (state.Plan, error) {
				a.Force = true
				return planImage(c, a)
			})),
		state.Define("docker_image.absent", "Remove images.", planNoImages),
		state.Define("docker_network.present", "Keep a network, and make it anew when its arguments change.", planNetwork),
		state.Define("docker_network.absent", "Disconnect a network's containers, and remove it.", planNoNetwork),
		state.Define("docker_volume.present", "Create a volume.", planVolume),
		state.Define("docker_volume.absent", "Remove a volume.", planNoVolume),
	}
}

type nameArgs struct {
	Name string `arg:"name,required" help:"Its name or id."`
}

type stopArgs struct {
	nameArgs
	Timeout any `arg:"timeout" help:"Seconds to wait before it is killed; the container's own unless given."`
}

type removeArgs struct {
	nameArgs
	Force bool `arg:"force" help:"Although it is running, or in use."`
}

type signalArgs struct {
	nameArgs
	Signal string `arg:"signal,required" help:"Such as SIGHUP, or its number."`
}

type listArgs struct {
	All bool `arg:"all,keyword" help:"Also those that have stopped."`
}

type pullArgs struct {
	Image string `arg:"image,required" help:"The image, with its registry and tag."`
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	all := []*funcs.Func{
		funcs.Define("docker.list_containers", "List the names of the containers.", listContainers),
		funcs.Define("docker.list_tags", "List the tags of the images.", func(c *funcs.Call, _ funcs.None) (any, error) { return engineOf(c).tags() }),
		funcs.Define("docker.exists", "Tell whether there is a container.", func(c *funcs.Call, a nameArgs) (any, error) {
			found, err := engineOf(c).find("containers", a.Name)
			return found != nil, err
		}),
		funcs.Define("docker.state", "Tell whether a container is running, paused or stopped.", func(c *funcs.Call, a nameArgs) (any, error) {
			found, err := engineOf(c).inspect("containers", a.Name)
			return stateOf(found), err
		}),
		funcs.Define("docker.signal", "Signal a container.", func(c *funcs.Call, a signalArgs) (any, error) {
			return true, engineOf(c).signal(a.Name, a.Signal)
		}),
		funcs.Define("docker.rm", "Remove a container, and list its id.", func(c *funcs.Call, a removeArgs) (any, error) {
			found, err := engineOf(c).inspect("containers", a.Name)
			if err == nil {
				err = engineOf(c).remove("containers", a.Name, a.Force)
			}
			return []string{found.Text("Id")}, err
		}),
		funcs.Define("docker.rmi", "Remove an image.", func(c *funcs.Call, a removeArgs) (any, error) {
			return engineOf(c).removeImages([]string{a.Name}, a.Force)
		}),
		funcs.Define("docker.pull", "Pull an image.", func(c *funcs.Call, a pullArgs) (any, error) { return engineOf(c).pull(a.Image) }),
	}
	for _, kind := range []string{"container", "image", "network", "volume"} {
		all = append(all, funcs.Define("docker.inspect_"+kind, "Describe a Docker "+kind+".", func(c *funcs.Call, a nameArgs) (any, error) {
			return engineOf(c).inspect(kind+"s", a.Name)
		}))
	}
	for _, what := range []string{"version", "info", "networks", "volumes"} {
		all = append(all, funcs.Define("docker."+what, "Return the engine's "+what+".", func(c *funcs.Call, _ funcs.None) (any, error) {
			return engineOf(c).call(http.MethodGet, "/"+what, nil)
		}))
	}
	for _, action := range []string{"start", "stop", "restart", "pause", "unpause"} {
		all = append(all, funcs.Define("docker."+action, "Have a container "+action+".", func(c *funcs.Call, a stopArgs) (any, error) {
			return engineOf(c).switchState(a.Name, action, a.Timeout)
		}))
	}
	return all
}

func listContainers(c *funcs.Call, a listArgs) (any, error) {
	names, err := engineOf(c).gather("/containers/json"+query("all", a.All), "Names")
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "/")
	}
	return names, err
}

func (e engine) tags() ([]string, error) { return e.gather("/images/json", "RepoTags") }

// gather joins one field of all that a path lists.
func (e engine) gather(path, field string) ([]string, error) {
	listed, err := e.call(http.MethodGet, path, nil)
	all := []string{}
	for _, item := range value.Listed(listed) {
		m, _ := item.(*value.Map)
		all = append(all, value.Strings(m.Get(field))...)
	}
	slices.Sort(all)
	return all, err
}
