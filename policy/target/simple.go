package target

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// needs tells what a test may ask for. A larger value costs more.
type needs int

const (
	needsGrains needs = 1 << iota
	needsPillar
)

// test is part of an expression. An error from match means "cannot tell".
type test struct {
	match func(Node) (bool, error)
	needs needs
	names []string
}

func never() test { return test{match: func(Node) (bool, error) { return false, nil }} }

// simpleTest compiles an expression that has no operators.
func simpleTest(kind, text, delimiter string) (test, error) {
	if text == "" && kind != "pcre" {
		return test{}, mistake("it is empty")
	}
	switch kind {
	case "glob":
		if glob.IsLiteral(text) {
			return listTest([]string{text})
		}
		return test{match: func(n Node) (bool, error) { return glob.Match(text, n.ID()), nil }}, nil
	case "site":
		return test{match: func(n Node) (bool, error) { return n.Site() != "" && glob.Match(text, n.Site()), nil }}, nil
	case "list":
		return listTest(strings.Split(text, ","))
	case "pcre":
		matches, err := compileRegexp(text)
		return test{match: func(n Node) (bool, error) { return matches(n.ID()) }}, err
	case "ipcidr":
		return subnetTest(text)
	}
	return dataTest(kind, text, delimiter)
}

// compileRegexp returns Python's re.match for a pattern.
func compileRegexp(pattern string) (func(string) (bool, error), error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil, fmt.Errorf("%w; a regular expression writes a glob's * as .*", err)
	}
	return func(text string) (bool, error) {
		m, err := re.Match(text)
		return m != nil, err
	}, nil
}

func listTest(ids []string) (test, error) {
	listed := make(map[string]bool, len(ids))
	var names []string
	for _, id := range ids {
		if id != "" && !listed[id] {
			listed[id] = true
			names = append(names, id)
		}
	}
	if names == nil {
		return test{}, mistake("the list names no node")
	}
	return test{names: names, match: func(n Node) (bool, error) { return listed[n.ID()], nil }}, nil
}

func subnetTest(text string) (test, error) {
	subnet, err := parseSubnet(text)
	grain := "ipv6"
	if subnet.Addr().Is4() {
		grain = "ipv4"
	}
	inside := func(item any) bool {
		addr, err := netip.ParseAddr(value.Str(item))
		return err == nil && subnet.Contains(addr.WithZone(""))
	}
	return test{needs: needsGrains, match: func(n Node) (bool, error) {
		grains, err := n.Grains()
		if addrs, ok := value.Items(grains.Get(grain)); ok {
			return slices.ContainsFunc(addrs, inside), err
		}
		return inside(grains.Get(grain)), err
	}}, err
}

// parseSubnet reads an address, or a network with a prefix length or a mask.
func parseSubnet(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	host, mask, _ := strings.Cut(text, "/")
	if bits, ok := maskBits(mask); ok {
		text = fmt.Sprintf("%s/%d", host, bits)
	}
	subnet, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return subnet, mistakef("'%s' is not an address or subnet; write it like 192.0.2.7 or 192.0.2.0/24", text)
	case subnet != subnet.Masked():
		return subnet, mistakef("subnet '%s' has host bits set; did you mean '%s'?", text, subnet.Masked())
	}
	return subnet, nil
}

// maskBits reads a net mask (255.255.255.0) or a host mask (0.0.0.255).
func maskBits(text string) (int, bool) {
	addr, err := netip.ParseAddr(text)
	if err != nil || !addr.Is4() {
		return 0, false
	}
	b := addr.As4()
	for _, mask := range []net.IPMask{b[:], {^b[0], ^b[1], ^b[2], ^b[3]}} {
		if ones, bits := mask.Size(); bits != 0 {
			return ones, true
		}
	}
	return 0, false
}
