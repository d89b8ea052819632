package client

import (
	"context"
	"net/http"
)

// Releases says which version of Brine each part of a cluster runs.
type Releases struct {
	Masters []Installation `json:"masters"`
	Relays  []Installation `json:"relays"`
	Nodes   []Installation `json:"nodes"`
	// Warnings say where the order of an upgrade is broken, or one is unfinished.
	Warnings []string `json:"warnings,omitempty"`
}

// Installation is one master, relay or node.
type Installation struct {
	Name string `json:"name"`
	Site string `json:"site,omitempty"`
	Up   bool   `json:"up"`
	// Version is empty for a node that is no agent, and for a master or relay that the leader has not heard from.
	Version string `json:"version,omitempty"`
}

// Releases lists the versions of masters, relays and agents.
func (c *Client) Releases(ctx context.Context) (Releases, error) {
	return call[Releases](ctx, c, http.MethodGet, "/releases", nil)
}
