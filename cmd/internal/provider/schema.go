package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/brinemesh/brine/master/client"
)

// scripts maps the attributes that hold an enrollment's script to its formats.
var scripts = map[string]string{"script": client.FormatShell, "powershell": client.FormatPowerShell, "cloud_init": client.FormatCloudInit}

func (m *managed) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := attributesOf(m.fields)
	attributes["name"] = schema.StringAttribute{
		Required: true, Description: "Its name in Brine, by which it is also imported.",
		PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()},
	}
	attributes["id"] = schema.StringAttribute{
		Computed: true, Description: "The same as name.",
		PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
	}
	attributes["hash"] = schema.StringAttribute{Computed: true, Description: "Changes with any of the fields; for `brine enable --hash`."}
	attributes["enabled"] = schema.BoolAttribute{Computed: true, Description: "Whether an admin has turned it on. Null for a kind without a switch."}
	if m.kind.Name == client.KindEnrollment {
		for name, format := range scripts {
			attributes[name] = schema.StringAttribute{Computed: true, Sensitive: true, Description: "The first-boot script, as " + format + ", for an instance's user data."}
		}
	}
	resp.Schema = schema.Schema{Description: "Brine's " + m.kind.Name + " resource.", Attributes: attributes}
}

func attributesOf(fields []client.Field) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for _, f := range fields {
		attributes[f.Name] = attributeOf(f)
	}
	return attributes
}

func attributeOf(f client.Field) schema.Attribute {
	required, optional := f.Required, !f.Required
	switch f.Type {
	case client.TypeText, client.TypeDuration:
		text := schema.StringAttribute{Required: required, Optional: optional, Description: f.Help, Sensitive: f.Secret != ""}
		if len(f.Choices) > 0 {
			text.Description += " One of " + strings.Join(f.Choices, ", ") + "."
			text.Validators = append(text.Validators, stringvalidator.OneOf(f.Choices...))
		}
		return text
	case client.TypeInteger:
		return schema.Int64Attribute{Required: required, Optional: optional, Description: f.Help}
	case client.TypeNumber:
		return schema.Float64Attribute{Required: required, Optional: optional, Description: f.Help}
	case client.TypeBool:
		return schema.BoolAttribute{Required: required, Optional: optional, Description: f.Help}
	case client.TypeTexts:
		return schema.ListAttribute{Required: required, Optional: optional, Description: f.Help, ElementType: types.StringType}
	case client.TypeTextMap:
		return schema.MapAttribute{Required: required, Optional: optional, Description: f.Help, ElementType: types.StringType}
	case client.TypeObject:
		return schema.SingleNestedAttribute{Required: required, Optional: optional, Description: f.Help, Attributes: attributesOf(f.Fields)}
	case client.TypeObjects:
		each := schema.NestedAttributeObject{Attributes: attributesOf(f.Fields)}
		return schema.ListNestedAttribute{Required: required, Optional: optional, Description: f.Help, NestedObject: each}
	}
	panic(fmt.Sprintf("the field %s has the type %s, which the provider lacks", f.Name, f.Type)) // a test builds every schema
}
