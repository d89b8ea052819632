package client

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"
)

// KeyState is where a node's key stands.
type KeyState string

// The states of a key. A key is denied when another key holds its id.
const (
	KeyPending  KeyState = "pending"
	KeyAccepted KeyState = "accepted"
	KeyRejected KeyState = "rejected"
	KeyDenied   KeyState = "denied"
)

// Key is a node's public key. An id has one key, and perhaps a denied one too.
type Key struct {
	ID    string   `json:"id"`
	State KeyState `json:"state"`
	Site  string   `json:"site"`
	PEM   string   `json:"pem"`
}

// Keys are all keys.
type Keys struct {
	Nodes []Key `json:"nodes"` // by id
	// Sites holds the public key that each site's nodes know as their master's.
	Sites map[string]string `json:"sites"`
}

// Masters gives the keys of the sites by name, or as "master" if they share one.
func (k Keys) Masters() map[string]string {
	if pems := slices.Compact(slices.Sorted(maps.Values(k.Sites))); len(pems) == 1 {
		return map[string]string{"master": pems[0]}
	}
	return k.Sites
}

// Keys lists the keys.
func (c *Client) Keys(ctx context.Context) (Keys, error) {
	return call[Keys](ctx, c, http.MethodGet, "/keys", nil)
}

// KeysRequest moves keys to a state, or deletes them. Each key is named as it was
// listed, and left alone if it has changed since. Accepting a denied key puts
// it in the place of the key that held its id.
type KeysRequest struct {
	Action string `json:"action"` // "accept", "reject" or "delete"
	Keys   []Key  `json:"keys"`
}

// ChangeKeys applies a change, and returns the keys that it applied to.
func (c *Client) ChangeKeys(ctx context.Context, change KeysRequest) ([]Key, error) {
	return call[[]Key](ctx, c, http.MethodPost, "/keys", change)
}

// Node is an accepted node and its presence.
type Node struct {
	ID       string    `json:"id"`
	Site     string    `json:"site"`
	Up       bool      `json:"up"`
	Relay    string    `json:"relay,omitempty"`
	LastSeen time.Time `json:"last_seen,omitzero"`
}

// Nodes lists the accepted nodes, by id.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	return call[[]Node](ctx, c, http.MethodGet, "/nodes", nil)
}
