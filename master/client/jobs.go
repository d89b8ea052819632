package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Selector picks nodes, as Salt's tgt and tgt_type do.
type Selector struct {
	Target     string `json:"target"`                // for a list, ids with commas between
	TargetType string `json:"target_type,omitempty"` // glob if empty; one of Salt's, or [ByGroup]
	Delimiter  string `json:"delimiter,omitempty"`
}

// Call is a function with its arguments.
type Call struct {
	Function string `json:"function"` // several have commas between, and a list of arguments each
	// Args is Salt's argument list: keywords are a last object with "__kwarg__": true.
	Args       json.RawMessage `json:"args,omitempty"`
	PackedArgs []byte          `json:"args_msgpack,omitempty"`
}

// JobRequest asks for a job.
type JobRequest struct {
	Selector
	Call
	// Options holds Salt's other publish fields: ret, ret_config, ret_kwargs,
	// metadata, module_executors and executor_opts.
	Options json.RawMessage `json:"options,omitempty"`
	// QueueSeconds holds the job this long for nodes that are away.
	QueueSeconds float64 `json:"queue_seconds,omitempty"`
	// Subset runs the job on that many of the matching nodes, picked at random.
	Subset int `json:"subset,omitempty"`
	// Override is an admin's reason for going past locks and closed windows.
	Override string `json:"override,omitempty"`
}

// Job is a job's record.
type Job struct {
	JID string `json:"jid"`
	Selector
	Call
	Options json.RawMessage `json:"options,omitempty"` // as in the request

	User     string    `json:"user"`
	Origin   string    `json:"origin"` // "api", "runner", or "node" for a run that a node began
	Revision string    `json:"revision,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Queued   bool      `json:"queued,omitempty"`
	// WithheldResult is set if the caller may not see the arguments and results, which can hold secrets.
	Withheld bool `json:"withheld,omitempty"`
	// OnMasters marks the call of a runner or wheel function, whose one target is the master's id.
	OnMasters bool `json:"on_masters,omitempty"`
	// State is "running" while any target is open; then "succeeded" if all did,
	// "cancelled" if the rest were, and otherwise "failed". A job that needs a
	// second person is first "awaiting-approval", and may end as "rejected".
	State State `json:"state"`
	// Cancelling is set until every site has confirmed a cancellation.
	Cancelling bool              `json:"cancelling,omitempty"`
	Counts     map[State]int     `json:"counts"`
	Targets    map[string]Target `json:"targets,omitempty"` // not in lists

	Risk     string   `json:"risk,omitempty"`     // "yellow" or "red", if it is either
	Findings []Hazard `json:"findings,omitempty"` // the worst few
	Override string   `json:"override,omitempty"`
	// Approval is the id of the [Approval] that the job needs: its own, or its rollout's.
	Approval string `json:"approval,omitempty"`
	// Notices are for whoever submitted the job, and only in that answer.
	Notices []string `json:"notices,omitempty"`
}

// WithheldResult stands in for each result of a job that is [Job.Withheld].
const WithheldResult = "(withheld: it may hold secrets, and takes the operate right)"

// Size is the number of the job's targets.
func (j Job) Size() (n int) {
	for _, count := range j.Counts {
		n += count
	}
	return n
}

// State is where one target of a job stands.
type State string

// The states of a target. A late result can correct Unknown.
const (
	Queued      State = "queued"
	Sent        State = "sent"
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Unreachable State = "unreachable" // it was away, and was not sent the job
	Expired     State = "expired"
	Cancelled   State = "cancelled"
	Unknown     State = "unknown" // it may have run
)

// Open reports whether the target has yet to end.
func (s State) Open() bool { return s == Queued || s == Sent || s == Running }

// Returned reports whether the target has a result.
func (s State) Returned() bool { return s == Succeeded || s == Failed }

// Target is one node's part in a job.
type Target struct {
	ID      string    `json:"id"`
	Site    string    `json:"site"`
	State   State     `json:"state"`
	Updated time.Time `json:"updated"`
	// Reason says why it ended without a result, where the state does not.
	Reason string `json:"reason,omitempty"`
	// Away is set on a target without a result while its node is out of reach,
	// and LastSeen then says when it last was in reach, if ever.
	Away     bool      `json:"away,omitempty"`
	LastSeen time.Time `json:"last_seen,omitzero"`

	Return       json.RawMessage `json:"return,omitempty"`
	PackedReturn []byte          `json:"return_msgpack,omitempty"`
	Retcode      int             `json:"retcode"`
	Success      bool            `json:"success,omitempty"`
	Out          string          `json:"out,omitempty"`
}

// SubmitJob starts a job, and returns once a majority of masters holds it. The
// record that it returns has no Targets.
func (c *Client) SubmitJob(ctx context.Context, request JobRequest) (Job, error) {
	return call[Job](ctx, c, http.MethodPost, "/jobs", request)
}

// IdempotencyHeader carries the key of [Client.SubmitJobOnce].
const IdempotencyHeader = "Idempotency-Key"

// SubmitJobOnce is [Client.SubmitJob] for a request that may be repeated: for a day, the same key gives the same job.
func (c *Client) SubmitJobOnce(ctx context.Context, key string, request JobRequest) (Job, error) {
	once := *c
	once.idempotencyKey = key
	return once.SubmitJob(ctx, request)
}

// Job returns a job with all its targets.
func (c *Client) Job(ctx context.Context, jid string) (Job, error) {
	return call[Job](ctx, c, http.MethodGet, "/jobs/"+url.PathEscape(jid), nil)
}

// CancelJob withdraws a job from the targets that have not been sent it.
func (c *Client) CancelJob(ctx context.Context, jid string) (Job, error) {
	return call[Job](ctx, c, http.MethodPost, "/jobs/"+url.PathEscape(jid)+"/cancel", nil)
}

// JobQuery picks a page of jobs.
type JobQuery struct {
	Before   string // a job id: the last one of the page before
	Limit    int    // 50 if zero, and at most 1,000
	Function string // a glob
	State    State
	Calls    bool // also list the calls of runners and wheel functions
}

// Jobs lists jobs, newest first.
func (c *Client) Jobs(ctx context.Context, q JobQuery) ([]Job, error) {
	query := url.Values{"before": {q.Before}, "limit": {strconv.Itoa(q.Limit)}, "function": {q.Function}, "state": {string(q.State)}, "calls": {strconv.FormatBool(q.Calls)}}
	return call[[]Job](ctx, c, http.MethodGet, "/jobs?"+query.Encode(), nil)
}

// Preview is who a selector picks.
type Preview struct {
	Matched []string `json:"matched"`
	// Undecided nodes are left out because their grains or pillar are unknown.
	Undecided []string `json:"undecided,omitempty"`
	// Strangers are ids that the selector names, and that no accepted key has.
	// A job records them as unreachable.
	Strangers []string `json:"strangers,omitempty"`
	// Reason says why, if nothing matched.
	Reason string `json:"reason,omitempty"`
}

// Preview resolves a selector and sends nothing.
func (c *Client) Preview(ctx context.Context, selector Selector) (Preview, error) {
	return call[Preview](ctx, c, http.MethodPost, "/targets", selector)
}
