// Package scrape has what drivers share in reading a device's output: fields,
// addresses, ages and the answer to a ping. Start at [Run] and [Text].
package scrape

import (
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/brinemesh/brine/netdevice/driver"
)

// Text is a device's output, or a part of it. Its methods take patterns, in
// which ^ and $ match at each line. They must be constants, since they stay compiled.
type Text string

var patterns sync.Map

func compile(pattern string) *regexp.Regexp {
	re, ok := patterns.Load(pattern)
	if !ok {
		re, _ = patterns.LoadOrStore(pattern, regexp.MustCompile("(?m)"+pattern))
	}
	return re.(*regexp.Regexp)
}

// Has says whether a pattern matches.
func (t Text) Has(pattern string) bool { return compile(pattern).MatchString(string(t)) }

// Find returns group 1, trimmed, of the first of the patterns that matches, or "".
func (t Text) Find(patterns ...string) string {
	for _, pattern := range patterns {
		if m := compile(pattern).FindStringSubmatch(string(t)); m != nil {
			return strings.TrimSpace(m[1])
		}
	}
	return ""
}

// Int is Find for a number, and gives 0 without one.
func (t Text) Int(patterns ...string) int { return Int(t.Find(patterns...)) }

// All returns the groups of every match.
func (t Text) All(pattern string) [][]string {
	return compile(pattern).FindAllStringSubmatch(string(t), -1)
}

// Sections cuts the text before each match of a pattern, and drops what precedes the first.
func (t Text) Sections(pattern string) []Text {
	starts := compile(pattern).FindAllStringIndex(string(t), -1)
	sections, end := make([]Text, len(starts)), len(t)
	for i := len(starts) - 1; i >= 0; i-- {
		sections[i], end = t[starts[i][0]:end], starts[i][0]
	}
	return sections
}

// Int reads a number, or gives 0.
func Int(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

// Float reads a number, or gives 0.
func Float(text string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n
}

// AS reads the number of an autonomous system, plain or dotted.
func AS(text string) int {
	if high, low, dotted := strings.Cut(text, "."); dotted {
		return Int(high)<<16 + Int(low)
	}
	return Int(text)
}

// MAC writes a MAC address as NAPALM does. Other text is returned as it is.
func MAC(text string) string {
	digits := strings.NewReplacer(".", "", ":", "", "-", "", " ", "").Replace(text)
	if raw, err := hex.DecodeString(digits); err == nil && len(raw) == 6 && strings.Count(text, ".") != 3 {
		return strings.ToUpper(net.HardwareAddr(raw).String())
	}
	return text
}

// IP writes an IP address in its shortest form. Other text is returned as it is.
func IP(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	return text
}

// AddPrefix records an interface's address such as 192.0.2.1/24. Without a length it is a host's.
func AddPrefix(to driver.IPAddrs, name, prefix string) {
	text, bits, hasLength := strings.Cut(prefix, "/")
	address, err := netip.ParseAddr(text)
	if err != nil {
		return
	}
	family, length := "ipv6", address.BitLen()
	if address.Is4() {
		family = "ipv4"
	}
	if hasLength {
		length = Int(bits)
	}
	to.Add(name, family, address.String(), length)
}

// MaskLength is the length of a mask such as 255.255.255.0, or 0.
func MaskLength(mask string) int {
	length, _ := net.IPMask(net.ParseIP(mask).To4()).Size()
	return length
}

// Roles lists the LLDP capabilities that a text names, as NAPALM spells them.
func Roles(text string) (roles []string) {
	for _, role := range []string{"bridge", "docsis-cable-device", "other", "repeater", "router", "station", "telephone", "wlan-access-point"} {
		if word, _, _ := strings.Cut(role, "-"); strings.Contains(strings.ToLower(text), word) {
			roles = append(roles, role)
		}
	}
	return roles
}

// Destination checks the address or prefix of a route, and says whether it is IPv6.
func Destination(text string) (v6 bool, err error) {
	address, err := netip.ParseAddr(text)
	if prefix, notPrefix := netip.ParsePrefix(text); notPrefix == nil {
		address, err = prefix.Addr(), nil
	}
	if err != nil || address.Zone() != "" {
		return false, fmt.Errorf("the destination must be an IP address or prefix, and %q is not", text)
	}
	return address.Is6(), nil
}

var unitSeconds = map[string]float64{"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}

// Seconds reads an age such as "2 weeks, 3 hours", "1d02h" or "3 day(s) 01:02:03". It gives -1 for "never".
func Seconds(age string) float64 {
	parts := Text(age).All(`(\d+):(\d\d):(\d\d(?:\.\d+)?)|(\d+) ?([ywdhms])`)
	if len(parts) == 0 {
		return -1
	}
	var total float64
	for _, m := range parts {
		total += Float(m[1])*3600 + Float(m[2])*60 + Float(m[3]) + Float(m[4])*unitSeconds[m[5]]
	}
	return total
}
