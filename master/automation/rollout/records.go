package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/waves"
)

const (
	orders  consensus.Table[order]  = "rollouts.orders" // by id
	headers consensus.Table[header] = "rollouts"        // by id
	nodes   consensus.Table[node]   = "rollouts.nodes"  // by id and node
	story   consensus.Table[node]   = "rollouts.story"  // by id and number: each node as it changed
)

// What a plan leaves open.
const (
	usualTimeout = time.Minute
	usualHealth  = time.Minute
	usualReboot  = 15 * time.Minute
)

// order is the part of a rollout that never changes.
type order struct {
	Target     string             `cbor:"1,keyasint"`
	TargetType string             `cbor:"2,keyasint"`
	Main       waves.Call         `cbor:"3,keyasint"`
	Options    []byte             `cbor:"4,keyasint,omitempty"`
	Plan       client.RolloutPlan `cbor:"5,keyasint"`
	Health     *waves.Call        `cbor:"6,keyasint,omitempty"`
	Patch      *client.PatchPlan  `cbor:"7,keyasint,omitempty"`
	Caller     caller.Caller      `cbor:"8,keyasint"`
	Revision   string             `cbor:"9,keyasint,omitempty"`
	Override   string             `cbor:"10,keyasint,omitempty"`
}

// header is the part of a rollout that changes with its nodes.
type header struct {
	ID      string        `cbor:"1,keyasint"` // also that of its permit
	Key     string        `cbor:"2,keyasint,omitempty"`
	Created sitewire.Time `cbor:"3,keyasint"`
	Ended   sitewire.Time `cbor:"4,keyasint,omitempty"`
	// State is final once no more nodes may start, which can be before the last has ended.
	State  client.State         `cbor:"5,keyasint"`
	Reason string               `cbor:"6,keyasint,omitempty"`
	Waves  int                  `cbor:"7,keyasint,omitempty"`
	Counts map[client.State]int `cbor:"8,keyasint"`
	Told   int                  `cbor:"9,keyasint,omitempty"` // the length of its story
	// Asking is set while it awaits approval.
	Asking bool `cbor:"10,keyasint,omitempty"`
}

// node is one node's part in a rollout.
type node struct {
	ID     string       `cbor:"1,keyasint"`
	Site   string       `cbor:"2,keyasint,omitempty"`
	Family string       `cbor:"3,keyasint,omitempty"`
	Away   bool         `cbor:"4,keyasint,omitempty"` // at the start
	State  client.State `cbor:"5,keyasint"`
	Wave   int          `cbor:"6,keyasint,omitempty"`
	Place  waves.Place  `cbor:"7,keyasint,omitzero"`
	// Job is the one that is awaited, if any, and Result that of the first stage.
	Job    string        `cbor:"8,keyasint,omitempty"`
	Result string        `cbor:"9,keyasint,omitempty"`
	Reason string        `cbor:"10,keyasint,omitempty"`
	Ended  sitewire.Time `cbor:"11,keyasint,omitempty"`
}

func (n node) end(state client.State, reason string, at sitewire.Time) node {
	n.State, n.Reason, n.Ended, n.Job = state, reason, at, ""
	return n
}

func storyKey(id string, number int) string { return fmt.Sprintf("%s%08x", id, number) }

func seconds(n float64, usual time.Duration) time.Duration {
	return cmp.Or(duration.Seconds(n), usual)
}

func (o order) course() waves.Course {
	course := waves.Course{Main: o.Main, Health: o.Health, HealthWithin: seconds(o.Plan.HealthSeconds, usualHealth)}
	if o.Patch != nil {
		course.Patch = &waves.Patch{Reboot: cmp.Or(o.Patch.Reboot, waves.RebootAuto), Within: seconds(o.Patch.RebootSeconds, usualReboot)}
	}
	return course
}

func (o order) request(on client.Selector, call waves.Call) client.JobRequest {
	return client.JobRequest{Selector: on, Call: client.Call{Function: call.Fun, PackedArgs: call.Args}, Options: o.Options, Override: o.Override}
}

func present(h header, o order) client.Rollout {
	r := client.Rollout{
		ID: h.ID, Selector: client.Selector{Target: o.Target, TargetType: o.TargetType}, Call: client.Call{Function: o.Main.Fun, PackedArgs: o.Main.Args},
		Plan: o.Plan, Patch: o.Patch, User: o.Caller.User, Revision: o.Revision, Created: h.Created.Std(), Ended: h.Ended.Std(),
		State: h.State, Reason: h.Reason, Waves: h.Waves, Counts: h.Counts,
	}
	if h.Asking && h.State == client.Running {
		r.State, r.Reason = client.AwaitingApproval, "it needs a second person: brine job approve "+h.ID
	}
	if o.Health != nil {
		r.Health = &client.Call{Function: o.Health.Fun, PackedArgs: o.Health.Args}
	}
	return r
}

func (n node) present() client.RolloutNode {
	return client.RolloutNode{ID: n.ID, Site: n.Site, State: n.State, Wave: n.Wave, Stage: n.Place.Stage, JID: n.Result, Reason: n.Reason, Ended: n.Ended.Std()}
}
