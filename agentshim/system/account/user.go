package account

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/shacrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type userArgs struct {
	addUserArgs
	OptionalGroups  any    `arg:"optional_groups" help:"Groups to be in if they exist."`
	RemoveGroups    bool   `arg:"remove_groups" default:"true" help:"Leave the groups that are not listed, if any are."`
	PersistHome     bool   `arg:"persist_home" help:"Move the old home folder to the new."`
	AllowUIDChange  bool   `arg:"allow_uid_change" help:"Let uid change an existing user."`
	AllowGIDChange  bool   `arg:"allow_gid_change" help:"Let gid change an existing user."`
	Password        string `arg:"password" help:"The password's hash."`
	HashPassword    bool   `arg:"hash_password" help:"password is plain text, to be hashed."`
	EnforcePassword bool   `arg:"enforce_password" default:"true" help:"Undo a change that the user has made to the password."`
	EmptyPassword   bool   `arg:"empty_password" help:"Make the password empty."`
	PasswordLock    any    `arg:"password_lock" help:"Whether the password is locked."`
	Date            any    `arg:"date" help:"Day of the password's last change, counted from 1970."`
	MinDays         any    `arg:"mindays" help:"Days before the password may be changed."`
	MaxDays         any    `arg:"maxdays" help:"Days before it must be changed."`
	WarnDays        any    `arg:"warndays" help:"Days of warning before then."`
	InactDays       any    `arg:"inactdays" help:"Days after then until the account is locked."`
	Expire          any    `arg:"expire" help:"Day on which the account ends, counted from 1970."`
	localArgs
}

// ageing is in the order of ageings.
func (a userArgs) ageing() [len(ageings)]any {
	if !value.Truthy(a.Expire) {
		a.Expire = nil
	}
	return [...]any{a.Date, a.MinDays, a.MaxDays, a.WarnDays, a.InactDays, a.Expire}
}

func planUser(c *state.Call, a userArgs) (plan state.Plan, err error) {
	for _, field := range []any{a.FullName, a.RoomNumber, a.WorkPhone} {
		if strings.Contains(value.Text(field), ",") {
			return plan, state.Failf("Unsupported char ',' in %s", value.Text(field))
		}
	}
	if a.HashPassword && a.Password != "" {
		if a.Password, err = shacrypt.Rehash(a.Password, shadowOf(a.Name).Text("passwd")); err != nil {
			return plan, err
		}
	}
	missing := a.sortGroups(c.Call)
	if plan, err = a.plan(c.Call, strings.Join(missing, ",")); err != nil || missing == nil {
		return plan, err
	}
	// An earlier state may yet make the groups, so only a real run fails.
	if plan.Apply == nil {
		plan.Probe = func() (state.Report, error) { return plan.Report, nil }
	}
	plan.Apply = func() (state.Report, error) {
		return state.Report{}, state.Failf("The following group(s) are not present: %s", strings.Join(missing, ","))
	}
	return plan, nil
}

// sortGroups makes Groups the wanted groups that exist, and returns the required ones that do not.
func (a *userArgs) sortGroups(c *funcs.Call) (missing []string) {
	required := words(a.Groups)
	var present []string
	for i, name := range append(required, words(a.OptionalGroups)...) {
		if _, exists := findGroup(c, name); exists {
			present = append(present, name)
		} else if i < len(required) {
			missing = append(missing, name)
		}
	}
	if a.Groups != nil || present != nil {
		a.Groups = value.From(present)
	}
	return missing
}

func (a userArgs) plan(c *funcs.Call, missing string) (state.Plan, error) {
	user, exists := findUser(c, a.Name)
	if !exists {
		comment := "User " + a.Name + " set to be added"
		if missing != "" {
			comment += " (pending groups: " + missing + ")"
		}
		return state.Plan{Report: state.Report{Comment: comment}, Apply: func() (state.Report, error) { return a.create(c) }}, nil
	}
	if _, own := findGroup(c, a.Name); own && value.Truthy(a.UserGroup) {
		a.GID = a.Name
	}
	due := a.lacks(c, user)
	if err := a.permits(user, due); err != nil || due.Len() == 0 {
		return state.Settled("User %s is present and up to date", a.Name), err
	}
	comment := "The following user attributes are set to be changed:\n" + listing(due)
	if missing != "" {
		comment += "groups (pending creation): " + missing + "\n"
	}
	return state.Plan{Report: state.Report{Comment: comment}, Apply: func() (state.Report, error) { return a.update(c, user, due) }}, nil
}

