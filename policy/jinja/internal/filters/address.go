package filters

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// address is what Python calls an interface: an IP address, perhaps with the
// length of its network's prefix.
type address struct {
	netip.Addr
	bits      int
	hasPrefix bool
}

const longestAddress = 256 // with room for a zone

// parseAddress reads an integer, or text such as 192.0.2.1, 192.0.2.1/24 and
// 192.0.2.1/255.255.255.0.
func parseAddress(v any) (address, bool) {
	if n := py.BigInt(v); n != nil && n.Sign() >= 0 && n.BitLen() <= 128 {
		size := 16
		if n.BitLen() <= 32 {
			size = 4
		}
		ip, _ := netip.AddrFromSlice(n.FillBytes(make([]byte, size)))
		return address{ip, ip.BitLen(), false}, true
	}
	s, _ := py.Text(v)
	if len(s) > longestAddress {
		return address{}, false
	}
	host, mask, hasPrefix := strings.Cut(s, "/")
	ip, err := netip.ParseAddr(host)
	if err != nil || !hasPrefix {
		return address{ip, ip.BitLen(), false}, err == nil
	}
	bits := prefixLength(mask, ip.Is4())
	return address{ip, bits, true}, 0 <= bits && bits <= ip.BitLen()
}

// prefixLength reads a number, or for IPv4 a net or host mask. It returns -1 for anything else.
func prefixLength(s string, is4 bool) int {
	if n, err := strconv.ParseUint(s, 10, 8); err == nil {
		return int(n)
	}
	mask, err := netip.ParseAddr(s)
	if err != nil || !is4 || !mask.Is4() {
		return -1
	}
	given := binary.BigEndian.Uint32(mask.AsSlice())
	for _, ones := range [...]uint32{given, ^given} {
		for bits := range 33 {
			if ones == ^(math.MaxUint32 >> bits) {
				return bits
			}
		}
	}
	return -1
}

func (a address) String() string {
	if a.hasPrefix {
		return a.Addr.String() + "/" + strconv.Itoa(a.bits)
	}
	return a.Addr.String()
}

func (a address) network() netip.Prefix { return netip.PrefixFrom(a.Addr, a.bits).Masked() }

func (a address) within(networks string) bool {
	for network := range strings.FieldsSeq(networks) {
		if netip.MustParsePrefix(network).Contains(a.Unmap().WithZone("")) {
			return true
		}
	}
	return false
}

// IANA's special-purpose ranges, as Python's ipaddress module groups them.
const (
	privateNetworks = `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
		192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
		::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/10`
	publicAmongPrivate = `192.0.0.9/32 192.0.0.10/32
		2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28`
	reservedNetworks = `240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9`
)

// is reports whether the address has a property, by one of Salt's names for it.
func (a address) is(property string) bool {
	switch property {
	case "private":
		return a.within(privateNetworks) && !a.within(publicAmongPrivate)
	case "global", "public":
		return !a.is("private")
	case "link-local", "link_local", "linklocal", "ll":
		return a.IsLinkLocalUnicast()
	case "loopback", "lo":
		return a.IsLoopback()
	case "multicast":
		return a.IsMulticast()
	case "reserved":
		return a.within(reservedNetworks)
	case "site-local", "site_local", "sl":
		return a.within("fec0::/10")
	case "unspecified":
		return a.IsUnspecified()
	}
	return true // Salt passes over an option that it does not know
}
