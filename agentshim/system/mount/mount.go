// Package mount is Salt's mount module for Linux, as [Funcs] and [States]: file
// systems and swap areas, now and in fstab.
package mount

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of the module mount.
func States() []*state.Func {
	remount := state.Define("mount.mounted", "Mount a file system again.", func(c *state.Call, a mountedArgs) (state.Plan, error) {
		e := a.entry()
		return state.Simple(a.Name+" would be remounted", a.Name+" remounted", nil, func() error { return e.remount(c.Call) }), e.check()
	})
	return []*state.Func{
		state.Define("mount.mounted", "Mount a file system, and put it in fstab.", planMounted).OnWatch(remount),
		state.Define("mount.unmounted", "Unmount a file system.", planUnmounted),
		state.Define("mount.fstab_present", "Put a file system in fstab.", planListed),
		state.Define("mount.fstab_absent", "Take a file system out of fstab.", planUnlisted),
		state.Define("mount.swap", "Use a swap area, and put it in fstab.", planSwap),
	}
}

type tableArgs struct {
	Config string `arg:"config" default:"/etc/fstab" help:"The table of file systems."`
}

type pointArgs struct {
	Name string `arg:"name,required" help:"The mount point."`
}

type entryArgs struct {
	pointArgs
	Device string `arg:"device,required" help:"What to mount: a path, UUID=..., LABEL=... or an address."`
	FSType string `arg:"fstype" default:"auto" help:"Type of the file system."`
	Opts   any    `arg:"opts" default:"defaults" help:"Options, as a list or with commas."`
	Dump   int    `arg:"dump" help:"The fifth field of fstab."`
	Pass   int    `arg:"pass_num" help:"When fsck is to check it."`
	tableArgs
	MkMnt bool `arg:"mkmnt" help:"Make the mount point if there is none."`
}

func (a entryArgs) entry() entry {
	return entry{a.Device, trimSlash(a.Name), a.FSType, cmp.Or(strings.Join(slices.Sorted(slices.Values(funcs.Words(a.Opts))), ","), "defaults"), a.Dump, a.Pass}
}

func (e entry) mount(c *funcs.Call, makePoint bool) error {
	if err := cmp.Or(e.check(), hostfs.Vet(e.point)); err != nil {
		return err
	} else if !hostfs.Exists(e.point) && !makePoint {
		return state.Failf("Mount directory is not present")
	} else if !hostfs.Exists(e.point) {
		if err := hostfs.MkdirAll(e.point, hostfs.Perms{}); err != nil {
			return err
		}
	}
	return hostcmd.Do(c, "mount", "-o", e.options, "-t", e.kind, e.device, e.point)
}

func (e entry) remount(c *funcs.Call) error {
	return hostcmd.Do(c, "mount", "-o", "remount,"+e.options, e.device, e.point)
}

// changed lists the options for which to mount again. The kernel reports only some
// as they were given; of the rest, it counts whether fstab had them otherwise.
func changed(want, have, listed entry, ignored []string) (options []string) {
	reported := strings.Fields("ro rw nosuid nodev noexec sync dirsync noatime nodiratime relatime discard")
	in := func(e entry, option string) bool { return slices.Contains(strings.Split(e.options, ","), option) }
	name := func(option string) string { return strings.SplitAfter(option, "=")[0] }
	for option := range strings.SplitSeq(want.options, ",") {
		revalued := !in(listed, option) && slices.ContainsFunc(strings.Split(listed.options, ","), func(old string) bool { return name(old) == name(option) })
		if !slices.Contains(ignored, option) && !in(have, option) && (revalued || slices.Contains(reported, option)) {
			options = append(options, option)
		}
	}
	for _, option := range reported {
		if option != "rw" && option != "relatime" && in(listed, option) && in(have, option) && !in(want, option) {
			options = append(options, option)
		}
	}
	return options
}

// sameDevice can tell only of block devices; it accepts anything else.
func sameDevice(want, have entry) bool {
	path := want.device
	if tag, id, found := strings.Cut(path, "="); found {
		path = "/dev/disk/by-" + strings.ToLower(tag) + "/" + strings.Trim(id, `"`)
	}
	return !strings.HasPrefix(path, "/dev/") || !hostfs.Exists(path) || !hostfs.Exists(have.device) || hostfs.Real(path) == hostfs.Real(have.device)
}

// steps gathers the parts of a plan, whose comments follow each other.
type steps struct {
	preview, done []string
	changes       value.Map
	do            []func() error
}

// add adds a part. One with nothing to do has no key.
func (s *steps) add(preview, done, key string, change any, do func() error) {
	if s.done = append(s.done, done); s.do == nil { // as in Salt, a preview ends with the first change
		s.preview = append(s.preview, preview)
	}
	if key != "" {
		s.do = append(s.do, func() (err error) {
			if err = do(); err == nil {
				s.changes.Set(key, change)
			}
			return err
		})
	}
}

func (s *steps) note(comment string) { s.add(comment, comment, "", nil, nil) }

func (s *steps) plan() state.Plan {
	if s.do == nil {
		return state.Settled("%s", strings.Join(s.done, ". "))
	}
	return state.Plan{Report: state.Report{Comment: strings.Join(s.preview, ". ")}, Apply: func() (state.Report, error) {
		report := state.Report{Comment: strings.Join(s.done, ". "), Changes: &s.changes}
		for _, do := range s.do {
			if err := do(); err != nil {
				return report, err
			}
		}
		return report, nil
	}}
}

