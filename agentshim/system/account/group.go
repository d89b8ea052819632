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

type addGroupArgs struct {
	nameArgs
	GID       any  `arg:"gid" help:"Its number; a free one unless given."`
	System    bool `arg:"system" help:"Take the number from the range for the system."`
	NonUnique bool `arg:"non_unique,keyword" help:"Allow a number that another group has."`
}

type memberArgs struct {
	nameArgs
	User string `arg:"username,required" help:"Name of a user."`
}

type membersArgs struct {
	nameArgs
	Members any `arg:"members_list,required" help:"All its members, with commas between them."`
}

func groupFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("group.add", "Create a group.", func(c *funcs.Call, a addGroupArgs) (any, error) {
			return hostcmd.Outcome(c, a.run(c, "groupadd"))
		}),
		funcs.Define("group.chgid", "Change a group's number.", func(c *funcs.Call, a addGroupArgs) (any, error) {
			return hostcmd.Outcome(c, a.run(c, "groupmod"))
		}),
		funcs.Define("group.delete", "Remove a group.", func(c *funcs.Call, a nameArgs) (any, error) {
			return hostcmd.Outcome(c, run(c, a.Name, "groupdel"))
		}),
		funcs.Define("group.adduser", "Add a user to a group.", func(c *funcs.Call, a memberArgs) (any, error) {
			return hostcmd.Outcome(c, run(c, a.Name, "gpasswd", "--add", a.User))
		}),
		funcs.Define("group.deluser", "Take a user out of a group.", func(c *funcs.Call, a memberArgs) (any, error) {
			if group, _ := findGroup(c, a.Name); !slices.Contains(group.Members, a.User) {
				return true, nil
			}
			return hostcmd.Outcome(c, run(c, a.Name, "gpasswd", "--delete", a.User))
		}),
		funcs.Define("group.members", "Replace the members of a group.", func(c *funcs.Call, a membersArgs) (any, error) {
			return hostcmd.Outcome(c, setMembers(c, a.Name, words(a.Members)))
		}),
	}
}

func (a addGroupArgs) run(c *funcs.Call, tool string) error {
	return run(c, a.Name, slices.Concat([]string{tool}, hostcmd.Flag(value.Truthy(a.GID), "-g", value.Text(a.GID)),
		hostcmd.Flag(a.NonUnique && value.Truthy(a.GID), "-o"), hostcmd.Flag(a.System && tool == "groupadd", "-r"))...)
}

func setMembers(c *funcs.Call, group string, members []string) error {
	return run(c, group, "gpasswd", "--members", strings.Join(members, ","))
}

type groupArgs struct {
	addGroupArgs
	AddUsers any `arg:"addusers" help:"Users who must be members."`
	DelUsers any `arg:"delusers" help:"Users who must not be members."`
	Members  any `arg:"members" help:"All its members."`
	localArgs
}

// lacks lists what a group lacks of the arguments.
func (a groupArgs) lacks(group accounts.Group) *value.Map {
	due := &value.Map{}
	if value.Truthy(a.GID) && value.Text(a.GID) != decimal(group.GID) {
		due.Set("gid", a.GID)
	}
	surplus := without(words(a.DelUsers), without(words(a.DelUsers), group.Members))
	if members := words(a.Members); a.Members != nil && len(members) == 0 {
		surplus = group.Members
	} else if a.Members != nil && !sameSet(members, group.Members) {
		due.Set("members", value.From(members))
	}
	if missing := without(words(a.AddUsers), group.Members); len(missing) > 0 {
		due.Set("addusers", value.From(missing))
	}
	if len(surplus) > 0 {
		due.Set("delusers", value.From(surplus))
	}
	return due
}

// mend makes the changes that are due, and returns those that remain.
func (a groupArgs) mend(c *funcs.Call, due *value.Map) (*value.Map, error) {
	var err error
	try := func(outcome error) { err = errors.Join(err, attempt(c, outcome)) }
	if due.Has("gid") {
		try(a.run(c, "groupmod"))
	}
	if due.Has("members") {
		try(setMembers(c, a.Name, words(a.Members)))
	}
	for _, user := range value.Strings(due.Get("addusers")) {
		try(run(c, a.Name, "gpasswd", "--add", user))
	}
	for _, user := range value.Strings(due.Get("delusers")) {
		try(run(c, a.Name, "gpasswd", "--delete", user))
	}
	group, _ := findGroup(c, a.Name)
	return a.lacks(group), err
}

func planGroup(c *state.Call, a groupArgs) (state.Plan, error) {
	if a.Members != nil && (a.AddUsers != nil || a.DelUsers != nil) {
		return state.Plan{}, state.Failf(`Error: Conflicting options "members" with "addusers" and/or "delusers" can not be used together. `)
	} else if added := words(a.AddUsers); len(without(added, words(a.DelUsers))) < len(added) {
		return state.Plan{}, state.Failf("Error. Same user(s) can not be added and deleted simultaneously")
	}
	group, exists := findGroup(c.Call, a.Name)
	if !exists {
		return state.Plan{Report: state.Report{Comment: "Group " + a.Name + " set to be added"}, Apply: func() (state.Report, error) { return a.create(c.Call) }}, nil
	}
	due := a.lacks(group)
	if due.Len() == 0 {
		return state.Settled("Group %s is present and up to date", a.Name), nil
	}
	comment := "The following group attributes are set to be changed:\n" + listing(due)
	return state.Plan{Report: state.Report{Comment: comment}, Apply: func() (state.Report, error) {
		left, err := a.mend(c.Call, due)
		if err == nil && left.Len() > 0 {
			return state.Report{Changes: value.MapOf("Failed", left)}, errors.New(comment + "Some changes could not be applied")
		} else if err != nil {
			return state.Report{}, err
		}
		return state.Report{Comment: comment, Changes: value.MapOf("Final", "All changes applied successfully")}, nil
	}}, nil
}

func (a groupArgs) create(c *funcs.Call) (state.Report, error) {
	if other, taken := (accounts.DB{}).Group(c.Ctx, value.Text(a.GID)); taken && !a.NonUnique {
		return state.Report{}, state.Failf("Group %s is not present but gid %d is already taken by group %s", a.Name, other.GID, other.Name)
	}
	if err := a.run(c, "groupadd"); err != nil {
		return withCause(err, "Failed to create new group %s", a.Name)
	}
	if members := append(words(a.Members), words(a.AddUsers)...); len(members) > 0 {
		if err := attempt(c, setMembers(c, a.Name, members)); err != nil {
			return state.Report{}, err
		}
	}
	group, _ := findGroup(c, a.Name)
	if left := a.lacks(group); left.Len() > 0 {
		return state.Report{Changes: value.MapOf("Failed", left)}, state.Failf("Group %s has been created but, some changes could not be applied", a.Name)
	}
	described, err := info(c, "group", a.Name)
	return state.Report{Comment: "New group " + a.Name + " created", Changes: described}, err
}

type noGroupArgs struct {
	nameArgs
	localArgs
}

func planNoGroup(c *state.Call, a noGroupArgs) (state.Plan, error) {
	if _, exists := findGroup(c.Call, a.Name); !exists {
		return state.Settled("Group not present"), nil
	}
	return state.Plan{Report: state.Report{Comment: "Group " + a.Name + " is set for removal"}, Apply: func() (state.Report, error) {
		if err := run(c.Call, a.Name, "groupdel"); err != nil {
			return withCause(err, "Failed to remove group %s", a.Name)
		}
		return state.Report{Comment: "Removed group " + a.Name, Changes: value.MapOf(a.Name, "")}, nil
	}}, nil
}
