package users

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/login/ldapbind"
	"github.com/brinemesh/brine/master/login/sso"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

// The methods of logging in. The last three are followed by a colon and a name.
const (
	ByPassword = "password"
	ByLink     = "link"
	ByLDAP     = "ldap"
	ByOIDC     = "oidc"
	BySalt     = "salt"
)

func splitMethod(method string) (kind, name string) {
	kind, name, _ = strings.Cut(method, ":")
	return kind, name
}

func (d *Directory) defineLogins() {
	d.LDAP = resource.Define(d.Resources, resource.Def[client.LDAPLoginSpec]{
		Name: client.KindLDAPLogin, About: "An LDAP directory whose users may log in.", Read: access.Admin, Write: access.Admin,
		Check: func(_ context.Context, _ string, spec client.LDAPLoginSpec) error {
			_, err := LDAPOf(spec)
			return err
		},
		Saved: func(tx *consensus.Tx, change resource.Change[client.LDAPLoginSpec]) error {
			if change.New == nil {
				return nil
			}
			return d.checkRoles(tx, maps.Values(change.New.Spec.Roles))
		},
	})
	d.OIDC = resource.Define(d.Resources, resource.Def[client.OIDCLoginSpec]{
		Name: client.KindOIDCLogin, About: "An OpenID Connect provider whose users may log in.", Read: access.Admin, Write: access.Admin,
		Check: func(_ context.Context, _ string, spec client.OIDCLoginSpec) error {
			_, err := OIDCOf(spec)
			return err
		},
		Saved: func(tx *consensus.Tx, change resource.Change[client.OIDCLoginSpec]) error {
			if change.New == nil {
				return nil
			}
			return d.checkRoles(tx, maps.Values(change.New.Spec.Roles))
		},
	})
}

// LDAPOf gives the directory that a spec describes.
func LDAPOf(spec client.LDAPLoginSpec) (ldapbind.Directory, error) {
	trust, err := trusting(spec.CA)
	attribute := cmp.Or(spec.NameAttribute, "uid")
	directory := ldapbind.Directory{
		URL: spec.URL, StartTLS: spec.StartTLS, TLS: trust, BindDN: spec.BindDN, BindPassword: spec.BindPassword,
		BaseDN: spec.BaseDN, Scope: 2, NameAttribute: attribute, UserFilter: cmp.Or(spec.UserFilter, "("+attribute+"={{ username }})"),
		GroupBase: spec.BaseDN, GroupFilter: cmp.Or(spec.GroupFilter, "(|(member={{ dn }})(uniqueMember={{ dn }})(memberUid={{ username }}))"), MemberOf: "memberOf",
	}
	return directory, cmp.Or(err, directory.Validate())
}

// OIDCOf gives the provider that a spec describes, without its Redirect.
func OIDCOf(spec client.OIDCLoginSpec) (sso.Provider, error) {
	for _, address := range []string{spec.Issuer, cmp.Or(spec.ConsoleURL, spec.Issuer)} {
		if u, err := url.Parse(address); err != nil || u.Scheme != "https" || u.Host == "" {
			return sso.Provider{}, apierr.Invalid("%.80q is not an https:// address", address)
		}
	}
	trust, err := trusting(spec.CA)
	if len(spec.Scopes) == 0 {
		spec.Scopes = []string{"email", "profile"}
	}
	return sso.Provider{
		Issuer: spec.Issuer, TLS: trust, ClientID: spec.ClientID, ClientSecret: spec.ClientSecret, Scopes: spec.Scopes,
		UserClaim: cmp.Or(spec.UserClaim, "email"), GroupsClaim: cmp.Or(spec.GroupsClaim, "groups"),
	}, err
}

// trusting gives nil, for the system's authorities, if there is no PEM.
func trusting(pem string) (config *tls.Config, err error) {
	if pem != "" {
		config = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			err = errors.New("spec.ca holds no certificate: give the PEM text itself")
		}
	}
	return config, err
}

// rolesByGroup gives a login's table of roles, and whether it still exists.
func (d *Directory) rolesByGroup(tx *consensus.Tx, method string) (map[string]string, bool) {
	kind, name := splitMethod(method)
	if kind == ByLDAP {
		login, ok := d.LDAP.Get(tx, name)
		return login.Spec.Roles, ok
	}
	login, ok := d.OIDC.Get(tx, name)
	return login.Spec.Roles, ok
}
