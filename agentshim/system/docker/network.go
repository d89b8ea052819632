package docker

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

func (e engine) connect(network, container string, endpoint *value.Map) error {
	if _, err := e.post(pathOf("networks", network)+"/connect", value.MapOf("Container", container, "EndpointConfig", endpoint.Clone())); err != nil {
		return fmt.Errorf("connect %.20s to the network %s: %w", container, network, err)
	}
	return nil
}

func (e engine) disconnect(network, container string) error {
	_, err := e.post(pathOf("networks", network)+"/disconnect", value.MapOf("Container", container))
	return err
}

// members gives the settings of each container in a network, by its name.
func (e engine) members(network *value.Map) (*value.Map, error) {
	members := &value.Map{}
	for id := range network.Map("Containers").All() {
		found, err := e.find("containers", value.Str(id))
		if err != nil {
			return nil, err
		} else if found != nil {
			endpoint := found.Map("NetworkSettings").Map("Networks").Map(network.Text("Name"))
			members.Set(strings.TrimPrefix(found.Text("Name"), "/"),
				value.MapOf("IPAMConfig", endpoint.Get("IPAMConfig"), "Aliases", endpoint.Get("Aliases"), "Links", endpoint.Get("Links")))
		}
	}
	return members, nil
}

func (e engine) removeNetwork(name string, members *value.Map) error {
	for member := range members.All() {
		if err := e.disconnect(name, value.Str(member)); err != nil {
			return err
		}
	}
	return e.remove("networks", name, false)
}

type networkArgs struct {
	nameArgs
	Driver     string `arg:"driver" help:"Such as bridge or macvlan."`
	DriverOpts any    `arg:"driver_opts" help:"The driver's options."`
	Options    any    `arg:"options" help:"Another name for driver_opts."`
	Labels     any    `arg:"labels" help:"Its labels."`
	Internal   bool   `arg:"internal" help:"Give it no way out."`
	Attachable bool   `arg:"attachable" help:"Let containers join an overlay network."`
	IPv6       bool   `arg:"enable_ipv6" help:"Give it IPv6."`
	Subnet     any    `arg:"subnet" help:"Its addresses, such as 10.0.20.0/24."`
	Gateway    any    `arg:"gateway" help:"Its gateway's address."`
	Range      any    `arg:"iprange" help:"The part of the subnet that is handed out."`
	Pools      any    `arg:"ipam_pools" help:"Several dicts of subnet, gateway and iprange."`
	Containers any    `arg:"containers" help:"The running containers that are in it, and no others."`
	Reconnect  bool   `arg:"reconnect" default:"true" help:"Put its containers back when it is made anew."`
}

