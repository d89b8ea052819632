package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Resource is one piece of configuration. Its kind says which of this package's Spec types Spec holds.
type Resource struct {
	Kind string          `json:"kind"`
	Name string          `json:"name"`
	Spec json.RawMessage `json:"spec"`
	// Enabled is absent for kinds without a switch. Leave it out to keep the switch as it is.
	Enabled *bool `json:"enabled,omitempty"`
	// Hash changes with the spec. If a resource is applied with one, it must still be the current one.
	Hash string `json:"hash,omitempty"`

	// The masters set the rest.

	// ManagedBy names what the resource belongs to, such as "git-project infra", if it cannot be changed here.
	ManagedBy string `json:"managed_by,omitempty"`
	// Off says why the switch is off.
	Off       string    `json:"off,omitempty"`
	Updated   time.Time `json:"updated,omitzero"`
	UpdatedBy string    `json:"updated_by,omitempty"`
}

// The kinds of resource. The spec of KindGroup is a [GroupSpec], and so on.
const (
	KindEnrollment = "enrollment"
	KindEventRule  = "event-rule"
	KindGitProject = "git-project"
	KindGroup      = "group"
	KindLDAPLogin  = "ldap-login"
	KindLock       = "lock"
	KindOIDCLogin  = "oidc-login"
	KindReturner   = "returner"
	KindRole       = "role"
	KindRunbook    = "runbook"
	KindSavedState = "saved-state"
	KindSchedule   = "schedule"
	KindSettings   = "settings"
	KindUser       = "user"
	KindWindow     = "window"
)

// HiddenSecret is shown in place of a secret. Applying it keeps the secret as it is.
const HiddenSecret = "(hidden)"

// Duration is a length of time as people write it: 90s, 1h30m or 7d.
type Duration string

// Kind describes one kind of resource.
type Kind struct {
	Name   string  `json:"name"`
	About  string  `json:"about"`
	Fields []Field `json:"fields"`
	// Switch is set if the kind runs things, and so is on only while an admin has approved it.
	Switch bool `json:"switch,omitempty"`
	// Write is the right that changes need.
	Write string `json:"write"`
}

// ApplyRequest creates or replaces resources: all of them, or none.
type ApplyRequest struct {
	Resources []Resource `json:"resources"`
	// Create refuses a resource that exists.
	Create bool `json:"create,omitempty"`
	// DryRun checks the resources, and says what would happen.
	DryRun bool `json:"dry_run,omitempty"`
}

// Ref names a resource.
type Ref struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + r.Name }

func (r Ref) path() string {
	return "/resources/" + url.PathEscape(r.Kind) + "/" + url.PathEscape(r.Name)
}

// ResourceChange is what a request did to one resource.
type ResourceChange struct {
	Ref
	Action string `json:"action"`        // created, changed, unchanged, deleted, enabled or disabled
	Off    string `json:"off,omitempty"` // why its switch is now off
}

// SwitchRequest turns a resource on or off.
type SwitchRequest struct {
	Enabled bool `json:"enabled"`
	// Hash, if given, must be the resource's current one, so that what is approved is what was read.
	Hash string `json:"hash,omitempty"`
}

// Kinds describes the kinds of resource.
func (c *Client) Kinds(ctx context.Context) ([]Kind, error) {
	return call[[]Kind](ctx, c, http.MethodGet, "/kinds", nil)
}

// Resources lists the resources of a kind, by name.
func (c *Client) Resources(ctx context.Context, kind string) ([]Resource, error) {
	return call[[]Resource](ctx, c, http.MethodGet, "/resources/"+url.PathEscape(kind), nil)
}

// Resource returns one resource.
func (c *Client) Resource(ctx context.Context, ref Ref) (Resource, error) {
	return call[Resource](ctx, c, http.MethodGet, ref.path(), nil)
}

// Apply creates or replaces resources. The changes also name any others that were turned off.
func (c *Client) Apply(ctx context.Context, request ApplyRequest) ([]ResourceChange, error) {
	return call[[]ResourceChange](ctx, c, http.MethodPost, "/resources", request)
}

// Save applies one resource. spec is the Spec type of its kind.
func (c *Client) Save(ctx context.Context, ref Ref, spec any) ([]ResourceChange, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	return c.Apply(ctx, ApplyRequest{Resources: []Resource{{Kind: ref.Kind, Name: ref.Name, Spec: text}}})
}

// Delete removes resources: all of them, or none.
func (c *Client) Delete(ctx context.Context, refs ...Ref) ([]ResourceChange, error) {
	return call[[]ResourceChange](ctx, c, http.MethodPost, "/resources/delete", refs)
}

// Switch turns a resource on or off.
func (c *Client) Switch(ctx context.Context, ref Ref, request SwitchRequest) ([]ResourceChange, error) {
	return call[[]ResourceChange](ctx, c, http.MethodPost, ref.path()+"/switch", request)
}

// Export gives the resources as HCL, with blocks that import them. The caller closes it.
func (c *Client) Export(ctx context.Context) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, "/export", nil)
}
