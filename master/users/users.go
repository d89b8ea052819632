// Package users keeps users, roles and the ways to log in, and says what the holder
// of a token may do: start at [Directory.Identify]. Rights are worked out anew for
// each request, so a key or a session never has more than its user has now.
package users

import (
	"context"
	"slices"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/policy/access"
)

// Config holds a directory's collaborators.
type Config struct {
	Group     *consensus.Group
	Resources *resource.Store
	Tokens    *tokens.Store
	Audit     *audit.Log
	// Settings gives the Salt options that hold publisher_acl and external_auth.
	Settings func(ctx context.Context) (*saltconf.Master, error)
}

// Directory is safe for concurrent use. Its methods act for the caller that the context carries.
type Directory struct {
	Config
	LDAP resource.Kind[client.LDAPLoginSpec]
	OIDC resource.Kind[client.OIDCLoginSpec]

	users       resource.Kind[client.UserSpec]
	roles       resource.Kind[client.RoleSpec]
	setPassword consensus.Command[passwordChange, struct{}]
	vouch       consensus.Command[vouching, struct{}]
}

// Open defines the kinds and the commands.
func Open(config Config) *Directory {
	d := &Directory{Config: config}
	d.defineUsers()
	d.defineRoles()
	d.defineLogins()
	d.setPassword = consensus.Define(config.Group, "users.password", d.applyPassword)
	d.vouch = consensus.Define(config.Group, "users.vouch", applyVouch)
	return d
}

func (d *Directory) defineUsers() {
	d.users = resource.Define(d.Resources, resource.Def[client.UserSpec]{
		Name: client.KindUser, About: "A person or a program that may call the masters.", Read: access.Admin, Write: access.Admin,
		Check: func(_ context.Context, name string, spec client.UserSpec) error {
			if reserved(name) {
				return apierr.Invalid("that name stands for whoever is root on a master: choose another")
			}
			if kind, provider := splitMethod(spec.Login); spec.Login != "" && (kind != ByLDAP && kind != ByOIDC || provider == "") {
				return apierr.Invalid("spec.login must be ldap:NAME or oidc:NAME, not %.40q", spec.Login)
			}
			return nil
		},
		Saved: func(tx *consensus.Tx, change resource.Change[client.UserSpec]) error {
			if change.New == nil || change.Old != nil && change.Old.Spec.Login != change.New.Spec.Login {
				passwords.Delete(tx, change.Name)
				tokens.DropSessions(tx, change.Name)
			}
			if change.New == nil {
				tokens.DropKeys(tx, change.Name)
				return nil
			}
			return d.checkRoles(tx, slices.Values(change.New.Spec.Roles))
		},
	})
}
