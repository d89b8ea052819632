package vitals

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type flagsArgs struct {
	Flags string `arg:"args" help:"Letters of df's options: a, k or l."`
}

type mountArgs struct {
	Mount string `arg:"args" help:"A mount point; all unless given."`
}

type chooseArgs struct {
	Choices []any `arg:"args,rest" help:"Paths, or globs of filesystem types; all unless given."`
}

type allArgs struct {
	All bool `arg:"all" help:"Also those that have no device."`
}

type pathArgs struct {
	Path string `arg:"path,required" help:"A path on the filesystem."`
}

func diskFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("disk.usage", "Return the space of each mounted filesystem.", func(c *funcs.Call, a flagsArgs) (any, error) {
			return df(c, "-k", a.Flags, "1K-blocks", "used", "available", "capacity")
		}),
		funcs.Define("disk.inodeusage", "Return the inodes of each mounted filesystem.", func(c *funcs.Call, a flagsArgs) (any, error) {
			return df(c, "-i", a.Flags, "inodes", "used", "free", "use")
		}),
		funcs.Define("disk.percent", "Return how full each filesystem is, or one.", diskPercent),
		funcs.Define("status.diskusage", "Return the total and available bytes of filesystems.", diskBytes),
		funcs.Define("ps.disk_usage", "Return the space of one filesystem.", func(c *funcs.Call, a pathArgs) (any, error) {
			u, err := disk.UsageWithContext(c.Ctx, a.Path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", a.Path, err)
			}
			return value.MapOf("total", u.Total, "used", u.Used, "free", u.Free, "percent", percent(u.Used, u.Used+u.Free)), nil
		}),
		funcs.Define("ps.disk_partitions", "List the mounted filesystems.", func(c *funcs.Call, a allArgs) (any, error) {
			partitions, err := disk.PartitionsWithContext(c.Ctx, a.All)
			listed := &value.List{}
			for _, p := range partitions {
				listed.Items = append(listed.Items, value.MapOf("device", p.Device, "mountpoint", p.Mountpoint, "fstype", p.Fstype, "opts", strings.Join(p.Opts, ",")))
			}
			return listed, err
		}),
	}
}

func df(c *funcs.Call, unit, flags string, columns ...string) (*value.Map, error) {
	if strings.Trim(flags, "akl") != "" {
		return nil, fmt.Errorf("the options '%s' are not supported; there are a, k and l", flags)
	}
	r, err := hostcmd.Ask(c, "df", "-P"+flags, unit) // it fails if any one mount cannot be read
	return parseDF(r.Stdout, columns), err
}

// parseDF allows spaces in a filesystem's name and in its mount point.
func parseDF(output string, columns []string) *value.Map {
	mounts := &value.Map{}
	row := regexp.MustCompile(`(?m)^(.+?) +(\d+|-) +(\d+|-) +(-?\d+|-) +(\d+%|-) +(/.*)$`)
	for _, fields := range row.FindAllStringSubmatch(output, -1) {
		figures := value.MapOf("filesystem", fields[1])
		for i, column := range columns {
			figures.Set(column, fields[2+i])
		}
		mounts.Set(fields[6], figures)
	}
	return mounts
}

func diskPercent(c *funcs.Call, a mountArgs) (any, error) {
	mounts, err := df(c, "-k", "", "blocks", "used", "available", "capacity")
	percents := &value.Map{}
	for mount := range mounts.All() {
		percents.Set(mount, mounts.Map(value.Str(mount)).Get("capacity"))
	}
	if one, ok := percents.Lookup(a.Mount); ok {
		return one, err
	} else if a.Mount != "" {
		percents.Clear()
	}
	return percents, err
}

func diskBytes(c *funcs.Call, a chooseArgs) (any, error) {
	choices := value.StrEach(a.Choices)
	paths := slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !strings.HasPrefix(choice, "/") })
	partitions, err := disk.PartitionsWithContext(c.Ctx, true)
	for _, p := range partitions {
		if len(choices) == 0 || slices.ContainsFunc(choices, func(pattern string) bool { return glob.Match(pattern, p.Fstype) }) {
			paths = append(paths, p.Mountpoint)
		}
	}
	found := &value.Map{}
	for _, path := range paths {
		if u, err := disk.UsageWithContext(c.Ctx, path); err == nil {
			found.Set(path, value.MapOf("available", u.Free, "total", u.Total))
		}
	}
	return found, err
}
