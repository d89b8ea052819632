// Package accounts looks up a Unix host's users and groups. It reads the files
// in /etc, and asks getent about names that they lack, because a static binary
// cannot load the modules that reach LDAP and its kin.
package accounts

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
)

// User is a line of /etc/passwd.
type User struct {
	Name, Password     string
	UID, GID           uint32
	Gecos, Home, Shell string
}

// Group is a line of /etc/group.
type Group struct {
	Name, Password string
	GID            uint32
	Members        []string
}

// DB is the accounts of the host, or of the system mounted at Root.
type DB struct{ Root string }

// Users lists the users in /etc/passwd.
func (db DB) Users() []User { return parse(db.read("passwd"), 7, userOf) }

// Groups lists the groups in /etc/group.
func (db DB) Groups() []Group { return parse(db.read("group"), 4, groupOf) }

// User finds a user by name or number.
func (db DB) User(ctx context.Context, key string) (User, bool) {
	is := func(u User) bool { return u.Name == key || decimal(u.UID) == key }
	if user, ok := first(db.Users(), is); ok {
		return user, true
	}
	return first(parse(db.getent(ctx, "passwd", key), 7, userOf), is)
}

// Group finds a group by name or number.
func (db DB) Group(ctx context.Context, key string) (Group, bool) {
	is := func(g Group) bool { return g.Name == key || decimal(g.GID) == key }
	if group, ok := first(db.Groups(), is); ok {
		return group, true
	}
	return first(parse(db.getent(ctx, "group", key), 4, groupOf), is)
}

// GroupsOf lists a user's groups, the primary one included, by name.
func (db DB) GroupsOf(ctx context.Context, u User) []Group {
	groups := slices.DeleteFunc(db.Groups(), func(g Group) bool { return !slices.Contains(g.Members, u.Name) })
	ids := []string{decimal(u.GID)}
	if !slices.Contains(db.Users(), u) {
		ids = append(ids, strings.Fields(strings.TrimPrefix(db.getent(ctx, "initgroups", u.Name), u.Name))...)
	}
	for _, id := range ids {
		if group, ok := db.Group(ctx, id); ok {
			groups = append(groups, group)
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(groups, func(a, b Group) bool { return a.Name == b.Name })
}

// read gives "" for a missing file: such a system has no accounts in it.
func (db DB) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(db.Root, "/etc", name))
	return string(text)
}

// getent gives "" for an unknown key, and on systems without getent.
func (db DB) getent(ctx context.Context, database, key string) string {
	if db.Root != "" || key == "" {
		return ""
	}
	text, _ := proc.Output(ctx, "getent", database, "--", key)
	return text
}

func parse[T any](text string, width int, build func([]string) (T, bool)) []T {
	var entries []T
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimRight(line, "\r\n"), ":"); len(fields) == width && line[0] != '#' {
			if entry, ok := build(fields); ok {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func userOf(f []string) (User, bool) {
	uid, uidErr := strconv.ParseUint(f[2], 10, 32)
	gid, gidErr := strconv.ParseUint(f[3], 10, 32)
	return User{f[0], f[1], uint32(uid), uint32(gid), f[4], f[5], f[6]}, uidErr == nil && gidErr == nil
}

func groupOf(f []string) (Group, bool) {
	gid, err := strconv.ParseUint(f[2], 10, 32)
	return Group{f[0], f[1], uint32(gid), strings.FieldsFunc(f[3], func(r rune) bool { return r == ',' })}, err == nil
}

func first[T any](entries []T, is func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(entries, is); i >= 0 {
		return entries[i], true
	}
	return found, false
}

func decimal(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

// UserName gives the name of a user of this host, or the number if it has none.
func UserName(ctx context.Context, uid int64) any {
	if user, ok := (DB{}).User(ctx, strconv.FormatInt(uid, 10)); ok {
		return user.Name
	}
	return uid
}

// GroupName is [UserName] for a group.
func GroupName(ctx context.Context, gid int64) any {
	if group, ok := (DB{}).Group(ctx, strconv.FormatInt(gid, 10)); ok {
		return group.Name
	}
	return gid
}
