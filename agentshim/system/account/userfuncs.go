package account

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// gecosFields are the parts of a user's comment field, in order.
var gecosFields = [...]string{"fullname", "roomnumber", "workphone", "homephone", "other"}

// modOptions are usermod's options for the other fields.
var modOptions = map[string]string{"uid": "-u", "gid": "-g", "shell": "-s", "home": "-d"}

type addUserArgs struct {
	nameArgs
	UID        any    `arg:"uid" help:"Its number; a free one unless given."`
	GID        any    `arg:"gid" help:"Its primary group, by name or number."`
	Groups     any    `arg:"groups" help:"Its other groups."`
	Home       string `arg:"home" help:"Its home folder."`
	Shell      string `arg:"shell" help:"Its shell."`
	Unique     bool   `arg:"unique" default:"true" help:"Refuse a number that another user has."`
	System     bool   `arg:"system" help:"Take the number from the range for the system."`
	FullName   any    `arg:"fullname" help:"The person's name."`
	RoomNumber any    `arg:"roomnumber" help:"The person's room."`
	WorkPhone  any    `arg:"workphone" help:"The person's telephone at work."`
	HomePhone  any    `arg:"homephone" help:"The person's telephone at home."`
	Other      any    `arg:"other" help:"The rest of the comment field."`
	CreateHome bool   `arg:"createhome" default:"true" help:"Make the home folder."`
	LoginClass any    `arg:"loginclass" help:"For BSD; makes no difference on Linux."`
	NoLogInit  bool   `arg:"nologinit" help:"Leave the user out of lastlog and faillog."`
	UserGroup  any    `arg:"usergroup,keyword" help:"Whether the primary group is one of the user's own name."`
}

func (a addUserArgs) gecos() [len(gecosFields)]any {
	return [...]any{a.FullName, a.RoomNumber, a.WorkPhone, a.HomePhone, a.Other}
}

func (a addUserArgs) add(c *funcs.Call) error {
	groups, gid := words(a.Groups), value.Text(a.GID)
	if gid == "" && !value.Truthy(a.UserGroup) && slices.Contains(groups, a.Name) {
		gid = a.Name // useradd would fail to make that group again
	}
	if primary, ok := (accounts.DB{}).Group(c.Ctx, gid); ok && slices.Equal(groups, []string{primary.Name}) {
		groups = nil // Salt lists a user in the primary group only beside others
	}
	var gecos []string
	for _, field := range a.gecos() {
		gecos = append(gecos, value.Text(field))
	}
	return run(c, a.Name, slices.Concat([]string{"useradd"},
		hostcmd.Option("-s", a.Shell), hostcmd.Option("-u", value.Text(a.UID)), hostcmd.Option("-g", gid), hostcmd.Option("-d", a.Home),
		hostcmd.Option("-G", strings.Join(groups, ",")), hostcmd.Option("-c", joinGecos(gecos)),
		hostcmd.Flag(gid == "" && value.Truthy(a.UserGroup), "-U"), hostcmd.Flag(a.UserGroup == false, "-N"),
		hostcmd.Flag(a.CreateHome, "-m"), hostcmd.Flag(!a.CreateHome, "-M"), hostcmd.Flag(a.NoLogInit, "-l"),
		hostcmd.Flag(!a.Unique && a.UID != nil, "-o"), hostcmd.Flag(a.System, "-r"))...)
}

func joinGecos(fields []string) string { return strings.TrimRight(strings.Join(fields, ","), ",") }

// setField changes one of the fields that user.info shows, but for groups.
func setField(c *funcs.Call, name, field, setting string, more ...string) error {
	user, exists := findUser(c, name)
	if !exists {
		return state.Failf("User '%s' does not exist", name)
	}
	option := modOptions[field]
	if i := slices.Index(gecosFields[:], field); i >= 0 {
		gecos := make([]string, len(gecosFields))
		copy(gecos, strings.SplitN(user.Gecos, ",", len(gecos)))
		gecos[i] = setting
		option, setting = "-c", joinGecos(gecos)
	}
	return run(c, name, append([]string{"usermod", option, setting}, more...)...)
}

func setGroups(c *funcs.Call, name string, groups []string, keep bool) error {
	return run(c, name, append([]string{"usermod", "-G", strings.Join(groups, ",")}, hostcmd.Flag(keep, "-a")...)...)
}

type deleteArgs struct {
	nameArgs
	Remove bool `arg:"remove" help:"Remove its home folder and mail too."`
	Force  bool `arg:"force" help:"Remove it even if it is logged in."`
}

func (a deleteArgs) delete(c *funcs.Call) error {
	err := run(c, a.Name, slices.Concat([]string{"userdel"}, hostcmd.Flag(a.Remove, "-r"), hostcmd.Flag(a.Force, "-f"))...)
	if exit, ok := errors.AsType[*hostcmd.ExitError](err); ok && exit.Status == 12 && strings.Contains(exit.Stderr, "/mail") {
		return nil // the user is gone, and had no mail
	}
	return err
}

type chgroupsArgs struct {
	nameArgs
	Groups any  `arg:"groups,required" help:"Groups other than the primary one."`
	Append bool `arg:"append" help:"Keep the groups that the user is in."`
}

type chhomeArgs struct {
	nameArgs
	Home    string `arg:"home,required" help:"The new home folder."`
	Persist bool   `arg:"persist" help:"Move the old folder there."`
}

type renameArgs struct {
	nameArgs
	NewName string `arg:"new_name,required" help:"The new name."`
}

func userFuncs() []*funcs.Func {
	all := []*funcs.Func{
		funcs.Define("user.add", "Create a user.", func(c *funcs.Call, a addUserArgs) (any, error) { return hostcmd.Outcome(c, a.add(c)) }),
		funcs.Define("user.delete", "Remove a user.", func(c *funcs.Call, a deleteArgs) (any, error) { return hostcmd.Outcome(c, a.delete(c)) }),
		funcs.Define("user.chgroups", "Change a user's groups.", func(c *funcs.Call, a chgroupsArgs) (any, error) {
			return hostcmd.Outcome(c, setGroups(c, a.Name, words(a.Groups), a.Append))
		}),
		funcs.Define("user.chhome", "Change a user's home folder.", func(c *funcs.Call, a chhomeArgs) (any, error) {
			return hostcmd.Outcome(c, setField(c, a.Name, "home", a.Home, hostcmd.Flag(a.Persist, "-m")...))
		}),
		funcs.Define("user.rename", "Change a user's name.", func(c *funcs.Call, a renameArgs) (any, error) {
			if _, taken := findUser(c, a.NewName); taken {
				return nil, state.Failf("User '%s' already exists", a.NewName)
			}
			return hostcmd.Outcome(c, run(c, a.Name, "usermod", "-l", a.NewName))
		}),
	}
	for _, field := range append([]string{"uid", "gid", "shell"}, gecosFields[:]...) {
		all = append(all, funcs.Define("user.ch"+field, "Change a user's "+field+".", func(c *funcs.Call, a settingArgs) (any, error) {
			setting, err := a.get(field)
			if err != nil {
				return nil, err
			}
			return hostcmd.Outcome(c, setField(c, a.Name, field, setting))
		}))
	}
	return all
}
