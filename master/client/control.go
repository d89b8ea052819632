package client

import "time"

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
	Group    string `json:"group" required:"true" ref:"group" help:"The group that it applies to."`
	Zone     string `json:"zone,omitempty" help:"A time zone, such as Europe/Berlin. UTC unless given."`
	Cron     string `json:"cron" required:"true" help:"When it opens: minute, hour, day, month and weekday, as in 0 2 * * sat."`
	Duration string `json:"duration" required:"true" help:"How long it stays open, such as 90m or 2h."`
}

// LockSpec keeps changes off some nodes. It has a group or a target.
type LockSpec struct {
	Group      string `json:"group,omitempty" ref:"group" help:"The group to lock."`
	Target     string `json:"target,omitempty" help:"The nodes to lock, such as db*."`
	TargetType string `json:"target_type,omitempty" help:"The kind of that target, as in Salt. A glob unless given."`
	Owner      string `json:"owner" required:"true" help:"The user who holds the lock, and may go on changing the nodes."`
	Reason     string `json:"reason" required:"true" help:"What those who are refused are told."`
	Expires    string `json:"expires,omitempty" help:"When it ends, such as 2030-01-31T18:00:00Z. Never unless given."`
}

// SettingsName names the one resource of the kind settings.
const SettingsName = "cluster"

// SettingsSpec is the cluster's rules for jobs.
type SettingsSpec struct {
	SecondPerson   *bool  `json:"second_person,omitempty" help:"Whether a red job waits for another user's approval. Unless given, on, except in a cluster that began as salt-master or dev."`
	ApprovalExpiry string `json:"approval_expiry,omitempty" help:"How long a job waits for approval. 24h unless given."`
}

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
