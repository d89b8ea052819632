// Package power is Salt's system module: it reboots and halts a host, and tells
// its time and name. [Funcs] lists it.
package power

import (
	"strconv"
	"time"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/policy/funcs"
)

type delayArgs struct {
	Minutes int `arg:"at_time" help:"Minutes to wait first."`
}

type offsetArgs struct {
	Offset string `arg:"utc_offset" help:"An offset such as +0100; the host's own unless given."`
}

// Funcs returns the execution functions of the module system.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		shutdown("system.reboot", "Reboot the host.", "-r"),
		shutdown("system.shutdown", "Shut the host down.", "-h"),
		tool("system.halt", "Halt the host at once.", "halt"),
		tool("system.poweroff", "Turn the host off at once.", "poweroff"),
		tool("system.get_computer_name", "Return the host's name.", "hostname"),
		clock("system.get_system_time", "Return the time of day.", "03:04:05 PM"),
		clock("system.get_system_date", "Return the date.", "Mon 01/02/2006"),
		clock("system.get_system_date_time", "Return the date and the time.", time.DateTime),
	}
}

func tool(name, doc, program string) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, _ funcs.None) (any, error) { return hostcmd.Run(c, program) })
}

func shutdown(name, doc, option string) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, a delayArgs) (any, error) {
		if a.Minutes > 0 {
			return hostcmd.Run(c, "shutdown", option, strconv.Itoa(a.Minutes))
		}
		return hostcmd.Run(c, "shutdown", option, "now")
	})
}

func clock(name, doc, layout string) *funcs.Func {
	return funcs.Define(name, doc, func(_ *funcs.Call, a offsetArgs) (any, error) {
		if a.Offset == "" {
			return time.Now().Format(layout), nil
		}
		zone, err := time.Parse("-0700", a.Offset)
		return time.Now().In(zone.Location()).Format(layout), err
	})
}
