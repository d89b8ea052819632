package client

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
)

// ManagedKind is a kind of resource that Terraform manages.
type ManagedKind struct {
	Name string
	Spec reflect.Type
	// Exported is false for a kind that an export leaves out.
	Exported bool
}

// TerraformType is the kind's name in Terraform, such as brine_saved_state.
func (k ManagedKind) TerraformType() string { return "brine_" + strings.ReplaceAll(k.Name, "-", "_") }

// ManagedKinds lists them. The provider, its reference page and the export derive from it.
func ManagedKinds() []ManagedKind {
	return []ManagedKind{
		{"group", reflect.TypeFor[GroupSpec](), true},
		{"window", reflect.TypeFor[WindowSpec](), true},
		{"saved-state", reflect.TypeFor[SavedStateSpec](), true},
		{"git-project", reflect.TypeFor[GitProjectSpec](), true},
		{"schedule", reflect.TypeFor[ScheduleSpec](), true},
		{"event-rule", reflect.TypeFor[EventRuleSpec](), true},
		{"runbook", reflect.TypeFor[RunbookSpec](), true},
		{"enrollment", reflect.TypeFor[EnrollmentSpec](), false},
	}
}

// Export gives the resources as HCL, with blocks that import them. The caller must close it.
func (c *Client) Export(ctx context.Context) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, "/export", nil)
}
