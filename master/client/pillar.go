package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// PillarQuery names a value in a node's pillar.
type PillarQuery struct {
	Node string `json:"node"`
	Key  string `json:"key"` // a path such as "app:port"
	// Pillarenv, if set, takes the place of the node's own.
	Pillarenv string `json:"pillarenv,omitempty"`
}

// PillarExplanation tells where a value came from.
type PillarExplanation struct {
	Found bool            `json:"found"`
	Value json.RawMessage `json:"value,omitempty"`
	// Steps holds what each source said about the key, in the order merged.
	Steps []PillarStep `json:"steps"`
	// Nearby lists, for a key that is not found, those of its nearest parent.
	Nearby []string `json:"nearby,omitempty"`
	// Errors holds, in full, what failed to render.
	Errors []string `json:"errors,omitempty"`
}

// PillarStep is what one source said about a key.
type PillarStep struct {
	Source string `json:"source"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	// Key is the key asked about or, where the effect is "removed", its parent.
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
	// Effect is "set" for the final value, "merged" for a part of it, "overridden"
	// for no part, and "removed" for a value that took the place of a parent.
	Effect string `json:"effect"`
}

// ExplainPillar renders a node's pillar from its last grains, and traces one key.
func (c *Client) ExplainPillar(ctx context.Context, query PillarQuery) (PillarExplanation, error) {
	return call[PillarExplanation](ctx, c, http.MethodPost, "/pillar/explain", query)
}
