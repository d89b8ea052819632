package client

import (
	"context"
	"net/http"
)

// ByGroup is the target type of a [Selector] that names a group.
const ByGroup = "group"

// GroupSpec picks the nodes that meet all of its conditions.
type GroupSpec struct {
	Description string   `json:"description,omitempty" help:"What the group is for."`
	Nodes       []string `json:"nodes,omitempty" help:"The ids of its nodes."`
	Pattern     string   `json:"pattern,omitempty" help:"A glob for ids, such as web*."`
	OS          string   `json:"os,omitempty" help:"A glob for the os, os_family or kernel grain, such as Ubuntu, RedHat or Windows."`
	Site        string   `json:"site,omitempty" help:"A glob for the site."`
	Compound    string   `json:"compound,omitempty" help:"A compound target, such as G@role:db and not db9."`
}

// WindowSpec is a time at which a group's nodes may be changed. A group with windows is changed only in one of them.
type WindowSpec struct {
	Group    string   `json:"group" required:"true" ref:"group" help:"The group that it applies to."`
	Zone     string   `json:"zone,omitempty" help:"A time zone, such as Europe/Berlin. UTC unless given."`
	Cron     string   `json:"cron" required:"true" help:"When it opens: minute, hour, day, month and weekday, as in 0 2 * * sat."`
	Duration Duration `json:"duration" required:"true" help:"How long it stays open, such as 90m or 2h."`
}

// LockSpec keeps changes off some nodes. It has a group or a target.
type LockSpec struct {
	Group      string `json:"group,omitempty" ref:"group" help:"The group to lock."`
	Target     string `json:"target,omitempty" help:"The nodes to lock, such as db*."`
	TargetType string `json:"target_type,omitempty" help:"The kind of that target, as in Salt. A glob unless given."`
	Owner      string `json:"owner,omitempty" help:"The user who may lift the lock, as any admin may. Whoever applied it unless given."`
	Reason     string `json:"reason" required:"true" help:"What those who are refused are told."`
	Expires    string `json:"expires,omitempty" help:"When it ends, such as 2030-01-31T18:00:00Z. Never unless given."`
}

// Selector gives the lock's nodes.
func (l LockSpec) Selector() Selector {
	if l.Group != "" {
		return Selector{Target: l.Group, TargetType: ByGroup}
	}
	return Selector{Target: l.Target, TargetType: l.TargetType}
}

// SettingsName names the one resource of the kind settings.
const SettingsName = "cluster"

// SettingsSpec is the cluster's rules for jobs.
type SettingsSpec struct {
	SecondPerson   *bool    `json:"second_person,omitempty" help:"Whether a red job waits for another user's approval. Unless given, on, except in a cluster that began as salt-master or dev."`
	ApprovalExpiry Duration `json:"approval_expiry,omitempty" help:"How long a job waits for approval. 24h unless given."`
}

// Lock is a lock as it stands.
type Lock struct {
	Name string `json:"name"`
	LockSpec
	Size  int    `json:"size"`  // the number of its nodes
	State string `json:"state"` // one of the Lock constants
	// Pending names the sites that have yet to confirm it, and may still release jobs that they hold.
	Pending []string `json:"pending,omitempty"`
}

// The states of a [Lock]. The gate heeds one that is pending too.
const (
	LockPending = "pending"
	LockHeld    = "held"
	LockExpired = "expired"
)

// Locks lists the locks by name. Make and delete them as resources of the kind lock.
func (c *Client) Locks(ctx context.Context) ([]Lock, error) {
	return call[[]Lock](ctx, c, http.MethodGet, "/locks", nil)
}
