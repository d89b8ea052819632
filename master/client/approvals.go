package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// The states of an [Approval]. A job shows the first and the last as its own.
const (
	AwaitingApproval State = "awaiting-approval"
	Approved         State = "approved"
	Rejected         State = "rejected"
)

// Approval is a second person's say on a job, or on all the jobs of a rollout.
// It binds their functions, arguments, nodes and revision.
type Approval struct {
	// ID is a job's id, or has that form.
	ID string `json:"id"`
	// Subject says what it is for, if not for one job.
	Subject string `json:"subject,omitempty"`
	Selector
	Calls    []Call    `json:"calls"`
	Nodes    []string  `json:"nodes,omitempty"` // not in lists
	Size     int       `json:"size"`            // the number of nodes
	Revision string    `json:"revision"`
	Risk     string    `json:"risk"`
	Findings []Hazard  `json:"findings,omitempty"`
	Override string    `json:"override,omitempty"`
	User     string    `json:"user"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`
	// State is awaiting-approval, approved, rejected, cancelled or expired.
	State     State     `json:"state"`
	DecidedBy string    `json:"decided_by,omitempty"`
	Decided   time.Time `json:"decided,omitzero"`
	Reason    string    `json:"reason,omitempty"`
}

// Hazard is one reason why a job is yellow or red.
type Hazard struct {
	Risk   string `json:"risk"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Reason string `json:"reason"`
}

func (h Hazard) String() string {
	if h.File == "" {
		return h.Reason
	}
	return fmt.Sprintf("%s:%d: %s", h.File, h.Line, h.Reason)
}

// DecisionRequest goes with an approval or a rejection.
type DecisionRequest struct {
	Reason string `json:"reason,omitempty"`
}

// Approvals lists what awaits approval, oldest first.
func (c *Client) Approvals(ctx context.Context) ([]Approval, error) {
	return call[[]Approval](ctx, c, http.MethodGet, "/approvals", nil)
}

// Approval returns an approval with its nodes.
func (c *Client) Approval(ctx context.Context, id string) (Approval, error) {
	return call[Approval](ctx, c, http.MethodGet, "/approvals/"+url.PathEscape(id), nil)
}

// Approve lets another user's job or rollout go ahead.
func (c *Client) Approve(ctx context.Context, id, reason string) (Approval, error) {
	return call[Approval](ctx, c, http.MethodPost, "/jobs/"+url.PathEscape(id)+"/approve", DecisionRequest{reason})
}

// Reject ends a job or a rollout that awaits approval.
func (c *Client) Reject(ctx context.Context, id, reason string) (Approval, error) {
	return call[Approval](ctx, c, http.MethodPost, "/jobs/"+url.PathEscape(id)+"/reject", DecisionRequest{reason})
}

// Verdict is what the gate would do with a job. If it would refuse, Reason says
// why, and the other fields have what was found until then.
type Verdict struct {
	Decision string `json:"decision"` // one of the Would constants
	Preview
	Revision string   `json:"revision,omitempty"`
	Effect   string   `json:"effect"` // read, preview or change
	Risk     string   `json:"risk"`   // none, yellow or red
	Findings []Hazard `json:"findings,omitempty"`
	Holds    []Hold   `json:"holds,omitempty"`
	Notices  []string `json:"notices,omitempty"`
}

// The decisions of a [Verdict].
const (
	WouldRun    = "run"
	WouldWait   = "wait" // for a lock or a window
	WouldAsk    = "approval"
	WouldRefuse = "refuse"
)

// Hold is a lock, or a group with no window open, that is in a change's way.
type Hold struct {
	Kind  string    `json:"kind"` // lock or window
	Name  string    `json:"name"` // of a group's windows, the next to open
	Nodes []string  `json:"nodes"`
	Until time.Time `json:"until,omitzero"`
	Why   string    `json:"why"`
}

// JudgeJob tells what [Client.SubmitJob] would do with a request, and sends nothing.
func (c *Client) JudgeJob(ctx context.Context, request JobRequest) (Verdict, error) {
	return call[Verdict](ctx, c, http.MethodPost, "/jobs/judge", request)
}