// lacks lists what a user lacks of the arguments, in Salt's order and without secrets.
func (a userArgs) lacks(c *funcs.Call, user accounts.User) *value.Map {
	due := &value.Map{}
	note := func(key string, wanted any, differs bool) {
		if differs {
			due.Set(key, value.From(wanted))
		}
	}
	primary := cmp.Or(value.Text(a.GID), decimal(user.GID))
	if group, ok := (accounts.DB{}).Group(c.Ctx, primary); ok {
		primary = decimal(group.GID)
	}
	note("uid", a.UID, value.Truthy(a.UID) && value.Text(a.UID) != decimal(user.UID))
	note("gid", a.GID, primary != decimal(user.GID))
	groups, differ := a.compareGroups(c, user, primary)
	note("groups", groups, differ)
	home := cmp.Or(a.Home, user.Home)
	note("home", home, home != user.Home)
	note("homeDoesNotExist", home, a.CreateHome && !hostfs.IsDir(home))
	note("shell", a.Shell, a.Shell != "" && a.Shell != user.Shell)

	shadow := shadowOf(a.Name)
	hash := shadow.Text("passwd")
	note("passwd", redacted, a.Password != "" && !a.EmptyPassword && hash != a.Password && (hash == "!" || a.EnforcePassword))
	note("empty_password", true, a.EmptyPassword && hash != "")
	for _, i := range []int{0, 1, 2, 4, 3, 5} { // Salt lists inactdays before warndays
		wanted := a.ageing()[i]
		note(ageings[i].argument, wanted, wanted != nil && value.Text(wanted) != value.Text(shadow.Get(ageings[i].key)))
	}
	note("password_lock", a.PasswordLock, a.PasswordLock != nil && value.Truthy(a.PasswordLock) != strings.HasPrefix(hash, "!"))

	var gecos [len(gecosFields)]string
	copy(gecos[:], strings.SplitN(user.Gecos, ",", len(gecos)))
	for i, wanted := range a.gecos() {
		note(gecosFields[i], value.Text(wanted), wanted != nil && value.Text(wanted) != gecos[i])
	}
	return due
}

// compareGroups gives the groups that the user is to have beside the primary one.
// It compares them by number, since two names may share one.
func (a userArgs) compareGroups(c *funcs.Call, user accounts.User, primary string) (wanted []string, differ bool) {
	if a.Groups == nil {
		return nil, false
	}
	var have, want []string
	for _, group := range (accounts.DB{}).GroupsOf(c.Ctx, user) {
		asked := slices.Contains(words(a.Groups), group.Name)
		if id := decimal(group.GID); id != primary && group.GID != user.GID && (group.Name != a.Name || asked) {
			have = append(have, id)
			if !a.RemoveGroups {
				want, wanted = append(want, id), append(wanted, group.Name)
			}
		}
	}
	for _, name := range words(a.Groups) {
		if group, _ := findGroup(c, name); decimal(group.GID) != primary {
			want, wanted = append(want, decimal(group.GID)), append(wanted, name)
		}
	}
	slices.Sort(wanted)
	return slices.Compact(wanted), !sameSet(have, want)
}

func (a userArgs) permits(user accounts.User, due *value.Map) error {
	var faults []string
	refuse := func(key string, old uint32, allowed bool) {
		if due.Has(key) && !allowed {
			faults = append(faults, fmt.Sprintf("Changing %[1]s (%[2]d -> %[3]s) not permitted, set allow_%[1]s_change to True to force this change. "+
				"Note that this will not change file ownership.", key, old, value.Text(due.Get(key))))
		}
	}
	refuse("uid", user.UID, a.AllowUIDChange)
	if refuse("gid", user.GID, a.AllowGIDChange); faults != nil {
		return hostcmd.Detailed("Encountered error checking for needed changes", faults)
	}
	return nil
}

