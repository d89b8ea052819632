package modules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type nameArgs struct {
	Name string `arg:"name,required" help:"Name to look up."`
}

type rootArgs struct {
	Root string `arg:"root" help:"Read the accounts of the system mounted here."`
}

type accountArgs struct {
	nameArgs
	rootArgs
}

type uidArgs struct {
	UID int `arg:"uid,required" help:"Number of a user."`
}

type gidArgs struct {
	GID int `arg:"gid,required" help:"Number of a group."`
}

type userArgs struct {
	User string `arg:"user,required" help:"Name of a user."`
}

type groupArgs struct {
	Group string `arg:"group,required" help:"Name of a group."`
}

func accountFuncs() []*funcs.Func {
	var host accounts.DB
	return []*funcs.Func{
		funcs.Define("user.info", "Describe a user; an unknown one gives an empty dict.", func(c *funcs.Call, a accountArgs) (any, error) {
			if user, ok := accounts.DB(a.rootArgs).User(c.Ctx, a.Name); ok && user.Name == a.Name {
				return userInfo(c.Ctx, accounts.DB(a.rootArgs), user), nil
			}
			return &value.Map{}, nil
		}),
		funcs.Define("user.getent", "Describe every local user.", func(c *funcs.Call, a rootArgs) (any, error) {
			return each(accounts.DB(a).Users(), func(u accounts.User) any { return userInfo(c.Ctx, accounts.DB(a), u) }), nil
		}),
		funcs.Define("user.list_users", "List the local users.", func(_ *funcs.Call, a rootArgs) (any, error) {
			names := each(accounts.DB(a).Users(), func(u accounts.User) string { return u.Name })
			slices.Sort(names)
			return names, nil
		}),
		funcs.Define("user.list_groups", "List a user's groups.", func(c *funcs.Call, a nameArgs) (any, error) {
			if user, ok := host.User(c.Ctx, a.Name); ok {
				return groupNames(c.Ctx, host, user), nil
			}
			return &value.List{}, nil
		}),
		funcs.Define("user.primary_group", "Return the name of a user's primary group.", func(c *funcs.Call, a nameArgs) (any, error) {
			if user, ok := host.User(c.Ctx, a.Name); ok {
				return accounts.GroupName(c.Ctx, int64(user.GID)), nil
			}
			return nil, fmt.Errorf("there is no user '%s'", a.Name)
		}),
		funcs.Define("group.info", "Describe a group; an unknown one gives an empty dict.", func(c *funcs.Call, a accountArgs) (any, error) {
			if group, ok := accounts.DB(a.rootArgs).Group(c.Ctx, a.Name); ok && group.Name == a.Name {
				return groupInfo(group), nil
			}
			return &value.Map{}, nil
		}),
		funcs.Define("group.getent", "Describe every local group.", func(_ *funcs.Call, a rootArgs) (any, error) {
			return each(accounts.DB(a).Groups(), groupInfo), nil
		}),
		funcs.Define("file.uid_to_user", "Return a user's name, or the number if it has none.", func(c *funcs.Call, a uidArgs) (any, error) {
			return accounts.UserName(c.Ctx, int64(a.UID)), nil
		}),
		funcs.Define("file.gid_to_group", "Return a group's name, or the number if it has none.", func(c *funcs.Call, a gidArgs) (any, error) {
			return accounts.GroupName(c.Ctx, int64(a.GID)), nil
		}),
		funcs.Define("file.user_to_uid", "Return a user's number, or ''.", func(c *funcs.Call, a userArgs) (any, error) {
			if user, ok := host.User(c.Ctx, a.User); ok {
				return user.UID, nil
			}
			return "", nil
		}),
		funcs.Define("file.group_to_gid", "Return a group's number, or ''.", func(c *funcs.Call, a groupArgs) (any, error) {
			if group, ok := host.Group(c.Ctx, a.Group); ok {
				return group.GID, nil
			}
			return "", nil
		}),
	}
}

func each[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func userInfo(ctx context.Context, db accounts.DB, u accounts.User) *value.Map {
	var gecos [5]string
	copy(gecos[:], strings.SplitN(u.Gecos, ",", len(gecos)))
	return value.MapOf("gid", u.GID, "groups", groupNames(ctx, db, u), "home", u.Home, "name", u.Name,
		"passwd", u.Password, "shell", u.Shell, "uid", u.UID, "fullname", gecos[0], "roomnumber", gecos[1],
		"workphone", gecos[2], "homephone", gecos[3], "other", gecos[4])
}

func groupInfo(g accounts.Group) any {
	return value.MapOf("name", g.Name, "passwd", g.Password, "gid", g.GID, "members", g.Members)
}

func groupNames(ctx context.Context, db accounts.DB, u accounts.User) []string {
	return each(db.GroupsOf(ctx, u), func(g accounts.Group) string { return g.Name })
}