func (a networkArgs) pools() (pools []any, _ error) {
	given := value.Listed(a.Pools)
	if a.Subnet != nil || a.Gateway != nil || a.Range != nil {
		given = append(given, value.MapOf("subnet", a.Subnet, "gateway", a.Gateway, "iprange", a.Range))
	}
	for _, item := range given {
		pool := &value.Map{}
		for key, v := range joined(item).All() {
			field, ok := map[any]string{"subnet": "Subnet", "gateway": "Gateway", "iprange": "IPRange"}[key]
			if !ok {
				return nil, fmt.Errorf("the key '%s' of a pool is not supported", value.Str(key))
			} else if v != nil {
				pool.Set(field, value.Str(v))
			}
		}
		if _, err := netip.ParsePrefix(pool.Text("Subnet")); err != nil {
			return nil, fmt.Errorf("'%s' is no subnet, such as 10.0.20.0/24", pool.Text("Subnet"))
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// Check implements [state.Checker].
func (a networkArgs) Check() error {
	_, err := a.pools()
	return err
}

func (a networkArgs) request() *value.Map {
	pools, _ := a.pools()
	options := dictOf(a.DriverOpts, "=")
	options.Update(dictOf(a.Options, "="))
	return value.MapOf("Name", a.Name, "Driver", cmp.Or(a.Driver, "bridge"), "Options", options, "Labels", dictOf(a.Labels, "="),
		"Internal", a.Internal, "Attachable", a.Attachable, "EnableIPv6", a.IPv6, "IPAM", value.MapOf("Config", pools))
}

func planNetwork(c *state.Call, a networkArgs) (state.Plan, error) {
	e, want, differences := engineOf(c.Call), a.request(), &value.Map{}
	old, err := e.find("networks", a.Name)
	members, unlisted := e.members(old)
	if err = errors.Join(err, unlisted); err != nil {
		return state.Plan{}, err
	}
	for field, v := range want.All() {
		if have, _ := old.Lookup(field); !covers(have, v) {
			differences.Set(field, value.MapOf("old", have, "new", v))
		}
	}
	wanted, err := a.wantedMembers(e, members)
	preview, done := state.Report{Comment: "Network will be created"}, state.Report{Comment: "Network '" + a.Name + "' created", Changes: value.MapOf("created", true)}
	switch {
	case err != nil:
		return state.Plan{}, err
	case old != nil && differences.Len() == 0:
		return a.planMembers(e, members, wanted), nil
	case old != nil:
		preview = state.Report{Comment: "Network would be recreated with new config", Changes: value.MapOf(a.Name, differences)}
		done = state.Report{Comment: "Network '" + a.Name + "' was replaced with updated config", Changes: value.MapOf(a.Name, differences, "recreated", true)}
		if !a.Reconnect && a.Containers == nil {
			wanted = nil
		}
	}
	return state.Plan{Report: preview, Apply: func() (state.Report, error) {
		if old != nil {
			if err := e.removeNetwork(a.Name, members); err != nil {
				return state.Report{}, err
			}
		}
		if _, err := e.post("/networks/create", want); err != nil {
			if old != nil {
				return state.Report{Changes: value.MapOf("removed", true)}, state.Failf("Failed to create network '%s' anew: %w", a.Name, err)
			}
			return state.Report{}, state.Failf("Failed to create network '%s': %w", a.Name, err)
		}
		return done, a.join(e, nil, wanted, done.Changes)
	}}, nil
}

// wantedMembers are the present ones, unless the argument containers names others.
func (a networkArgs) wantedMembers(e engine, present *value.Map) (*value.Map, error) {
	if a.Containers == nil {
		return present, nil
	}
	wanted := &value.Map{}
	for _, name := range funcs.Words(a.Containers) {
		if found, err := e.find("containers", name); err != nil {
			return nil, err
		} else if stateOf(found) == "running" {
			wanted.Set(name, present.Map(name).Clone())
		} else {
			e.c.Logger().Warn("A container of a network is not running", "network", a.Name, "container", name)
		}
	}
	return wanted, nil
}

func (a networkArgs) planMembers(e engine, present, wanted *value.Map) state.Plan {
	if present.Len() == wanted.Len() && !slices.ContainsFunc(wanted.Keys(), func(name any) bool { return !present.Has(name) }) {
		return state.Settled("Network '%s' already exists, and is configured as specified", a.Name)
	}
	changes := &value.Map{}
	return state.Simple("The containers of network '"+a.Name+"' would be changed", "The containers of network '"+a.Name+"' were changed",
		changes, func() error { return a.join(e, present, wanted, changes) })
}

// join connects and disconnects containers, and notes which.
func (a networkArgs) join(e engine, present, wanted, changes *value.Map) (err error) {
	note := func(key string, name any, failure error) {
		if err = errors.Join(err, failure); failure == nil {
			changes.Set(key, value.NewList(append(value.Listed(changes.Get(key)), name)...))
		}
	}
	for name := range present.All() {
		if !wanted.Has(name) {
			note("disconnected", name, e.disconnect(a.Name, value.Str(name)))
		}
	}
	for name := range wanted.All() {
		if !present.Has(name) {
			note("connected", name, e.connect(a.Name, value.Str(name), wanted.Map(value.Str(name))))
		}
	}
	return err
}

func planNoNetwork(c *state.Call, a nameArgs) (state.Plan, error) {
	e := engineOf(c.Call)
	old, err := e.find("networks", a.Name)
	if old == nil {
		return state.Settled("Network '%s' already absent", a.Name), err
	}
	members, err := e.members(old)
	changes := value.MapOf("removed", true)
	if members.Len() > 0 {
		changes.Set("disconnected", value.NewList(members.Keys()...))
	}
	return state.Simple("Network '"+a.Name+"' will be removed", "Removed network '"+a.Name+"'", changes,
		func() error { return e.removeNetwork(a.Name, members) }), err
}
