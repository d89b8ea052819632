package users

import (
	"context"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/tokens"
)

// bySocket is the login of an ordinary user on a master's machine.
const bySocket = "socket"

// Renew gives a caller who was identified some time ago the rights that they have now,
// or refuses them. Work that goes on after its request calls it before each step.
// The end of a session takes no right away, and the end of a key takes all.
func (d *Directory) Renew(ctx context.Context, who caller.Caller) (now caller.Caller, err error) {
	switch {
	case who.Unattended:
		return who, nil
	case who.Key != "":
		key, found := d.Tokens.KeyByID(who.Key)
		if !found {
			return who, apierr.Forbidden("the key %s, with which %s began this, was revoked or has expired: start again with another", who.Key, who.User)
		}
		now, err = d.ofKey(key)
	case who.Local:
		now, err = d.OfRoot(ctx, who.User)
	case who.Login == bySocket:
		now, err = d.OfLocalUser(ctx, who.User)
	case who.Login != "":
		now, err = d.OfSession(ctx, tokens.Session{User: who.User, Method: who.Login, Groups: who.Groups})
	default: // the masters themselves made this caller
		return who, nil
	}
	if client.HasCode(err, client.CodeUnauthorized) {
		return who, apierr.Forbidden("%v", err)
	} else if err != nil {
		return who, err
	}
	return who.Having(now.Rights)
}
