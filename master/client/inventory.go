package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// InventoryQuery picks nodes, all unless Target is set, and what to say of them.
type InventoryQuery struct {
	Selector
	// Grains are keys such as os or ip4_interfaces:eth0, or * for all. A few common ones unless set.
	Grains []string
}

// InventoryNode is a node as other tools need it.
type InventoryNode struct {
	Node
	// Address is the IP address that the node reports for itself, if any.
	Address string                     `json:"address,omitempty"`
	Groups  []string                   `json:"groups"`
	Grains  map[string]json.RawMessage `json:"grains"`
}

// ScrapeGroup is an entry of Prometheus's service discovery.
type ScrapeGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (q InventoryQuery) values() url.Values {
	return url.Values{"target": {q.Target}, "target_type": {q.TargetType}, "grains": {strings.Join(q.Grains, ",")}}
}

// Inventory lists nodes by id, from what the masters know. It contacts none.
func (c *Client) Inventory(ctx context.Context, q InventoryQuery) ([]InventoryNode, error) {
	return call[[]InventoryNode](ctx, c, http.MethodGet, "/inventory?"+q.values().Encode(), nil)
}

// ScrapeGroups is [Client.Inventory] for Prometheus, whose exporters listen on a port.
func (c *Client) ScrapeGroups(ctx context.Context, q InventoryQuery, port int) ([]ScrapeGroup, error) {
	query := q.values()
	query.Set("port", strconv.Itoa(port))
	return call[[]ScrapeGroup](ctx, c, http.MethodGet, "/inventory/prometheus?"+query.Encode(), nil)
}
