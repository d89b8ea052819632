package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
	"time"
)

// Status is the health of a cluster.
type Status struct {
	Masters     []Master `json:"masters"`
	Sites       []Site   `json:"sites"`
	PendingKeys int      `json:"pending_keys"`
	Revision    string   `json:"revision,omitempty"`
	JobBytes    int64    `json:"job_bytes"`     // the size of the job history
	MaxJobBytes int64    `json:"max_job_bytes"` // the size at which the oldest jobs go
	Warnings    []string `json:"warnings,omitempty"`
}

// Master is one member of the raft group.
type Master struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Leader  bool   `json:"leader"`
	Up      bool   `json:"up"`
}

// Site is a group of nodes and the relays that serve them.
type Site struct {
	Name    string  `json:"name"`
	Up      bool    `json:"up"`
	Nodes   int     `json:"nodes"`
	NodesUp int     `json:"nodes_up"`
	Relays  []Relay `json:"relays"`
}

// Relay is one relay and its way up.
type Relay struct {
	Name        string    `json:"name"`
	Up          bool      `json:"up"`
	Path        []string  `json:"path,omitempty"` // the relays that forward for it, then its master
	Transport   string    `json:"transport,omitempty"`
	RoundTripMS float64   `json:"round_trip_ms,omitempty"`
	Backlog     int       `json:"backlog"` // records in its spool that the masters lack
	SpoolBytes  int64     `json:"spool_bytes"`
	Shed        int64     `json:"shed,omitempty"`     // events dropped because the spool was filling
	Problem     string    `json:"problem,omitempty"`  // why it takes no new jobs
	Revision    string    `json:"revision,omitempty"` // the one whose files and pillar it holds
	LastContact time.Time `json:"last_contact,omitzero"`
	// BadPillars counts the nodes whose pillar failed to render when it fetched that revision, and BadPillarNode is one.
	BadPillars    int    `json:"bad_pillars,omitempty"`
	BadPillarNode string `json:"bad_pillar_node,omitempty"`
}

// Status reports on the cluster. Without a quorum it gives what one master knows.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "/status", nil)
}

// TokenRequest asks for a token.
type TokenRequest struct {
	// Role is "master" or "relay" for a token that joins one of those, once, or
	// "admin" for a token that calls the API.
	Role       string  `json:"role"`
	Site       string  `json:"site,omitempty"` // for a relay
	Name       string  `json:"name,omitempty"` // for an admin: the user that jobs are recorded under
	TTLSeconds float64 `json:"ttl_seconds,omitempty"`
}

// Token is a new token. The masters keep only its hash.
type Token struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires,omitzero"`
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, request TokenRequest) (Token, error) {
	return call[Token](ctx, c, http.MethodPost, "/tokens", request)
}

// RevokeToken ends the admin tokens of that name, and returns how many there were.
func (c *Client) RevokeToken(ctx context.Context, name string) (int, error) {
	return call[int](ctx, c, http.MethodPost, "/tokens/revoke", TokenRequest{Role: "admin", Name: name})
}

// CA returns the cluster's certificate, as PEM.
func (c *Client) CA(ctx context.Context) (string, error) {
	return call[string](ctx, c, http.MethodGet, "/ca", nil)
}

// Event is one entry of the event log.
type Event struct {
	Cursor     uint64          `json:"cursor"`
	Tag        string          `json:"tag"`
	Time       time.Time       `json:"time"`
	Node       string          `json:"node,omitempty"` // the node that is proved to have sent it
	Data       json.RawMessage `json:"data,omitempty"`
	PackedData []byte          `json:"data_msgpack,omitempty"`
}

// LatestCursor is the cursor that skips every event that is stored so far.
const LatestCursor = -1

// Events yields the events after a cursor; 0 starts at the oldest one kept.
// With follow it then waits for more.
func (c *Client) Events(ctx context.Context, after int64, follow bool) iter.Seq2[Event, error] {
	return stream[Event](ctx, c, "/events?after="+strconv.FormatInt(after, 10)+"&follow="+strconv.FormatBool(follow))
}
