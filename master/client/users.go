package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// UserSpec is the spec of a "user". Passwords and keys are set apart from it.
type UserSpec struct {
	Roles       []string `json:"roles" required:"true" help:"viewer, operator, admin, or roles of your own. They add up."`
	Description string   `json:"description,omitempty" help:"Who or what this is."`
	Login       string   `json:"login,omitempty" help:"The way in, as ldap:NAME or oidc:NAME, if it is not a password that Brine keeps."`
	Disabled    bool     `json:"disabled,omitempty" help:"Refuse this user's logins, sessions and keys."`
}

// RoleSpec is the spec of a "role". Its holders may read what a viewer may, and run what it lists.
type RoleSpec struct {
	Description string   `json:"description,omitempty" help:"What the role is for."`
	Functions   []string `json:"functions,omitempty" help:"Functions that may be run, as globs such as pkg.*."`
	Groups      []string `json:"groups,omitempty" ref:"group" help:"The groups of nodes that the functions may run on; every node if there are none."`
	Runners     []string `json:"runners,omitempty" help:"Runners that may be called, as globs. A runner may start jobs on any node."`
	Runbooks    []string `json:"runbooks,omitempty" help:"Runbooks that may be run, as globs."`
}

// LDAPLoginSpec is the spec of an "ldap-login".
type LDAPLoginSpec struct {
	URL           string            `json:"url" required:"true" help:"ldaps://HOST, or ldap://HOST."`
	StartTLS      bool              `json:"start_tls,omitempty" help:"Begin TLS on an ldap:// connection."`
	CA            string            `json:"ca,omitempty" long:"true" help:"The server's authority, as PEM; the system's unless set."`
	BindDN        string            `json:"bind_dn" required:"true" help:"The account that searches, or without a password the user's own DN, with {{ username }}."`
	BindPassword  string            `json:"bind_password,omitempty" secret:"url" help:"The password of the account that searches."`
	BaseDN        string            `json:"base_dn" required:"true" help:"Where users and groups are searched for."`
	NameAttribute string            `json:"name_attribute,omitempty" help:"The attribute that holds a user's name; uid unless set."`
	UserFilter    string            `json:"user_filter,omitempty" help:"Finds the user, with {{ username }}; by name_attribute unless set."`
	GroupFilter   string            `json:"group_filter,omitempty" help:"Finds the user's groups, with {{ username }} or {{ dn }}; by member and memberUid unless set."`
	Roles         map[string]string `json:"roles,omitempty" help:"The role that each group gives its members. The group * is everybody."`
}

// OIDCLoginSpec is the spec of an "oidc-login".
type OIDCLoginSpec struct {
	Issuer       string            `json:"issuer" required:"true" help:"The provider's https:// address."`
	CA           string            `json:"ca,omitempty" long:"true" help:"The provider's authority, as PEM; the system's unless set."`
	ClientID     string            `json:"client_id" required:"true" help:"Brine's id at the provider."`
	ClientSecret string            `json:"client_secret,omitempty" secret:"issuer" help:"Brine's secret at the provider."`
	ConsoleURL   string            `json:"console_url,omitempty" help:"The https:// address at which browsers reach Brine, if a proxy stands between."`
	Scopes       []string          `json:"scopes,omitempty" help:"What to ask for besides openid; email and profile unless set."`
	UserClaim    string            `json:"user_claim,omitempty" help:"The claim that names the user; email unless set."`
	GroupsClaim  string            `json:"groups_claim,omitempty" help:"The claim that lists their groups; groups unless set."`
	Roles        map[string]string `json:"roles,omitempty" help:"The role that each group gives its members. The group * is everybody."`
}

// PasswordRequest sets a user's password, and ends their sessions.
type PasswordRequest struct {
	Password string `json:"password"`
	// Current is needed from anybody but an admin.
	Current string `json:"current,omitempty"`
}

func userPath(user, action string) string { return "/users/" + url.PathEscape(user) + "/" + action }

// SetPassword sets a user's password.
func (c *Client) SetPassword(ctx context.Context, user string, change PasswordRequest) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, userPath(user, "password"), change)
	return err
}

// Vouch records that a user alone holds their password and keys, so that they
// count as a second person also for whoever made those.
func (c *Client) Vouch(ctx context.Context, user string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, userPath(user, "vouch"), nil)
	return err
}

// APIKeyRequest asks for an API key.
type APIKeyRequest struct {
	User       string  `json:"user,omitempty"`  // the caller unless set
	Scope      string  `json:"scope,omitempty"` // read, operate, configure or admin; all that the user may unless set
	Label      string  `json:"label,omitempty"`
	TTLSeconds float64 `json:"ttl_seconds,omitempty"` // 90 days unless set
}

// APIKey describes a key. The masters keep only the hash of its token.
type APIKey struct {
	ID        string    `json:"id"`
	Token     string    `json:"token,omitempty"` // only when it is created
	User      string    `json:"user"`
	Scope     string    `json:"scope,omitempty"`
	Label     string    `json:"label,omitempty"`
	Created   time.Time `json:"created,omitzero"`
	CreatedBy string    `json:"created_by,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
}

// CreateAPIKey makes a key.
func (c *Client) CreateAPIKey(ctx context.Context, request APIKeyRequest) (APIKey, error) {
	return call[APIKey](ctx, c, http.MethodPost, "/apikeys", request)
}

// APIKeys lists the caller's keys, or for an admin all keys and admin tokens.
func (c *Client) APIKeys(ctx context.Context) ([]APIKey, error) {
	return call[[]APIKey](ctx, c, http.MethodGet, "/apikeys", nil)
}

// RevokeAPIKey ends a key.
func (c *Client) RevokeAPIKey(ctx context.Context, id string) (APIKey, error) {
	return call[APIKey](ctx, c, http.MethodPost, "/apikeys/"+url.PathEscape(id)+"/revoke", nil)
}
