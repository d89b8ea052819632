package provider

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/brinemesh/brine/master/client"
)

// nodes is the data source brine_nodes.
type nodes struct{ master *client.Client }

type nodesModel struct {
	Group      *string     `tfsdk:"group"`
	Target     *string     `tfsdk:"target"`
	TargetType *string     `tfsdk:"target_type"`
	IDs        []string    `tfsdk:"ids"`
	Nodes      []nodeModel `tfsdk:"nodes"`
}

type nodeModel struct {
	ID   string `tfsdk:"id"`
	Site string `tfsdk:"site"`
	Up   bool   `tfsdk:"up"`
}

func (*nodes) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "brine_nodes"
}

func (n *nodes) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	n.master, _ = req.ProviderData.(*client.Client)
}

func (*nodes) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	target := path.MatchRoot("target")
	resp.Schema = schema.Schema{Description: "Accepted nodes: all, or those of a group or a target.", Attributes: map[string]schema.Attribute{
		"group":       schema.StringAttribute{Optional: true, Description: "A group's name.", Validators: []validator.String{stringvalidator.ConflictsWith(target)}},
		"target":      schema.StringAttribute{Optional: true, Description: "A target, as for salt."},
		"target_type": schema.StringAttribute{Optional: true, Description: "How the target is read; glob unless set.", Validators: []validator.String{stringvalidator.AlsoRequires(target)}},
		"ids":         schema.ListAttribute{Computed: true, ElementType: types.StringType, Description: "Their ids, in order."},
		"nodes": schema.ListNestedAttribute{Computed: true, Description: "The nodes, by id.", NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"id":   schema.StringAttribute{Computed: true, Description: "The node's id."},
			"site": schema.StringAttribute{Computed: true, Description: "Its site."},
			"up":   schema.BoolAttribute{Computed: true, Description: "Whether it is in reach."},
		}}},
	}}
}

func (n *nodes) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model nodesModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &model)...); resp.Diagnostics.HasError() {
		return
	}
	picked, badTarget := n.master.Preview(ctx, model.selector())
	all, err := n.master.Nodes(ctx)
	if err = cmp.Or(badTarget, err); err != nil {
		resp.Diagnostics.AddError("Cannot list the nodes", err.Error())
		return
	}
	slices.Sort(picked.Matched)
	model.IDs, model.Nodes = []string{}, []nodeModel{}
	for _, node := range all {
		if _, matched := slices.BinarySearch(picked.Matched, node.ID); matched {
			model.IDs, model.Nodes = append(model.IDs, node.ID), append(model.Nodes, nodeModel{node.ID, node.Site, node.Up})
		}
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}

func (m nodesModel) selector() client.Selector {
	switch {
	case m.Group != nil:
		return client.Selector{Target: *m.Group, TargetType: "group"}
	case m.TargetType != nil:
		return client.Selector{Target: *m.Target, TargetType: *m.TargetType}
	case m.Target != nil:
		return client.Selector{Target: *m.Target}
	}
	return client.Selector{Target: "*"}
}
