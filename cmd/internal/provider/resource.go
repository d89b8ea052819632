package provider

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/specs"
)

// managed is the Terraform resource of one kind.
type managed struct {
	kind   specs.Kind
	fields []client.Field
	master *client.Client
}

func (m *managed) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = m.kind.TerraformType()
}

func (m *managed) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	m.master, _ = req.ProviderData.(*client.Client)
}

func (m *managed) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("name"), req, resp)
}

func (m *managed) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m.save(ctx, req.Plan.Raw, tftypes.Value{}, &resp.State, &resp.Diagnostics)
}

func (m *managed) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m.save(ctx, req.Plan.Raw, req.State.Raw, &resp.State, &resp.Diagnostics)
}

func (m *managed) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	switch state, err := m.read(ctx, req.State.Raw); {
	case client.HasCode(err, client.CodeNotFound):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.AddError("Cannot read "+m.ref(req.State.Raw).String(), err.Error())
	default:
		resp.State.Raw = state
	}
}

func (m *managed) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	ref := m.ref(req.State.Raw)
	changes, err := m.master.Delete(ctx, ref)
	if err != nil && !client.HasCode(err, client.CodeNotFound) {
		resp.Diagnostics.AddError("Cannot delete "+ref.String(), err.Error())
	}
	warnOfSwitches(changes, &resp.Diagnostics)
}

func (m *managed) ref(state tftypes.Value) client.Ref {
	return client.Ref{Kind: m.kind.Name, Name: as[string](members(state)["name"])}
}

// save applies a plan. prior is zero for a new resource.
func (m *managed) save(ctx context.Context, plan, prior tftypes.Value, state *tfsdk.State, diags *diag.Diagnostics) {
	ref := m.ref(plan)
	spec, err := m.specOf(ctx, plan, prior)
	var changes []client.ResourceChange
	if err == nil {
		wanted := client.Resource{Kind: ref.Kind, Name: ref.Name, Spec: spec}
		changes, err = m.master.Apply(ctx, client.ApplyRequest{Resources: []client.Resource{wanted}, Create: prior.IsNull()})
	}
	if err != nil {
		diags.AddError("Cannot save "+ref.String(), err.Error())
		return
	}
	warnOfSwitches(changes, diags)
	if state.Raw, err = m.read(ctx, plan); err != nil {
		state.Raw = fromJSON(toJSON(plan), plan.Type(), plan) // it exists, and must not be forgotten
		diags.AddError("Cannot read "+ref.String()+" after saving it", err.Error())
	}
}

// specOf gives the spec that a plan asks for. A secret that Terraform has never set stays as it is.
func (m *managed) specOf(ctx context.Context, plan, prior tftypes.Value) (json.RawMessage, error) {
	var held map[string]any
	if !prior.IsNull() {
		var err error
		if _, held, err = m.fetch(ctx, m.ref(prior)); err != nil {
			return nil, err
		}
	}
	spec, planned, before := map[string]any{}, members(plan), members(prior)
	for _, f := range m.fields {
		if spec[f.Name] = toJSON(planned[f.Name]); f.Secret != "" && spec[f.Name] == nil && before[f.Name].IsNull() {
			spec[f.Name] = held[f.Name]
		}
	}
	return json.Marshal(spec)
}

func (m *managed) fetch(ctx context.Context, ref client.Ref) (r client.Resource, spec map[string]any, err error) {
	if r, err = m.master.Resource(ctx, ref); err != nil {
		return r, nil, err
	}
	if r.ManagedBy != "" {
		return r, nil, fmt.Errorf("it belongs to %s, so Terraform cannot manage it", r.ManagedBy)
	}
	err = json.Unmarshal(r.Spec, &spec)
	return r, spec, err
}

// read gives the state that the masters hold.
func (m *managed) read(ctx context.Context, prior tftypes.Value) (tftypes.Value, error) {
	r, held, err := m.fetch(ctx, m.ref(prior))
	if err != nil {
		return prior, err
	}
	// Secrets cannot be read. After a change from elsewhere they are forgotten, so that the next plan sets them again.
	before := members(prior)
	changedElsewhere := before["hash"].IsKnown() && as[string](before["hash"]) != r.Hash
	for _, f := range m.fields {
		if f.Secret == "" || held[f.Name] == nil {
			continue
		}
		if held[f.Name] = toJSON(before[f.Name]); changedElsewhere {
			held[f.Name] = nil
		}
	}
	held["id"], held["name"], held["hash"] = r.Name, r.Name, r.Hash
	if r.Enabled != nil {
		held["enabled"] = *r.Enabled
	}
	for name, format := range scripts {
		if _, wanted := before[name]; wanted {
			script, err := m.master.EnrollmentScript(ctx, r.Name, format)
			if err != nil {
				return prior, err
			}
			held[name] = script.Script
		}
	}
	return fromJSON(held, prior.Type(), prior), nil
}

func warnOfSwitches(changes []client.ResourceChange, diags *diag.Diagnostics) {
	for _, c := range changes {
		if c.Off != "" {
			diags.AddWarning(c.String()+" is off", fmt.Sprintf("%s. An admin turns it on with `brine enable %s`.", c.Off, c.Ref))
		}
	}
}
