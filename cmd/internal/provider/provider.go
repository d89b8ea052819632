// Package provider is the Terraform provider. It has a resource for each of
// [specs.Managed], whose schema is read from the tags of the kind's spec,
// and speaks to the masters only through the public client. Start at [New].
package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	framework "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/specs"
)

type provider struct{}

// New returns the provider.
func New() framework.Provider { return provider{} }

func (provider) Metadata(_ context.Context, _ framework.MetadataRequest, resp *framework.MetadataResponse) {
	resp.TypeName, resp.Version = "brine", version.Brine()
}

func (provider) Schema(_ context.Context, _ framework.SchemaRequest, resp *framework.SchemaResponse) {
	resp.Schema = schema.Schema{Description: "Keeps a Brine cluster's configuration.", Attributes: map[string]schema.Attribute{
		"url":   schema.StringAttribute{Optional: true, Description: "Any master, as https://HOST:4510. BRINE_URL unless set."},
		"token": schema.StringAttribute{Optional: true, Sensitive: true, Description: "An API key, best one with the scope configure. BRINE_TOKEN unless set."},
		"ca":    schema.StringAttribute{Optional: true, Description: "The output of `brine ca`, or a file that holds it. BRINE_CA unless set."},
	}}
}

func (provider) Configure(ctx context.Context, req framework.ConfigureRequest, resp *framework.ConfigureResponse) {
	var given struct {
		URL   types.String `tfsdk:"url"`
		Token types.String `tfsdk:"token"`
		CA    types.String `tfsdk:"ca"`
	}
	if resp.Diagnostics.Append(req.Config.Get(ctx, &given)...); resp.Diagnostics.HasError() {
		return
	}
	if !req.Config.Raw.IsFullyKnown() {
		resp.Diagnostics.AddError("Cannot reach Brine", "The provider's settings are not known until something else is applied: apply that first, with -target.")
		return
	}
	config := client.FromEnv()
	config.URL = cmp.Or(given.URL.ValueString(), config.URL)
	config.Token = cmp.Or(given.Token.ValueString(), config.Token)
	config.CA = cmp.Or(given.CA.ValueString(), config.CA)
	master, err := client.New(config)
	if err != nil {
		resp.Diagnostics.AddError("Cannot reach Brine", err.Error())
		return
	}
	resp.ResourceData, resp.DataSourceData = master, master
}

func (provider) Resources(context.Context) (makers []func() resource.Resource) {
	for _, kind := range specs.Managed() {
		makers = append(makers, func() resource.Resource { return &managed{kind: kind, fields: specs.Fields(kind.Spec)} })
	}
	return append(makers, func() resource.Resource { return &enrolled{} })
}

func (provider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return &nodes{} }}
}
