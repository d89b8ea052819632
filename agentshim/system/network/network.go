// Package network holds the functions of Salt's network module that look beyond
// a host's own addresses: its routes and neighbours, and whether others answer.
package network

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("network.ping", "Ping a host four times.", ping),
		funcs.Define("network.connect", "Tell whether a host accepts connections on a TCP port.", connect),
		funcs.Define("network.routes", "List the routes of the main table.", func(c *funcs.Call, a familyArgs) (any, error) { return routes(c, a.Family, false) }),
		funcs.Define("network.default_route", "List the default routes.", func(c *funcs.Call, a familyArgs) (any, error) { return routes(c, a.Family, true) }),
		funcs.Define("network.arp", "Return the IPv4 address of each neighbour, by its hardware address.", func(c *funcs.Call, _ funcs.None) (any, error) {
			rows, err := ask(c, "inet", "neigh")
			found := &value.Map{}
			for _, row := range rows {
				if row.Lladdr != "" {
					found.Set(row.Lladdr, row.Dst)
				}
			}
			return found, err
		}),
	}
}

type pingArgs struct {
	Host    string `arg:"host,required" help:"Name or address."`
	Timeout any    `arg:"timeout" help:"Seconds to wait for an answer."`
	Boolean bool   `arg:"return_boolean" help:"Return True or False, and not what ping says."`
}

func ping(c *funcs.Call, a pingArgs) (any, error) {
	if err := hostcmd.CheckNames(a.Host); err != nil {
		return nil, err
	}
	argv := slices.Concat([]string{"ping", "-c", "4"}, hostcmd.Flag(value.Truthy(a.Timeout), "-W", value.Str(a.Timeout)), []string{a.Host})
	r, err := hostcmd.Start(c, proc.Command{Argv: argv, MergeStderr: true})
	if c.SetRetcode(r.Status); a.Boolean {
		return r.Status == 0, err
	}
	return r.Stdout, err
}

type connectArgs struct {
	Host    string  `arg:"host,required" help:"Name or address."`
	Port    int     `arg:"port,required" help:"The port."`
	Timeout float64 `arg:"timeout,keyword" default:"5" help:"Seconds to wait."`
}

func connect(c *funcs.Call, a connectArgs) (any, error) {
	ctx, cancel := context.WithTimeout(c.Ctx, duration.Seconds(a.Timeout))
	defer cancel()
	addrs, err := net.DefaultResolver.LookupHost(ctx, a.Host)
	if err != nil {
		return value.MapOf("result", false, "comment", fmt.Sprintf("Unable to resolve host %s on tcp port %d", a.Host, a.Port)), c.Ctx.Err()
	}
	where := fmt.Sprintf("%s (%s) on tcp port %d", a.Host, addrs[0], a.Port)
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(addrs[0], strconv.Itoa(a.Port)))
	if err != nil {
		return value.MapOf("result", false, "comment", "Unable to connect to "+where), c.Ctx.Err()
	}
	return value.MapOf("result", true, "comment", "Successfully connected to "+where), conn.Close()
}

type familyArgs struct {
	Family string `arg:"family" help:"inet or inet6; both unless given."`
}

// row is a route or a neighbour, as ip shows it.
type row struct{ Dst, Gateway, Dev, Lladdr, Type string }

func ask(c *funcs.Call, family, table string) (rows []row, err error) {
	out, err := hostcmd.Run(c, "ip", "-json", "-family", family, table, "show")
	if err == nil && out != "" {
		err = json.Unmarshal([]byte(out), &rows)
	}
	return rows, err
}

func routes(c *funcs.Call, only string, defaults bool) (any, error) {
	families := []string{"inet", "inet6"}
	if slices.Contains(families, only) {
		families = []string{only}
	} else if only != "" {
		return nil, fmt.Errorf("invalid address family %s; use inet or inet6", only)
	}
	found := &value.List{}
	for _, family := range families {
		rows, err := ask(c, family, "route")
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if r.Type == "" && (!defaults || r.Dst == "default") {
				found.Items = append(found.Items, r.route(family))
			}
		}
	}
	return found, nil
}

func (r row) route(family string) *value.Map {
	none, flags, mask := map[string]string{"inet": "0.0.0.0", "inet6": "::"}[family], "UG", ""
	if r.Gateway == "" {
		r.Gateway, flags = none, "U"
	}
	if r.Dst == "default" {
		r.Dst = none + "/0"
	}
	if family == "inet" {
		mask = "255.255.255.255"
		if prefix, err := netip.ParsePrefix(r.Dst); err == nil {
			r.Dst, mask = prefix.Addr().String(), net.IP(net.CIDRMask(prefix.Bits(), 32)).String()
		}
	}
	return value.MapOf("addr_family", family, "destination", r.Dst, "gateway", r.Gateway, "netmask", mask, "flags", flags, "interface", r.Dev)
}
