package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// RunnerRequest asks for a function of the masters.
type RunnerRequest struct {
	Call
	// Client is "runner", which is the default, or "wheel".
	Client string `json:"client,omitempty"`
	// TimeoutSeconds is how long the runner's jobs wait for a silent node, if not the config's timeout.
	TimeoutSeconds int `json:"timeout_seconds,omitempty"`
	// Async asks for the job id at once.
	Async bool `json:"async,omitempty"`
	// Follow does so only for a runner that outlives a leader, as an orchestration does.
	Follow bool `json:"follow,omitempty"`
}

// RunnerResult is what a runner gave. Its call is recorded as a job.
type RunnerResult struct {
	JID string `json:"jid,omitempty"`
	Tag string `json:"tag,omitempty"` // what the tags of its events begin with
	// Pending is set if the answer did not wait for the result.
	Pending bool `json:"pending,omitempty"`

	// Printed is text that the runner has for a terminal, beside its result.
	Printed string `json:"printed,omitempty"`

	Return       json.RawMessage `json:"return,omitempty"`
	PackedReturn []byte          `json:"return_msgpack,omitempty"`
	Out          string          `json:"out,omitempty"`
	Retcode      int             `json:"retcode"`
}

// CallRunner calls a runner on the masters, as salt-run does. It waits for one that
// outlives a leader through the change.
func (c *Client) CallRunner(ctx context.Context, request RunnerRequest) (RunnerResult, error) {
	request.Follow = true
	result, err := call[RunnerResult](ctx, c, http.MethodPost, "/runners", request)
	if err != nil || request.Async || !result.Pending {
		return result, err
	}
	for _, err := range c.WatchJob(ctx, result.JID, 0) {
		if err != nil {
			return result, err
		}
	}
	return call[RunnerResult](ctx, c, http.MethodGet, "/runners/"+result.JID, nil)
}