func (s *steps) persist(e entry, table string) error {
	standing, err := e.standing(table)
	store := func() error { return e.store(table) }
	switch {
	case standing == "new":
		s.add(e.point+" needs to be written to the fstab in order to be made persistent.", "Added new entry to the fstab.", "persist", "new", store)
	case standing == "change":
		s.add(e.point+" has an entry in the fstab that must be updated.", "Updated the entry in the fstab.", "persist", "update", store)
	case e.kind != "swap":
		s.note("Entry already exists in the fstab.")
	}
	return err
}

type mountedArgs struct {
	entryArgs
	Persist   bool `arg:"persist" default:"true" help:"Put it in fstab."`
	Mount     bool `arg:"mount" default:"true" help:"Mount it now."`
	Invisible any  `arg:"extra_mount_invisible_options" help:"Options that the kernel does not report."`
	Hidden    any  `arg:"hidden_opts" help:"The same."`
}

func planMounted(c *state.Call, a mountedArgs) (state.Plan, error) {
	want := a.entry()
	have, active, err := entry{point: hostfs.Real(want.point)}.find(mounted)
	listed, _, unread := want.find(a.Config)
	if err = cmp.Or(err, unread, want.check()); err != nil {
		return state.Plan{}, err
	}
	var s steps
	mount := func() error { return want.mount(c.Call, a.MkMnt) }
	missing := strings.Join(changed(want, have, listed, append(funcs.Words(a.Invisible), funcs.Words(a.Hidden)...)), ",")
	switch {
	case !active && !a.Mount:
		s.note(a.Name + " not mounted")
	case !active:
		preview := map[bool]string{true: " would be created and mounted", false: " does not exist and would not be created"}[a.MkMnt]
		if hostfs.Exists(want.point) {
			preview = " would be mounted"
		}
		s.add(a.Name+preview, "Target was successfully mounted", "mount", true, mount)
	case !sameDevice(want, have):
		s.add("An umount would have been forced because devices do not match", "Unmounted "+have.device, "umount",
			fmt.Sprintf("Forced unmount because devices don't match. Wanted: %s, current: %s", want.device, have.device),
			func() error { return hostcmd.Do(c.Call, "umount", want.point) })
		s.add(a.Name+" would be mounted", "Target was successfully mounted", "mount", true, mount)
	case missing != "":
		s.add("Remount would be forced because options ("+missing+") changed", "Target was already mounted", "umount",
			"Forced remount because options ("+missing+") changed", func() error { return want.remount(c.Call) })
	default:
		s.note("Target was already mounted")
	}
	if a.Persist {
		err = s.persist(want, a.Config)
	}
	return s.plan(), err
}

type unmountedArgs struct {
	pointArgs
	Device string `arg:"device" help:"Take it out of fstab only if this is its device there."`
	tableArgs
	Persist bool `arg:"persist" help:"Take it out of fstab."`
}

func planUnmounted(c *state.Call, a unmountedArgs) (state.Plan, error) {
	want := entry{point: trimSlash(a.Name)}
	_, active, unread := entry{point: hostfs.Real(want.point)}.find(mounted)
	old, listed, err := want.find(a.Config)
	var s steps
	if active {
		s.add("Mount point "+a.Name+" is mounted but should not be", "Target was successfully unmounted", "umount", true,
			func() error { return hostcmd.Do(c.Call, "umount", want.point) })
	} else {
		s.note("Target was already unmounted")
	}
	switch {
	case !a.Persist:
	case !listed:
		s.note("fstab entry not found")
	case a.Device != "" && a.Device != old.device:
		s.note("fstab entry for device " + a.Device + " not found")
	default:
		s.add("Mount point "+a.Name+" is unmounted but needs to be purged from "+a.Config+" to be made persistent", "Removed target from fstab", "persist", "purged",
			func() error { return linefile.Set(a.Config, want.sameMount, "") })
	}
	return s.plan(), cmp.Or(err, unread, hostcmd.CheckNames(a.Name))
}

type swapArgs struct {
	Name    string `arg:"name,required" help:"The device or file."`
	Persist bool   `arg:"persist" default:"true" help:"Put it in fstab."`
	tableArgs
}

func planSwap(c *state.Call, a swapArgs) (state.Plan, error) {
	want, path := entry{device: a.Name, point: "none", kind: "swap", options: "defaults"}, hostfs.Real(a.Name)
	on, err := swaps()
	s := &steps{}
	if on.Has(path) {
		s.note("Swap " + a.Name + " already active")
	} else {
		s.add("Swap "+a.Name+" is set to be activated", "Swap "+a.Name+" activated", "", nil, nil)
		s.do = append(s.do, func() error {
			failed := hostcmd.Do(c.Call, "swapon", path)
			on, err := swaps()
			s.changes.Update(on.Map(path))
			return cmp.Or(failed, err)
		})
	}
	if err = cmp.Or(err, want.check()); err == nil && a.Persist {
		err = s.persist(want, a.Config)
	}
	return s.plan(), err
}
