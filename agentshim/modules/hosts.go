package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// resolveWait bounds dnsutil.A and dnsutil.AAAA.
const resolveWait = 10 * time.Second

type hostArgs struct {
	Host string `arg:"host,required" help:"Name of a host."`
}

type ipArgs struct {
	IP string `arg:"ip,required" help:"An address."`
}

type pairArgs struct {
	ipArgs
	Alias any `arg:"alias,required" help:"A name, or a list of names."`
}

func hostsFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("hosts.list_hosts", "Return the hosts file, by address.", func(c *funcs.Call, _ funcs.None) (any, error) { return readHosts(c) }),
		funcs.Define("hosts.get_ip", "Return a name's first address in the hosts file, or ''.", func(c *funcs.Call, a hostArgs) (any, error) {
			hosts, err := readHosts(c)
			for ip := range hosts.All() {
				if slices.Contains(aliases(hosts, value.Str(ip)), a.Host) {
					return ip, nil
				}
			}
			return "", err
		}),
		funcs.Define("hosts.get_alias", "List an address's names in the hosts file.", func(c *funcs.Call, a ipArgs) (any, error) {
			hosts, err := readHosts(c)
			return aliases(hosts, a.IP), err
		}),
		funcs.Define("hosts.has_pair", "Tell whether the hosts file gives an address some names.", func(c *funcs.Call, a pairArgs) (any, error) {
			hosts, err := readHosts(c)
			return !slices.ContainsFunc(funcs.Words(a.Alias), func(name string) bool { return !slices.Contains(aliases(hosts, a.IP), name) }), err
		}),
		funcs.Define("dnsutil.A", "List a host's IPv4 addresses.", resolver("ip4")),
		funcs.Define("dnsutil.AAAA", "List a host's IPv6 addresses.", resolver("ip6")),
	}
}

func aliases(hosts *value.Map, ip string) []string {
	return value.Strings(hosts.Map(ip).Get("aliases"))
}

func readHosts(c *funcs.Call) (*value.Map, error) {
	path, err := c.Invoke("config.option", []any{"hosts.file"}, nil)
	if err != nil {
		return nil, err
	}
	text, err := hostfs.Read(value.Str(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	hosts, comments := &value.Map{}, 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		entry, comment, _ := strings.Cut(line, "#")
		words := strings.Fields(entry)
		if len(words) > 0 {
			info := hosts.Map(words[0]).Clone()
			info.Set("aliases", value.From(append(aliases(hosts, words[0]), words[1:]...)))
			if comment = strings.TrimSpace(comment); comment != "" {
				info.Set("comment", comment)
			}
			hosts.Set(words[0], info)
		} else if line != "" {
			hosts.Set(fmt.Sprint("comment-", comments), value.NewList(line))
			comments++
		}
	}
	return hosts, nil
}

func resolver(network string) func(*funcs.Call, hostArgs) (any, error) {
	return func(c *funcs.Call, a hostArgs) (any, error) {
		ctx, cancel := context.WithTimeout(c.Ctx, resolveWait)
		defer cancel()
		addrs, err := net.DefaultResolver.LookupNetIP(ctx, network, a.Host)
		if err != nil { // Salt returns this text; it does not fail
			return "Unable to resolve " + a.Host, c.Ctx.Err()
		}
		return each(addrs, func(addr netip.Addr) string { return addr.Unmap().String() }), nil
	}
}
