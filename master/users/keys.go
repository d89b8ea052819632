package users

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

// Limits on API keys and login links.
const (
	KeyLife    = 90 * 24 * time.Hour
	MaxKeyLife = 10 * 365 * 24 * time.Hour
	MaxLabel   = 200
	LinkLife   = time.Hour
)

func noSuchUser(name string) error {
	return apierr.NotFound("there is no user '%.200s': see `brine user list`, or add one with `brine user add`", name)
}

// mayActFor refuses all but an admin, and a user who has logged in themselves:
// a key must not be a way to more than its scope, or to a longer life.
func (d *Directory) mayActFor(ctx context.Context, user, action string) error {
	who := caller.Of(ctx)
	if !who.Rights.Has(access.Admin) && (!who.Account || who.User != user) {
		why := apierr.Forbidden("%s may not do that for %.200s: it takes an admin, or that user logged in and without a key", who.User, user)
		return d.Audit.Refuse(ctx, why, action, user)
	}
	if _, ok := d.users.Find(user); !ok && user != caller.Root {
		return noSuchUser(user)
	}
	return nil
}

// orSelf gives the user that a request names, or else the caller's own.
func orSelf(ctx context.Context, user string) string {
	if who := caller.Of(ctx); user == "" && !who.Local {
		return who.User
	}
	return cmp.Or(user, caller.Root)
}

// CreateKey makes an API key.
func (d *Directory) CreateKey(ctx context.Context, request client.APIKeyRequest) (client.APIKey, error) {
	key := tokens.Key{User: orSelf(ctx, request.User), Scope: access.Right(request.Scope), Label: request.Label}
	if err := d.mayActFor(ctx, key.User, "apikey.create"); err != nil {
		return client.APIKey{}, err
	}
	rights, err := d.accountRights(key.User)
	switch {
	case err != nil:
		return client.APIKey{}, apierr.Invalid("%v", err)
	case key.Scope != "" && !slices.Contains(access.Scopes(), key.Scope):
		return client.APIKey{}, apierr.Invalid("scope must be read, operate, configure or admin, not %.40q", key.Scope)
	case key.Scope != "" && !rights.Has(key.Scope) && (key.Scope != access.Operate || !rights.Has(access.Run)):
		return client.APIKey{}, apierr.Invalid("%s lacks the %s right, and a key never has more than its user: choose another scope or user", key.User, key.Scope)
	case len(key.Label) > MaxLabel:
		return client.APIKey{}, apierr.Invalid("label may have %d bytes", MaxLabel)
	case request.TTLSeconds < 0 || request.TTLSeconds > MaxKeyLife.Seconds():
		return client.APIKey{}, apierr.Invalid("ttl_seconds must be above zero, and at most ten years")
	}
	return d.Tokens.Create(ctx, key, cmp.Or(duration.Seconds(request.TTLSeconds), KeyLife))
}

// keysOf lists the keys that a caller may see and revoke. A key has only itself.
func (d *Directory) keysOf(who caller.Caller) []tokens.Key {
	return slices.DeleteFunc(d.Tokens.Keys(), func(k tokens.Key) bool {
		own := k.ID == who.Key || who.Account && k.User == who.User && !k.Admin
		return !own && !who.Rights.Has(access.Admin)
	})
}

// Keys lists the caller's keys, or for an admin everybody's.
func (d *Directory) Keys(ctx context.Context) []client.APIKey {
	shown := []client.APIKey{}
	for _, k := range d.keysOf(caller.Of(ctx)) {
		shown = append(shown, k.Shown())
	}
	return shown
}

// RevokeKey ends one of those.
func (d *Directory) RevokeKey(ctx context.Context, id string) (client.APIKey, error) {
	for _, k := range d.keysOf(caller.Of(ctx)) {
		if k.ID == id {
			return k.Shown(), d.Tokens.Revoke(ctx, k)
		}
	}
	return client.APIKey{}, apierr.NotFound("`brine apikey list` shows you no key with the id %.40q", id)
}

// CreateLink gives a code that logs a browser in as a user, once.
func (d *Directory) CreateLink(ctx context.Context, user string) (code string, expires time.Time, err error) {
	link := tokens.Session{User: orSelf(ctx, user), Method: ByLink, Makers: caller.Of(ctx).AsMaker(), Link: true}.Lasting(LinkLife)
	if err = d.mayActFor(ctx, link.User, "user.link"); err == nil {
		code, err = d.Tokens.Begin(ctx, link, "", audit.By(ctx).Did("user.link", link.User))
	}
	return code, link.Expires.Std(), err
}
