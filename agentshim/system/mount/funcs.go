package mount

import (
	"cmp"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/policy/funcs"
)

// mountArgs are in the order of Salt's functions, which is not that of its states.
type mountArgs struct {
	pointArgs
	Device string `arg:"device,required" help:"What to mount: a path, UUID=..., LABEL=... or an address."`
	MkMnt  bool   `arg:"mkmnt" help:"Make the mount point if there is none."`
	FSType string `arg:"fstype" default:"auto" help:"Type of the file system."`
	Opts   any    `arg:"opts" default:"defaults" help:"Options, as a list or with commas."`
}

func (a mountArgs) entry() entry {
	return entryArgs{pointArgs: a.pointArgs, Device: a.Device, FSType: a.FSType, Opts: a.Opts}.entry()
}

type deviceArgs struct {
	pointArgs
	Device string `arg:"device,required" help:"Its device in fstab."`
	tableArgs
}

// Funcs returns the execution functions of the module mount.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("mount.active", "Describe what is mounted.", func(*funcs.Call, funcs.None) (any, error) { return describe(mounted) }),
		funcs.Define("mount.fstab", "Describe what is in fstab.", func(_ *funcs.Call, a tableArgs) (any, error) { return describe(a.Config) }),
		funcs.Define("mount.swaps", "Describe the swap areas in use.", func(*funcs.Call, funcs.None) (any, error) { return swaps() }),
		funcs.Define("mount.is_mounted", "Tell whether a path is a mount point.", func(_ *funcs.Call, a pointArgs) (any, error) {
			_, active, err := entry{point: trimSlash(a.Name)}.find(mounted)
			return active, err
		}),
		funcs.Define("mount.mount", "Mount a file system.", func(c *funcs.Call, a mountArgs) (any, error) { return true, a.entry().mount(c, a.MkMnt) }),
		funcs.Define("mount.umount", "Unmount a file system.", func(c *funcs.Call, a pointArgs) (any, error) { return true, hostcmd.Do(c, "umount", "--", a.Name) }),
		funcs.Define("mount.remount", "Mount a file system again, or for the first time.", func(c *funcs.Call, a mountArgs) (any, error) {
			e := a.entry()
			_, active, err := e.find(mounted)
			if err = cmp.Or(err, e.check()); err != nil {
				return nil, err
			} else if active {
				return true, e.remount(c)
			}
			return true, e.mount(c, a.MkMnt)
		}),
		funcs.Define("mount.rm_fstab", "Take a file system out of fstab.", func(_ *funcs.Call, a deviceArgs) (any, error) {
			want := entry{point: trimSlash(a.Name)}
			old, listed, err := want.find(a.Config)
			if err != nil || !listed || old.device != a.Device {
				return true, err
			}
			return true, linefile.Set(a.Config, want.sameMount, "")
		}),
		funcs.Define("mount.set_fstab", "Put a file system in fstab.", func(_ *funcs.Call, a entryArgs) (any, error) {
			standing, err := a.entry().standing(a.Config)
			if err = cmp.Or(err, a.entry().check()); err != nil || standing == "present" {
				return standing, err
			}
			return standing, a.entry().store(a.Config)
		}),
	}
}
