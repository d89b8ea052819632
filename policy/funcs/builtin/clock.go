package builtin

import (
	"errors"
	"strings"

	"github.com/brinemesh/brine/internal/strftime"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type timeArgs struct {
	Format string `arg:"format" default:"%A, %d. %B %Y %I:%M%p" help:"Format, as for strftime."`
}

type serialArgs struct {
	Zone string `arg:"zone" help:"Zone whose grain, dnsserial_ZONE, to read."`
}

func clockFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("status.time", "Return the time.", now),
		funcs.Define("dnsutil.serial", "Return a DNS zone's serial from the grains, else today's first.", func(c *funcs.Call, a serialArgs) (any, error) {
			if stored := c.Grains.Get(strings.TrimSuffix("dnsserial_"+a.Zone, "_")); value.Truthy(stored) {
				return stored, nil
			}
			return now(c, timeArgs{"%Y%m%d01"})
		}),
	}
}

func now(c *funcs.Call, a timeArgs) (any, error) {
	if c.Engine.Host.Now == nil {
		return nil, errors.New("there is no clock to read here")
	}
	return strftime.Format(c.Engine.Host.Now(), a.Format), nil
}
