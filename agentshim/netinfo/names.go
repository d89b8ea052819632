package netinfo

import (
	"context"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// dnsWait bounds each question to DNS. A name that takes longer is unknown.
const dnsWait = 2 * time.Second

// Resolve gives the full name and the addresses of a host, from etc/hosts under
// root if it is there and from DNS if not. An unknown host keeps its name.
func Resolve(ctx context.Context, root fs.FS, host string) (fqdn string, addrs []netip.Addr) {
	hosts, _ := fs.ReadFile(root, "etc/hosts") // without one, DNS decides
	for line := range strings.Lines(string(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || !slices.ContainsFunc(fields[1:], func(name string) bool { return strings.EqualFold(name, host) }) {
			continue
		}
		if addr, err := netip.ParseAddr(fields[0]); err == nil && !slices.Contains(addrs, addr) {
			if addrs = append(addrs, addr); fqdn == "" {
				fqdn = fields[1]
			}
		}
	}
	if fqdn != "" {
		return fqdn, addrs
	}
	ctx, cancel := context.WithTimeout(ctx, dnsWait)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return host, nil
	}
	for i, addr := range addrs {
		addrs[i] = addr.Unmap()
	}
	if name, err := net.DefaultResolver.LookupCNAME(ctx, host); err == nil {
		host = strings.TrimSuffix(name, ".")
	}
	return host, addrs
}

// Names asks for the full names of addresses, and lists them in order.
func Names(ctx context.Context, addrs []string) []string {
	ctx, cancel := context.WithTimeout(ctx, dnsWait)
	defer cancel()
	var names []string
	for _, addr := range addrs {
		found, _ := net.DefaultResolver.LookupAddr(ctx, addr) // most addresses have none
		for _, name := range found {
			if name = strings.TrimSuffix(name, "."); strings.Contains(name, ".") {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
