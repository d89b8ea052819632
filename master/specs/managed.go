package specs

import (
	"reflect"
	"strings"

	"github.com/brinemesh/brine/master/client"
)

// Kind is a kind of resource that Terraform manages.
type Kind struct {
	Name string
	Spec reflect.Type
	// Exported is false for a kind that an export leaves out.
	Exported bool
}

// TerraformType is the kind's name in Terraform, such as brine_saved_state.
func (k Kind) TerraformType() string { return "brine_" + strings.ReplaceAll(k.Name, "-", "_") }

// Managed lists them, each after those that it names. The provider, its reference page and the export derive from it.
func Managed() []Kind {
	return []Kind{
		{client.KindGroup, reflect.TypeFor[client.GroupSpec](), true},
		{client.KindWindow, reflect.TypeFor[client.WindowSpec](), true},
		{client.KindSavedState, reflect.TypeFor[client.SavedStateSpec](), true},
		{client.KindGitProject, reflect.TypeFor[client.GitProjectSpec](), true},
		{client.KindSchedule, reflect.TypeFor[client.ScheduleSpec](), true},
		{client.KindEventRule, reflect.TypeFor[client.EventRuleSpec](), true},
		{client.KindRunbook, reflect.TypeFor[client.RunbookSpec](), true},
		{client.KindEnrollment, reflect.TypeFor[client.EnrollmentSpec](), false},
	}
}
