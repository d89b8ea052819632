package client

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// Severity is how much a finding matters.
type Severity string

// The severities, worst first.
const (
	SeverityError   Severity = "error"   // jobs are refused, or a site cannot get them
	SeverityWarning Severity = "warning" // something needs attention
	SeverityNote    Severity = "note"    // it works, and may be meant that way
)

// Finding is one thing that is amiss.
type Finding struct {
	// Code names the kind of finding, and never changes. docs/reference/monitoring.md lists them.
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject,omitempty"` // the master, site or relay
	Cause    string   `json:"cause"`
	Cure     string   `json:"cure"`
}

// Doctor lists what is amiss in the cluster, worst first. What follows from
// another finding is left out. It needs no quorum.
func (c *Client) Doctor(ctx context.Context) ([]Finding, error) {
	return call[[]Finding](ctx, c, http.MethodGet, "/doctor", nil)
}

// TraceRequest asks for the way to a node.
type TraceRequest struct {
	Node string `json:"node"`
	// TimeoutSeconds is how long the node may take to answer: 10 if zero, and at most 60.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

// Trace is the way from the caller to a node.
type Trace struct {
	Node    string `json:"node"`
	Site    string `json:"site,omitempty"`
	Reached bool   `json:"reached"`
	JID     string `json:"jid,omitempty"` // of the ping, if one was sent
	Hops    []Hop  `json:"hops"`
}

// The states of a hop. At most one is broken, and those beyond it are unknown.
const (
	HopOK      = "ok"
	HopBroken  = "broken"
	HopUnknown = "unknown"
)

// Hop is one process on the way to a node.
type Hop struct {
	Role      string `json:"role"` // "master", "leader", "forwarder", "relay" or "node"
	Name      string `json:"name"`
	State     string `json:"state"`
	Transport string `json:"transport,omitempty"`
	// RoundTripMS is between this hop and the one that From names, or the caller if From is empty.
	RoundTripMS float64 `json:"round_trip_ms,omitempty"`
	From        string  `json:"from,omitempty"`
	// Problem and LastHeard are set on the broken hop. LastHeard is zero if the leader has never heard from it.
	Problem   string    `json:"problem,omitempty"`
	LastHeard time.Time `json:"last_heard,omitzero"`
}

// Trace follows the way to a node, and sends it test.ping. A broken way is no error.
func (c *Client) Trace(ctx context.Context, request TraceRequest) (Trace, error) {
	trace, err := call[Trace](ctx, c, http.MethodPost, "/trace", request)
	if err != nil || len(trace.Hops) == 0 {
		return trace, err
	}
	// The first hop is timed here, by a call that any master answers from memory.
	first, began := &trace.Hops[0], time.Now()
	first.Transport, _, _ = strings.Cut(c.config.URL, ":")
	if _, err := c.CA(ctx); err == nil {
		first.RoundTripMS = float64(time.Since(began).Microseconds()) / 1000
	}
	return trace, nil
}
