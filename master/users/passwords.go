package users

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

// The shortest password in characters, and the longest in bytes.
const (
	MinPassword = 8
	MaxPassword = 72
)

const passwords consensus.Table[password] = "users.passwords" // by user

// decoy is a hash of the usual cost that no password has.
const decoy = "$2a$10$................................................decoy"

type password struct {
	Hash   []byte   `cbor:"1,keyasint"`
	Makers []string `cbor:"2,keyasint,omitempty"`
}

type passwordChange struct {
	Password password    `cbor:"1,keyasint"`
	Entry    audit.Entry `cbor:"2,keyasint"` // its object is the user
}

// SetPassword sets a user's password, and ends their sessions.
func (d *Directory) SetPassword(ctx context.Context, user, text string) error {
	if err := d.mayActFor(ctx, user, "user.password"); err != nil {
		return err
	}
	if utf8.RuneCountInString(text) < MinPassword || len(text) > MaxPassword {
		return apierr.Invalid("a password needs %d characters, and may have %d bytes", MinPassword, MaxPassword)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(text), bcrypt.DefaultCost)
	if err == nil {
		_, err = d.setPassword.Submit(ctx, passwordChange{password{hash, caller.Of(ctx).AsMaker()}, audit.By(ctx).Did("user.password", user)})
	}
	return err
}

func (d *Directory) applyPassword(tx *consensus.Tx, in passwordChange) (none struct{}, _ error) {
	name := in.Entry.Object
	switch user, ok := d.users.Get(tx, name); {
	case !ok:
		return none, noSuchUser(name)
	case user.Spec.Login != "":
		return none, apierr.Invalid("%s logs in through %s: change the password there", name, user.Spec.Login)
	}
	passwords.Put(tx, name, in.Password)
	tokens.DropSessions(tx, name)
	audit.Append(tx, in.Entry)
	return none, nil
}

// CheckPassword reports whether that is a user's password, and who else has known it.
// It takes as long for a user who has none.
func (d *Directory) CheckPassword(ctx context.Context, user, text string) (makers []string, ok bool) {
	d.caughtUp(ctx) // it may have just been changed on another master
	var stored password
	if d.Group.View(func(tx *consensus.Tx) { stored, ok = passwords.Get(tx, user) }); !ok {
		stored.Hash = []byte(decoy)
	}
	return stored.Makers, bcrypt.CompareHashAndPassword(stored.Hash, []byte(text)) == nil && ok && len(text) <= MaxPassword
}

type vouching struct {
	Persons []string    `cbor:"1,keyasint,omitempty"` // who may be behind the voucher, if not root
	Entry   audit.Entry `cbor:"2,keyasint"`           // its object is the user
}

// Vouch forgets who made a user's password and keys. It takes root, or an admin
// who is none of those makers, nor the user.
func (d *Directory) Vouch(ctx context.Context, user string) error {
	if _, ok := d.users.Find(user); !ok {
		return noSuchUser(user)
	}
	who := caller.Of(ctx)
	err := who.Need(access.Admin, "vouch for a user")
	if err == nil {
		_, err = d.vouch.Submit(ctx, vouching{who.AsMaker(), audit.By(ctx).Did("user.vouch", user)})
	}
	if client.HasCode(err, client.CodeForbidden) {
		return d.Audit.Refuse(ctx, err, "user.vouch", user)
	}
	return err
}

func applyVouch(tx *consensus.Tx, in vouching) (none struct{}, _ error) {
	user := in.Entry.Object
	stored, hasPassword := passwords.Get(tx, user)
	involved := append([]string{strings.ToLower(user)}, stored.Makers...)
	tokens.EditMakers(tx, user, func(makers []string) []string {
		involved = append(involved, makers...)
		return nil
	})
	if slices.ContainsFunc(in.Persons, func(person string) bool { return slices.Contains(involved, person) }) {
		return none, apierr.Forbidden("%s may be %s, or whoever made their password or keys: ask another admin, or root on a master", in.Entry.User, user)
	}
	if hasPassword {
		passwords.Put(tx, user, password{Hash: stored.Hash})
	}
	tokens.DropSessions(tx, user)
	audit.Append(tx, in.Entry)
	return none, nil
}
