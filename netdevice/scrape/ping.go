package scrape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
)

// PingSyntax is how a device's ping command is written. Source to Count have
// the keyword before a value, or are empty if the device has no such option.
type PingSyntax struct {
	Driver                                 string
	Source, VRF, TTL, Timeout, Size, Count string
	// VRFFirst puts the VRF before the destination.
	VRFFirst bool
	// IPv6, if set, is the command for such an address.
	IPv6 string
}

// Command writes the command for a request, and says how long it may take.
func (s PingSyntax) Command(r driver.PingRequest) (string, time.Duration, error) {
	if r.Destination == "" {
		return "", 0, errors.New("the destination is empty")
	}
	if err := cmp.Or(cli.Word("destination", r.Destination), cli.Word("source", r.Source), cli.Word("vrf", r.VRF)); err != nil {
		return "", 0, err
	}
	if min(r.TTL, r.Timeout, r.Size, r.Count) < 0 || r.TTL > 255 || r.Timeout > 60 || r.Size > 65500 || r.Count > 1000 {
		return "", 0, errors.New("the limits of a ping are ttl 255, timeout 60, size 65500 and count 1000")
	}
	words := []string{"ping", r.Destination}
	if s.VRFFirst && r.VRF != "" {
		words, r.VRF = []string{"ping", s.VRF, r.VRF, r.Destination}, ""
	}
	if s.IPv6 != "" && strings.Contains(r.Destination, ":") {
		words[0] = s.IPv6
	}
	for _, o := range []struct {
		name, keyword string
		value         any
	}{
		{"timeout", s.Timeout, r.Timeout}, {"size", s.Size, r.Size}, {"count", s.Count, r.Count},
		{"ttl", s.TTL, r.TTL}, {"source", s.Source, r.Source}, {"vrf", s.VRF, r.VRF},
	} {
		if o.value == 0 || o.value == "" {
			continue
		}
		if o.keyword == "" {
			return "", 0, &driver.UnsupportedError{Driver: s.Driver, What: "ping's " + o.name}
		}
		words = append(words, o.keyword, fmt.Sprint(o.value))
	}
	return strings.Join(words, " "), time.Duration(cmp.Or(r.Count, 5)*cmp.Or(r.Timeout, 2)) * time.Second, nil
}

// Run pings from a device.
func (s PingSyntax) Run(ctx context.Context, t cli.Terminal, r driver.PingRequest) (driver.Ping, error) {
	command, takes, err := s.Command(r)
	if err != nil {
		return driver.Ping{}, err
	}
	output, err := t.Slow(ctx, command, takes)
	if err != nil {
		return driver.Ping{}, err
	}
	return Text(output).Ping(command)
}

// Ping reads the output of Linux's, BSD's or IOS's ping.
func (t Text) Ping(command string) (p driver.Ping, err error) {
	if m := t.All(`(\d+) packets transmitted, (\d+) (?:packets )?received`); m != nil {
		p.Sent, p.Lost = Int(m[0][1]), Int(m[0][1])-Int(m[0][2])
	} else if m := t.All(`Success rate is \d+ percent \((\d+)/(\d+)\)`); m != nil {
		p.Sent, p.Lost = Int(m[0][2]), Int(m[0][2])-Int(m[0][1])
		for range min(Int(m[0][1]), len(t)) { // IOS tells no single times
			p.Results = append(p.Results, driver.Probe{IP: IP(t.Find(`Echos to (\S+),`))})
		}
	} else {
		return p, &driver.RefusedError{Command: command, Answer: string(t)}
	}
	for _, m := range t.All(`min/avg/max\S* = ([\d.]+)/([\d.]+)/([\d.]+)(?:/([\d.]+))?`) {
		p.Min, p.Avg, p.Max, p.StdDev = Float(m[1]), Float(m[2]), Float(m[3]), Float(m[4])
	}
	for _, m := range t.All(`bytes from (?:\S+ \()?([^\s(),]+?)\)?[:,] icmp_.*time=([\d.]+)`) {
		p.Results = append(p.Results, driver.Probe{IP: m[1], RTT: Float(m[2])})
	}
	return p, nil
}