// set makes one of the changes that lacks lists.
func (a userArgs) set(c *funcs.Call, user accounts.User, key string, wanted any) error {
	if i := slices.IndexFunc(ageings[:], func(field ageing) bool { return field.argument == key }); i >= 0 {
		return run(c, a.Name, "chage", ageings[i].option, value.Text(wanted))
	}
	switch key {
	case "passwd", "password":
		return setPassword(c, a.Name, a.Password)
	case "empty_password":
		return run(c, a.Name, "passwd", "-d")
	case "password_lock":
		return run(c, a.Name, "passwd", map[bool]string{true: "-l", false: "-u"}[value.Truthy(wanted)])
	case "groups":
		return setGroups(c, a.Name, value.Strings(wanted), !a.RemoveGroups)
	case "home":
		return setField(c, a.Name, key, a.Home, hostcmd.Flag(a.PersistHome, "-m")...)
	case "homeDoesNotExist":
		user, _ = findUser(c, user.Name) // its numbers may have just changed
		owner := hostfs.Perms{User: hostfs.User(c.Ctx, int64(user.UID)), Group: hostfs.Group(c.Ctx, int64(user.GID)), Mode: "0755"}
		return hostfs.MkdirAll(value.Text(wanted), owner)
	}
	return setField(c, a.Name, key, value.Text(wanted))
}

func (a userArgs) update(c *funcs.Call, user accounts.User, due *value.Map) (state.Report, error) {
	before, err := info(c, "user", a.Name)
	shadowBefore := shadowOf(a.Name)
	for key, wanted := range due.All() {
		err = errors.Join(err, attempt(c, a.set(c, user, value.Text(key), wanted)))
	}
	after, failed := info(c, "user", a.Name)
	report := state.Report{Comment: "User " + a.Name + " is present and up to date", Changes: changed(before, after)}
	shadow := changed(shadowBefore, shadowOf(a.Name))
	if shadow.Has("passwd") {
		shadow.Set("passwd", redacted)
	}
	if report.Changes.Update(shadow); report.Changes.Len() > 0 {
		report.Comment = "Updated user " + a.Name
	}
	user, _ = findUser(c, a.Name)
	if left := a.lacks(c, user); left.Len() > 0 && err == nil {
		err = state.Failf("These values could not be changed: %s", value.Repr(left))
	}
	return report, errors.Join(err, failed)
}

func changed(before, after *value.Map) *value.Map {
	changes := &value.Map{}
	for key, now := range after.All() {
		if old, _ := before.Lookup(key); !value.Equal(old, now) {
			changes.Set(key, now)
		}
	}
	return changes
}

func (a userArgs) create(c *funcs.Call) (state.Report, error) {
	if err := a.add(c); err != nil {
		return withCause(err, "Failed to create new user %s", a.Name)
	}
	changes, err := info(c, "user", a.Name)
	if err != nil {
		return state.Report{}, err
	}
	if !a.CreateHome {
		changes.Set("home", "")
	}
	set := func(key string, wanted any) {
		if failed := a.set(c, accounts.User{}, key, wanted); failed != nil {
			err = errors.Join(err, state.Failf("User %s created but failed to set %s: %w", a.Name, key, failed))
		}
	}
	if a.EmptyPassword && a.Password == "" {
		changes.Set("password", "")
		set("empty_password", true)
	} else if a.Password != "" && !a.EmptyPassword {
		changes.Set("password", redacted)
		set("password", nil)
	}
	for i, wanted := range a.ageing() {
		if key := ageings[i].argument; value.Truthy(wanted) || wanted != nil && key == "date" {
			changes.Set(key, wanted)
			set(key, wanted)
		}
	}
	if value.Truthy(a.PasswordLock) && !strings.HasPrefix(shadowOf(a.Name).Text("passwd"), "!") {
		set("password_lock", true)
	}
	return state.Report{Comment: "New user " + a.Name + " created", Changes: changes}, err
}
