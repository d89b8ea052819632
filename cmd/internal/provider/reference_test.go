package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/brinemesh/brine/testbed/manual"
)

func TestReferenceOfTheProvider(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(New())().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range schemas.Diagnostics {
		t.Fatal(fault.Summary, fault.Detail)
	}
	var page strings.Builder
	section(&page, `provider "brine"`, schemas.Provider)
	for _, name := range slices.Sorted(maps.Keys(schemas.ResourceSchemas)) {
		section(&page, `resource "`+name+`"`, schemas.ResourceSchemas[name])
	}
	for _, name := range slices.Sorted(maps.Keys(schemas.DataSourceSchemas)) {
		section(&page, `data "`+name+`"`, schemas.DataSourceSchemas[name])
	}
	manual.Generated(t, "terraform.md", page.String())
}

func section(page *strings.Builder, title string, schema *tfprotov6.Schema) {
	fmt.Fprintf(page, "\n## %s\n\n| Attribute | Type | Is |\n| --- | --- | --- |\n", title)
	rows(page, "", schema.Block.Attributes)
}

func rows(page *strings.Builder, prefix string, attributes []*tfprotov6.SchemaAttribute) {
	for _, a := range attributes {
		shape := typeName(a.ValueType())
		if a.Required {
			shape += ", required"
		} else if a.Computed {
			shape += ", read-only"
		}
		if a.Sensitive {
			shape += ", sensitive"
		}
		fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, a.Name, shape, strings.NewReplacer("|", `\|`, "*", `\*`).Replace(a.Description))
		if a.NestedType != nil {
			rows(page, prefix+a.Name+".", a.NestedType.Attributes)
		}
	}
}

func typeName(t tftypes.Type) string {
	switch t := t.(type) {
	case tftypes.List:
		return "list of " + typeName(t.ElementType)
	case tftypes.Map:
		return "map of " + typeName(t.ElementType)
	case tftypes.Object:
		return "object"
	}
	return strings.ToLower(strings.TrimPrefix(t.String(), "tftypes."))
}
