package modules

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/policy/funcs"
)

type digArgs struct {
	Host       string `arg:"host,required" help:"The name to look up."`
	Nameserver string `arg:"nameserver" help:"The server to ask; the host's own unless given."`
}

func digFuncs() []*funcs.Func {
	return []*funcs.Func{defineDig("A"), defineDig("AAAA")}
}

// defineDig declares the look-up of one type of address with the command dig.
func defineDig(record string) *funcs.Func {
	return funcs.Define("dig."+record, "List a name's "+record+" records; none if no server answers.", func(c *funcs.Call, a digArgs) (any, error) {
		if err := hostcmd.CheckNames(a.Host); err != nil {
			return nil, err
		}
		r, err := hostcmd.Ask(c, append([]string{"dig", "+short", "-q", a.Host, "-t", record}, hostcmd.Flag(a.Nameserver != "", "@"+a.Nameserver)...)...)
		return slices.DeleteFunc(strings.Split(r.Stdout, "\n"), func(line string) bool {
			_, notAddress := netip.ParseAddr(line)
			return notAddress != nil || r.Status != 0
		}), err
	})
}
