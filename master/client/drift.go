package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// Drift is how a node differed from its states when they were last previewed.
type Drift struct {
	ID      string    `json:"id"`
	Site    string    `json:"site"`
	Checked time.Time `json:"checked"`
	// Since is when the oldest of its differences was first seen.
	Since       time.Time      `json:"since,omitzero"`
	Differences []DriftedState `json:"differences,omitempty"`
	// Omitted counts the differences beyond those that are kept.
	Omitted int `json:"omitted,omitempty"`
}

// DriftedState is a state that a preview would change or could not judge, or a preview that failed as a whole.
type DriftedState struct {
	// Preview is the function and arguments that found it, as on a command line.
	Preview  string    `json:"preview"`
	JID      string    `json:"jid"`
	SLS      string    `json:"sls,omitempty"`
	State    string    `json:"state,omitempty"` // its ID
	Function string    `json:"function,omitempty"`
	Name     string    `json:"name,omitempty"`
	Failed   bool      `json:"failed,omitempty"`
	Comment  string    `json:"comment,omitempty"`
	Since    time.Time `json:"since"`
	// Changes is left out if it is large; the job has it.
	Changes json.RawMessage `json:"changes,omitempty"`
}

// DriftReport covers the accepted nodes.
type DriftReport struct {
	Nodes     []Drift  `json:"nodes"` // those that have been previewed, by id
	Unchecked []string `json:"unchecked,omitempty"`
}

// Drift reports which nodes differ from their states.
func (c *Client) Drift(ctx context.Context) (DriftReport, error) {
	return call[DriftReport](ctx, c, http.MethodGet, "/drift", nil)
}

// EnforceRequest asks to apply, on the nodes of a selector that have drifted, what was previewed.
type EnforceRequest struct {
	Selector
	Plan RolloutPlan `json:"plan"`
}

// EnforceDrift starts a rollout for each preview that found a difference.
func (c *Client) EnforceDrift(ctx context.Context, request EnforceRequest) ([]Rollout, error) {
	return call[[]Rollout](ctx, c, http.MethodPost, "/drift/enforce", request)
}
