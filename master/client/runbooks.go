package client

import (
	"context"
	"net/http"
	"net/url"
)

// RunbookSpec is a function with a form, which a role may run without holding the function itself.
type RunbookSpec struct {
	Description string         `json:"description,omitempty" help:"What it does, for those who run it."`
	Group       string         `json:"group,omitempty" ref:"group" help:"The group that it runs on, in place of a target."`
	Target      string         `json:"target,omitempty" help:"The nodes that it runs on, in place of a group."`
	TargetType  string         `json:"target_type,omitempty" help:"How the target is read; glob unless given."`
	Function    string         `json:"function" required:"true" help:"The function to run, such as service.restart."`
	Args        []string       `json:"args,omitempty" help:"Its arguments, as on salt's command line. $(name) stands for a field's value."`
	Fields      []RunbookField `json:"fields,omitempty" help:"The form."`
	Batch       string         `json:"batch,omitempty" help:"Run on this many nodes at a time, such as 2 or 25%, and stop at the first failure."`
}

// RunbookField is one input of a runbook's form.
type RunbookField struct {
	Name     string   `json:"name" required:"true" help:"What the arguments call it."`
	Help     string   `json:"help,omitempty" help:"What to fill in."`
	Type     string   `json:"type,omitempty" choices:"string,integer,boolean" help:"The kind of value; string unless given."`
	Required bool     `json:"required,omitempty" help:"It must be filled in."`
	Default  string   `json:"default,omitempty" help:"Its value if it is left out."`
	Choices  []string `json:"choices,omitempty" help:"The only values allowed."`
	Pattern  string   `json:"pattern,omitempty" help:"A regular expression that the whole value must match."`
}

// RunbookRequest is a runbook's form, filled in.
type RunbookRequest struct {
	// Values are strings, or numbers and booleans for fields of those types.
	Values map[string]any `json:"values,omitempty"`
	// Nodes narrows the run to some of the runbook's nodes.
	Nodes []string `json:"nodes,omitempty"`
}

// RunbookRun is what a runbook started: a rollout if it has a batch size, and otherwise a job.
type RunbookRun struct {
	Job     *Job     `json:"job,omitempty"`
	Rollout *Rollout `json:"rollout,omitempty"`
}

// RunRunbook starts a runbook.
func (c *Client) RunRunbook(ctx context.Context, name string, request RunbookRequest) (RunbookRun, error) {
	return call[RunbookRun](ctx, c, http.MethodPost, "/runbooks/"+url.PathEscape(name)+"/run", request)
}
