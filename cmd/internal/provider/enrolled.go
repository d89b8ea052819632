package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/brinemesh/brine/master/client"
)

// enrolled is the resource brine_enrolled_node. The machine joins by itself, so
// only its end is of concern to the masters.
type enrolled struct{ master *client.Client }

type enrolledModel struct {
	Name       string `tfsdk:"name"`
	Enrollment string `tfsdk:"enrollment"`
	Machine    string `tfsdk:"machine"`
}

func (*enrolled) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "brine_enrolled_node"
}

func (e *enrolled) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	e.master, _ = req.ProviderData.(*client.Client)
}

func (*enrolled) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	text := func(about string, modifiers ...planmodifier.String) schema.Attribute {
		return schema.StringAttribute{
			Required: true, Description: about, PlanModifiers: modifiers, Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
		}
	}
	resp.Schema = schema.Schema{Description: "A machine that joins by an enrollment. Destroying this retires its key.", Attributes: map[string]schema.Attribute{
		"name":       text("The id under which the machine joins."),
		"enrollment": text("The enrollment's name. It needs retire = true."),
		"machine":    text("What identifies the machine, such as its instance id. When that changes, the old machine's key is retired.", stringplanmodifier.RequiresReplace()),
	}}
}

func (*enrolled) Create(_ context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.State.Raw = req.Plan.Raw
}

// Update retires nothing: the machine is the same, and still needs its key.
func (*enrolled) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (*enrolled) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (e *enrolled) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var node enrolledModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &node)...); resp.Diagnostics.HasError() {
		return
	}
	switch err := e.master.RetireNode(ctx, node.Enrollment, node.Name); {
	case client.HasCode(err, client.CodeNotFound):
		resp.Diagnostics.AddWarning("No key was retired for "+node.Name, err.Error()+". If `salt-key` lists one, delete it there.")
	case err != nil:
		resp.Diagnostics.AddError("Cannot retire the key of "+node.Name, err.Error())
	}
}
