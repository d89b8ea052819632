package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// NodeQuery picks a page of nodes. The zero one picks the first of all.
type NodeQuery struct {
	Selector        // if it has a target
	Text     string // a part of the id, in any case
	Site     string
	Presence string // "up" or "away"
	After    string // the Next of the page before
	Limit    int    // 50 if zero, and at most 1,000
}

// NodePage is some nodes, by id.
type NodePage struct {
	Nodes []NodeFacts `json:"nodes"`
	Next  string      `json:"next,omitempty"` // empty on the last page
}

// NodeFacts is a node with what its last grains say.
type NodeFacts struct {
	Node
	Device  bool   `json:"device,omitempty"`
	OS      string `json:"os,omitempty"`
	Address string `json:"address,omitempty"`
	// Grains are given for one node, and not in pages.
	Grains json.RawMessage `json:"grains,omitempty"`
}

// SearchNodes gives a page of the accepted nodes.
func (c *Client) SearchNodes(ctx context.Context, q NodeQuery) (NodePage, error) {
	query := url.Values{
		"target": {q.Target}, "target_type": {q.TargetType}, "delimiter": {q.Delimiter},
		"text": {q.Text}, "site": {q.Site}, "presence": {q.Presence}, "after": {q.After}, "limit": {strconv.Itoa(q.Limit)},
	}
	return call[NodePage](ctx, c, http.MethodGet, "/nodes/search?"+query.Encode(), nil)
}

// NodeFacts describes one node, with its grains.
func (c *Client) NodeFacts(ctx context.Context, id string) (NodeFacts, error) {
	return call[NodeFacts](ctx, c, http.MethodGet, "/nodes/facts?"+url.Values{"id": {id}}.Encode(), nil)
}

// NodeHistory is some of a node's jobs, newest first.
type NodeHistory struct {
	Jobs []NodeJob `json:"jobs"`
	// Next is empty once the oldest job was looked at. A page can be short, or empty, before that.
	Next string `json:"next,omitempty"`
}

// NodeJob is one node's part in a job.
type NodeJob struct {
	JID      string    `json:"jid"`
	Function string    `json:"function"`
	User     string    `json:"user"`
	Origin   string    `json:"origin"`
	Created  time.Time `json:"created"`
	State    State     `json:"state"`
}

// NodeHistory gives a page of a node's jobs. after is empty, or the Next of the page before.
func (c *Client) NodeHistory(ctx context.Context, id, after string) (NodeHistory, error) {
	return call[NodeHistory](ctx, c, http.MethodGet, "/nodes/history?"+url.Values{"id": {id}, "after": {after}}.Encode(), nil)
}

// ResultPage is a job with a page of its targets. Those that ended badly come first.
type ResultPage struct {
	Job    Job           `json:"job"` // without Targets
	Groups []ResultGroup `json:"groups"`
	Next   string        `json:"next,omitempty"` // empty on the last page
}

// ResultGroup is the targets of one page that stand alike. How long a state took, and when, does not count.
type ResultGroup struct {
	// Likeness is the same for such targets on every page.
	Likeness string   `json:"likeness"`
	Nodes    []string `json:"nodes"`
	Sample   Target   `json:"sample"` // the first of them
}

// JobResults gives a page of a job's results. after is empty, or the Next of the page before.
func (c *Client) JobResults(ctx context.Context, jid, after string) (ResultPage, error) {
	return call[ResultPage](ctx, c, http.MethodGet, "/jobs/"+url.PathEscape(jid)+"/results?"+url.Values{"after": {after}}.Encode(), nil)
}

// WordsRequest is a function with its arguments, each as a word of salt's command line.
type WordsRequest struct {
	Function string   `json:"function"`
	Words    []string `json:"words,omitempty"`
}

// ReadWords reads arguments as salt does, and sends nothing. The call has them packed.
func (c *Client) ReadWords(ctx context.Context, command WordsRequest) (Call, error) {
	return call[Call](ctx, c, http.MethodPost, "/arguments", command)
}
