package docker

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// portRange lists the ports of "80" or "8000-8005".
func portRange(text string) (ports []string, _ error) {
	from, to, _ := strings.Cut(text, "-")
	first, errFirst := strconv.ParseUint(from, 10, 16)
	last, errLast := strconv.ParseUint(cmp.Or(to, from), 10, 16)
	if errFirst != nil || errLast != nil || last < first {
		return nil, fmt.Errorf("'%s' is neither a port nor a range of ports", text)
	}
	for port := first; port <= last; port++ {
		ports = append(ports, strconv.FormatUint(port, 10))
	}
	return ports, nil
}

// containerPorts is portRange with a protocol, which is TCP unless given.
func containerPorts(text string) ([]string, error) {
	text, protocol, _ := strings.Cut(text, "/")
	ports, err := portRange(text)
	for i := range ports {
		ports[i] += "/" + cmp.Or(strings.ToLower(protocol), "tcp")
	}
	return ports, err
}

func toExposed(v any) (any, error) {
	var all []string
	for _, item := range funcs.Words(v) {
		ports, err := containerPorts(item)
		if err != nil {
			return nil, err
		}
		all = append(all, ports...)
	}
	return toSet(value.From(all))
}

// toBindings reads items of the form [[ADDRESS:]HOST-PORTS:]PORTS[/PROTOCOL].
func toBindings(v any) (any, error) {
	bindings := &value.Map{}
	for _, item := range funcs.Words(v) {
		rest, inner := cutLast(item)
		address, outer := cutLast(rest)
		address = strings.Trim(address, "[]")
		if _, err := netip.ParseAddr(address); address != "" && err != nil {
			return nil, fmt.Errorf("'%s' is no IP address", address)
		}
		ports, err := containerPorts(inner)
		hostPorts := make([]string, len(ports))
		if outer != "" && err == nil {
			hostPorts, err = portRange(outer)
		}
		if err == nil && len(hostPorts) != len(ports) {
			err = fmt.Errorf("the two ranges of '%s' differ in length", item)
		}
		if err != nil {
			return nil, err
		}
		for i, port := range ports {
			bindings.Set(port, value.NewList(append(value.Listed(bindings.Get(port)), value.MapOf("HostIp", address, "HostPort", hostPorts[i]))...))
		}
	}
	return bindings, nil
}

func cutLast(text string) (before, after string) {
	i := strings.LastIndexByte(text, ':')
	return text[:max(i, 0)], text[i+1:]
}
