package setting

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

const (
	localtime = "/etc/localtime"
	adjtime   = "/etc/adjtime"
)

type zoneArgs struct {
	Zone string `arg:"timezone,required" help:"A time zone, such as Europe/Oslo."`
}

func zoneFuncs() []*funcs.Func {
	now := func(layout string) func(*funcs.Call, funcs.None) (any, error) {
		return func(*funcs.Call, funcs.None) (any, error) { return time.Now().In(location()).Format(layout), nil }
	}
	return []*funcs.Func{
		funcs.Define("timezone.get_zone", "Return the name of this host's time zone.", func(*funcs.Call, funcs.None) (any, error) { return zone() }),
		funcs.Define("timezone.get_zonecode", "Return the time zone's abbreviation.", now("MST")),
		funcs.Define("timezone.get_offset", "Return the offset from UTC, such as +0100.", now("-0700")),
		funcs.Define("timezone.get_hwclock", "Tell what the hardware clock keeps: UTC or localtime.", func(*funcs.Call, funcs.None) (any, error) {
			return map[bool]string{true: "localtime", false: "UTC"}[clockIsLocal()], nil
		}),
		funcs.Define("timezone.zone_compare", "Tell whether a time zone is this host's.", func(_ *funcs.Call, a zoneArgs) (any, error) {
			own, err := zone()
			return own == a.Zone, err
		}),
		funcs.Define("timezone.set_zone", "Set the time zone.", func(c *funcs.Call, a zoneArgs) (any, error) { return true, setZone(c, a.Zone) }),
	}
}

// location is the time zone as it is now, which time.Local is not after a change.
func location() *time.Location {
	data, _ := os.ReadFile(localtime) // without it, the next call fails
	if _, overridden := os.LookupEnv("TZ"); !overridden {
		if current, err := time.LoadLocationFromTZData("Local", data); err == nil {
			return current
		}
	}
	return time.Local
}

func zone() (string, error) {
	target, _ := os.Readlink(localtime) // where it is no link, /etc/timezone tells
	if _, name, ok := strings.Cut(target, "zoneinfo/"); ok {
		return name, nil
	}
	if name, err := hostfs.Read("/etc/timezone"); err == nil {
		return strings.TrimSpace(name), nil
	}
	return "", errors.New("the time zone is unknown: /etc/localtime is no link into zoneinfo, and /etc/timezone is missing")
}

func setZone(c *funcs.Call, name string) error {
	path := "/usr/share/zoneinfo/" + name
	if !filepath.IsLocal(name) || !hostfs.IsFile(path) {
		return state.Failf("Zone does not exist: %s", path)
	}
	if hostcmd.SystemdBooted() {
		_, _ = hostcmd.Ask(c, "timedatectl", "set-timezone", name) // this only tells running programs; the link is what counts
	}
	if err := hostfs.Symlink(path, localtime, hostfs.Perms{}); err != nil || c.Grains.Text("os_family") != "Debian" && !hostfs.Exists("/etc/timezone") {
		return err
	}
	return linefile.Write("/etc/timezone", []string{name})
}

func clockIsLocal() bool {
	lines, _ := linefile.Read(adjtime) // without the file, the clock keeps UTC
	return slices.Contains(lines, "LOCAL")
}

func setClockToUTC(c *funcs.Call) error {
	if hostcmd.SystemdBooted() {
		return hostcmd.Do(c, "timedatectl", "set-local-rtc", "false")
	}
	return linefile.Set(adjtime, func(line string) bool { return line == "LOCAL" }, "UTC")
}

type systemZoneArgs struct {
	Name string `arg:"name,required" help:"A time zone, such as Europe/Oslo."`
	UTC  bool   `arg:"utc" default:"true" help:"Have the hardware clock keep UTC. False leaves it alone."`
}

func planZone(c *state.Call, a systemZoneArgs) (state.Plan, error) {
	own, _ := zone() // an unknown zone is to be set
	newZone, newClock := own != a.Name, a.UTC && clockIsLocal()
	say := func(ofZone, ofClock string) string {
		return strings.Join(append(hostcmd.Flag(newZone, ofZone), hostcmd.Flag(newClock, ofClock)...), ", ")
	}
	if !newZone && !newClock {
		return state.Settled("Timezone %s already set%s", a.Name, map[bool]string{true: ", UTC already set to " + a.Name}[a.UTC]), nil
	}
	changes := &value.Map{}
	preview, done := say("Timezone "+a.Name+" needs to be set", "UTC needs to be set to True"), say("Set timezone "+a.Name, "Set UTC to True")
	return state.Simple(preview, done, changes, func() (err error) {
		if newZone {
			changes.Set("timezone", a.Name)
			err = setZone(c.Call, a.Name)
		}
		if newClock && err == nil {
			changes.Set("utc", true)
			err = setClockToUTC(c.Call)
		}
		return err
	}), nil
}
