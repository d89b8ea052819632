package mount

import (
	"cmp"

	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type lineArgs struct {
	Device string `arg:"name,required" help:"What to mount."`
	Point  string `arg:"fs_file,required" help:"The mount point."`
	tableArgs
}

type listedArgs struct {
	lineArgs
	FSType string `arg:"fs_vfstype,required" help:"Type of the file system."`
	Opts   any    `arg:"fs_mntops" default:"defaults" help:"Options, as a list or with commas."`
	Dump   int    `arg:"fs_freq" help:"The fifth field of fstab."`
	Pass   int    `arg:"fs_passno" help:"When fsck is to check it."`
	Mount  bool   `arg:"mount" default:"true" help:"Mount it when its line is added."`
	Keep   bool   `arg:"not_change" help:"Leave a line that is there as it is."`
}

func planListed(c *state.Call, a listedArgs) (state.Plan, error) {
	e := entryArgs{pointArgs: pointArgs{a.Point}, Device: a.Device, FSType: a.FSType, Opts: a.Opts, Dump: a.Dump, Pass: a.Pass}.entry()
	standing, err := e.standing(a.Config)
	if err = cmp.Or(err, e.check()); err != nil || standing == "present" || standing == "change" && a.Keep {
		return state.Settled("%s entry was already in %s.", e.point, a.Config), err
	}
	return state.Plan{Report: state.Report{Comment: e.point + " entry will be written in " + a.Config + "."}, Apply: func() (state.Report, error) {
		if err := e.store(a.Config); err != nil {
			return state.Report{}, err
		}
		report := state.Report{Comment: e.point + " entry written in " + a.Config + ".", Changes: value.MapOf("persist", standing)}
		if standing == "new" && a.Mount && e.kind != "swap" {
			return report, e.mount(c.Call, false)
		}
		return report, nil
	}}, nil
}

func planUnlisted(_ *state.Call, a lineArgs) (state.Plan, error) {
	e := entry{point: trimSlash(a.Point)}
	old, listed, err := e.find(a.Config)
	if !listed || old.device != a.Device {
		return state.Settled("%s entry is already missing in %s.", e.point, a.Config), err
	}
	return state.Simple(e.point+" entry will be removed from "+a.Config+".", e.point+" entry removed from "+a.Config+".",
		value.MapOf("persist", "removed"), func() error { return linefile.Set(a.Config, old.sameMount, "") }), err
}
