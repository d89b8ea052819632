// Package acl keeps entries in the access control lists of files, with getfacl
// and setfacl: Salt's states acl.present and acl.absent.
package acl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("acl.present", "Keep an entry in a file's access control list.", planPresent),
		state.Define("acl.absent", "Remove an entry from it.", planAbsent),
	}
}

type entryArgs struct {
	Path    string `arg:"name,required" help:"The file or folder."`
	Type    string `arg:"acl_type,required" help:"One of user, group, mask and other; after default: for what a folder passes on."`
	Name    string `arg:"acl_name" help:"The user or group; the file's own unless given."`
	Perms   string `arg:"perms" help:"Such as rwx or rX; makes no difference to acl.absent."`
	Recurse bool   `arg:"recurse" help:"Also all that is below it."`
}

// Check implements [state.Checker].
func (a entryArgs) Check() error {
	kind := strings.TrimPrefix(strings.TrimPrefix(a.Type, "d:"), "default:")
	if !slices.Contains([]string{"user", "group", "mask", "other", "u", "g", ""}, kind) || strings.ContainsAny(a.Name, ",:\n") || strings.Trim(a.Perms, "rwxX-") != "" {
		return fmt.Errorf("'%s:%s:%s' is no entry of an access control list", a.Type, a.Name, a.Perms)
	}
	return nil
}

func (a entryArgs) setfacl(c *state.Call, options ...string) (string, error) {
	return hostcmd.Run(c.Call, slices.Concat([]string{"setfacl"}, hostcmd.Flag(a.Recurse, "-R"), options, []string{"--", a.Path})...)
}

// wouldChange asks setfacl itself, whose dry run prints *,* for a file that it would leave alone.
func (a entryArgs) wouldChange(c *state.Call, options ...string) (bool, error) {
	if !hostfs.Exists(a.Path) {
		return false, state.Failf("%s does not exist", a.Path)
	}
	out, err := a.setfacl(c, append([]string{"--test"}, options...)...)
	changes := slices.ContainsFunc(strings.Split(out, "\n"), func(line string) bool { return line != "" && !strings.HasSuffix(line, ": *,*") })
	return changes, cmp.Or(err, hostfs.Vet(a.Path))
}

// current gives the entry's permissions on the path itself, or "".
func (a entryArgs) current(c *state.Call) string {
	out, _ := hostcmd.Run(c.Call, "getfacl", "-cEp", "--", a.Path) // setfacl has just read it
	for line := range strings.Lines(out) {
		if perms, ok := strings.CutPrefix(line, strings.Replace(a.Type, "d:", "default:", 1)+":"+a.Name+":"); ok {
			return strings.TrimSpace(perms)
		}
	}
	return ""
}

type presentArgs struct {
	entryArgs
	Force bool `arg:"force" help:"When it must be set, remove the other entries first."`
}

func planPresent(c *state.Call, a presentArgs) (state.Plan, error) {
	set := []string{"-m", a.Type + ":" + a.Name + ":" + cmp.Or(a.Perms, "-")}
	if due, err := a.wouldChange(c, append([]string{"--no-mask"}, set...)...); err != nil || !due {
		return state.Settled("Permissions are in the desired state"), err
	}
	entry := func(perms string) *value.Map {
		return value.MapOf("acl_name", a.Name, "acl_type", a.Type, "perms", perms)
	}
	changes := value.MapOf("new", entry(a.Perms))
	preview, done := "New permissions will be applied for "+a.Name+": "+a.Perms, "Applied new permissions for "+a.Name
	if old := a.current(c); old != "" {
		changes.Set("old", entry(old))
		preview, done = "Updated permissions will be applied for "+a.Name+": "+old+" -> "+a.Perms, "Updated permissions for "+a.Name
	}
	plan := state.Simple(preview, done, changes, func() error {
		_, err := a.setfacl(c, append(hostcmd.Flag(a.Force, "-b"), set...)...)
		return err
	})
	plan.Changes = changes
	return plan, nil
}

func planAbsent(c *state.Call, a entryArgs) (state.Plan, error) {
	remove := []string{"-x", a.Type + ":" + a.Name}
	if due, err := a.wouldChange(c, append([]string{"--no-mask"}, remove...)...); err != nil || !due {
		return state.Settled("Permissions are in the desired state"), err
	}
	return state.Simple("Removing permissions", "Removing permissions", nil, func() error {
		_, err := a.setfacl(c, remove...)
		return err
	}), nil
}
