package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// RolloutPlan says how a job spreads over its nodes. A size is a number of
// nodes, or a share of them such as "25%".
type RolloutPlan struct {
	// Size is how many nodes run at once; all of them if it is empty.
	Size string `json:"size,omitempty" cbor:"1,keyasint,omitempty"`
	// Sliding gives each place to the next node as soon as it is free, as Salt's
	// batches do. Otherwise a wave starts when the last has ended.
	Sliding bool `json:"sliding,omitempty" cbor:"2,keyasint,omitempty"`
	// Canary is the size of a first wave, all of which must succeed.
	Canary string `json:"canary,omitempty" cbor:"3,keyasint,omitempty"`
	// PerSite is how many nodes of one site run at once.
	PerSite string `json:"per_site,omitempty" cbor:"4,keyasint,omitempty"`
	// WaitSeconds is the rest between waves or, when sliding, of each place.
	WaitSeconds float64 `json:"wait_seconds,omitempty" cbor:"5,keyasint,omitempty"`
	// MaxFailures is how many nodes may fail before no more are started; any number if it is empty.
	MaxFailures string `json:"max_failures,omitempty" cbor:"6,keyasint,omitempty"`
	// TimeoutSeconds is how long to wait for a silent node; 60 if it is zero.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty" cbor:"7,keyasint,omitempty"`
	// HealthSeconds is how long a node may take to pass the health check; 60 if it is zero.
	HealthSeconds float64 `json:"health_seconds,omitempty" cbor:"8,keyasint,omitempty"`
}

// PatchPlan makes a rollout upgrade packages.
type PatchPlan struct {
	// Reboot is "auto" (where the system asks for it; the default), "always" or "never".
	Reboot string `json:"reboot,omitempty" cbor:"1,keyasint,omitempty"`
	// RebootSeconds is how long a node may take to come back; 900 if it is zero.
	RebootSeconds float64 `json:"reboot_seconds,omitempty" cbor:"2,keyasint,omitempty"`
}

// RolloutRequest asks for a rollout of a job or, with Patch and no function, of upgrades.
type RolloutRequest struct {
	JobRequest
	Plan RolloutPlan `json:"plan"`
	// Health is run on each node after the job, until it succeeds and gives other than False.
	Health *Call      `json:"health,omitempty"`
	Patch  *PatchPlan `json:"patch,omitempty"`
}

// The states that a rollout has beside Running, Succeeded and Failed, and its
// nodes beside those and Unreachable.
const (
	Paused  State = "paused"
	Aborted State = "aborted"
	Waiting State = "waiting" // the node's turn has not come
	NotRun  State = "skipped" // the rollout ended before the node's turn
)

// Rollout is a rollout's record.
type Rollout struct {
	ID string `json:"id"`
	Selector
	Call
	Plan   RolloutPlan `json:"plan"`
	Health *Call       `json:"health,omitempty"`
	Patch  *PatchPlan  `json:"patch,omitempty"`

	User     string    `json:"user"`
	Revision string    `json:"revision,omitempty"`
	Created  time.Time `json:"created"`
	Ended    time.Time `json:"ended,omitzero"`
	State    State     `json:"state"`
	// Reason says why no more nodes are being started.
	Reason string        `json:"reason,omitempty"`
	Waves  int           `json:"waves"` // started so far
	Counts map[State]int `json:"counts"`
	Nodes  []RolloutNode `json:"nodes,omitempty"` // by id; not in lists
}

// Size is the number of the rollout's nodes.
func (r Rollout) Size() int { return Job{Counts: r.Counts}.Size() }

// RolloutNode is one node's part in a rollout.
type RolloutNode struct {
	ID    string `json:"id"`
	Site  string `json:"site"`
	State State  `json:"state"`
	Wave  int    `json:"wave,omitempty"` // from 1
	// Stage is what it is doing or failed at, such as "run", "reboot" or "health".
	Stage string `json:"stage,omitempty"`
	// JID is the job that holds its result.
	JID    string    `json:"jid,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Ended  time.Time `json:"ended,omitzero"`
	// Result is its part in that job. Only a watch gives it, once the node has ended.
	Result *Target `json:"result,omitempty"`
}

// RolloutProgress is one line of a rollout's stream: the rollout without its
// nodes, and those that have started, ended or changed stage, oldest first.
type RolloutProgress struct {
	Rollout Rollout       `json:"rollout"`
	Nodes   []RolloutNode `json:"nodes,omitempty"`
	Done    bool          `json:"done,omitempty"`
}

// StartRollout returns once a majority of masters holds the rollout.
func (c *Client) StartRollout(ctx context.Context, request RolloutRequest) (Rollout, error) {
	return call[Rollout](ctx, c, http.MethodPost, "/rollouts", request)
}

// Rollouts lists the rollouts that are kept, newest first.
func (c *Client) Rollouts(ctx context.Context) ([]Rollout, error) {
	return call[[]Rollout](ctx, c, http.MethodGet, "/rollouts", nil)
}

// Rollout returns a rollout with its nodes.
func (c *Client) Rollout(ctx context.Context, id string) (Rollout, error) {
	return call[Rollout](ctx, c, http.MethodGet, "/rollouts/"+url.PathEscape(id), nil)
}

// SteerRollout does one of "pause", "resume" and "abort". Nodes that have started run on.
func (c *Client) SteerRollout(ctx context.Context, id, action string) (Rollout, error) {
	return call[Rollout](ctx, c, http.MethodPost, "/rollouts/"+url.PathEscape(id)+"/"+url.PathEscape(action), nil)
}

// WatchRollout yields a rollout's progress from its beginning to its end. It
// carries on through a change of leader, and yields each change of a node once.
func (c *Client) WatchRollout(ctx context.Context, id string) iter.Seq2[RolloutProgress, error] {
	return func(yield func(RolloutProgress, error) bool) {
		seen := map[[3]string]bool{}
		err := resume(ctx, func(heard func()) error {
			for line, err := range stream[RolloutProgress](ctx, c, "/rollouts/"+url.PathEscape(id)+"/watch") {
				if err != nil {
					return err
				}
				heard()
				fresh := line.Nodes[:0]
				for _, n := range line.Nodes {
					if key := [3]string{n.ID, string(n.State), n.Stage}; !seen[key] {
						seen[key], fresh = true, append(fresh, n)
					}
				}
				if line.Nodes = fresh; !yield(line, nil) || line.Done {
					return nil
				}
			}
			return errors.New("the master stopped reporting on the rollout")
		})
		if err != nil {
			yield(RolloutProgress{}, err)
		}
	}
}
