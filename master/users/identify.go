package users

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

// catchUp is how long a follower waits to learn of a token that it does not know.
const catchUp = 2 * time.Second

// Identify gives the caller who holds a key, an admin token or a session.
func (d *Directory) Identify(ctx context.Context, secret string) (caller.Caller, error) {
	if secret != "" && !tokens.IsKey(secret) {
		session, err := d.Session(ctx, secret, false)
		if err != nil {
			return caller.Caller{}, err
		}
		return d.OfSession(ctx, session)
	}
	key, err := d.Tokens.Key(secret)
	if err != nil && secret != "" && d.caughtUp(ctx) {
		key, err = d.Tokens.Key(secret)
	}
	if err != nil {
		return caller.Caller{}, err
	}
	return d.ofKey(key)
}

func (d *Directory) ofKey(key tokens.Key) (who caller.Caller, err error) {
	who = caller.Caller{User: key.User, Key: key.ID, Scope: key.Scope, Makers: key.Makers, Rights: access.All()}
	if !key.Admin {
		who.Rights, err = d.accountRights(key.User)
	}
	if key.Scope != "" {
		who.Rights = who.Rights.Within(key.Scope)
	}
	return who, err
}

// Session is [tokens.Store.Session], also for one that another master has just begun.
func (d *Directory) Session(ctx context.Context, secret string, link bool) (tokens.Session, error) {
	session, err := d.Tokens.Session(secret, link)
	if err != nil && secret != "" && d.caughtUp(ctx) {
		return d.Tokens.Session(secret, link)
	}
	return session, err
}

func (d *Directory) caughtUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUp)
	defer cancel()
	return !d.Group.IsLeader() && d.Group.Sync(ctx) == nil
}

// OfSession gives the caller who has logged in.
func (d *Directory) OfSession(ctx context.Context, session tokens.Session) (who caller.Caller, err error) {
	who = caller.Caller{User: session.User, Makers: session.Makers}
	switch kind, backend := splitMethod(session.Method); kind {
	case BySalt:
		who.Rights, err = d.externalRights(ctx, backend, session)
	case ByLDAP, ByOIDC:
		d.Group.View(func(tx *consensus.Tx) { who, err = d.ofDirectory(tx, session) })
	default:
		who.Account = true
		who.Rights, err = d.accountRights(session.User)
	}
	who.Login, who.Groups = session.Method, session.Groups
	return who, err
}

// reserved reports whether a name is one that local root goes by.
func reserved(name string) bool {
	name = strings.ToLower(name)
	return name == caller.Root || strings.HasPrefix(name, "sudo_")
}

func shutOut(user string) error {
	return apierr.Unauthorized("the user %s is disabled, or no longer exists: ask an admin", user)
}

func (d *Directory) accountRights(name string) (rights access.Rights, err error) {
	if name == caller.Root {
		return access.All(), nil
	}
	d.Group.View(func(tx *consensus.Tx) {
		if user, ok := d.users.Get(tx, name); ok && !user.Spec.Disabled {
			rights = d.rightsOf(tx, user.Spec.Roles)
		} else {
			err = shutOut(name)
		}
	})
	return rights, err
}

// ofDirectory gives the roles of a user's groups, and those of a user resource that names the same login.
func (d *Directory) ofDirectory(tx *consensus.Tx, session tokens.Session) (caller.Caller, error) {
	byGroup, exists := d.rolesByGroup(tx, session.Method)
	user, _ := d.users.Get(tx, session.User)
	if !exists || user.Spec.Disabled || reserved(session.User) {
		return caller.Caller{}, shutOut(session.User)
	}
	who, roles := caller.Caller{User: session.User, Account: user.Spec.Login == session.Method}, []string{}
	if who.Account {
		roles = user.Spec.Roles
	}
	for _, group := range slices.Concat(session.Groups, []string{"*"}) {
		if role := byGroup[group]; role != "" {
			roles = append(roles, role)
		}
	}
	who.Rights = d.rightsOf(tx, roles)
	return who, nil
}

func (d *Directory) externalRights(ctx context.Context, backend string, session tokens.Session) (access.Rights, error) {
	settings, err := d.Settings(ctx)
	if err != nil {
		return access.Rights{}, err
	}
	if user, _ := d.users.Find(session.User); user.Spec.Disabled || !settings.ExternalAuth.Has(backend) {
		return access.Rights{}, shutOut(session.User)
	}
	return saltRights(access.ExternalEntries(settings.ExternalAuth.Map(backend), session.User, session.Groups, settings.PermissiveACL))
}

func saltRights(entries []any) (access.Rights, error) {
	acl, err := access.FromSalt(entries)
	if len(acl) == 0 {
		return access.Rights{}, err
	}
	return access.Limited(acl), err
}

// OfRoot gives the caller who is root on a master's machine, and wants to be recorded as name.
func (d *Directory) OfRoot(ctx context.Context, name string) (caller.Caller, error) {
	who := caller.Caller{User: name, Local: true, Rights: access.All()}
	if person, bySudo := strings.CutPrefix(name, "sudo_"); bySudo {
		// A master that cannot read the options, as without a quorum, must still serve root.
		if settings, err := d.Settings(ctx); err == nil && settings.SudoACL && settings.PublisherACL.Len() > 0 {
			who.Rights, err = saltRights(access.PublisherEntries(settings.PublisherACL, person))
			return who, err
		}
	}
	return who, tokens.CheckName(name)
}

// OfLocalUser gives the caller who is an ordinary user on a master's machine, with the rights of publisher_acl.
func (d *Directory) OfLocalUser(ctx context.Context, name string) (caller.Caller, error) {
	settings, err := d.Settings(ctx)
	if err != nil {
		return caller.Caller{}, err
	}
	rights, err := saltRights(access.PublisherEntries(settings.PublisherACL, name))
	return caller.Caller{User: name, Login: bySocket, Rights: rights}, err
}
