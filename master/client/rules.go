package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// Outcome is what came of an event or a slot.
type Outcome string

// The outcomes.
const (
	OutcomeStarted Outcome = "started"
	OutcomeSkipped Outcome = "skipped" // there was no call for it
	OutcomeRefused Outcome = "refused" // by the gate or a limit, or the rule is broken
)

// Automation is a rule or a schedule, from Salt's config or a resource.
type Automation struct {
	// Name is the resource's. In Salt's config it is a reactor's file, or "config:" and a schedule's name.
	Name     string             `json:"name"`
	Trigger  string             `json:"trigger"` // a tag, or times
	Function string             `json:"function,omitempty"`
	Enabled  bool               `json:"enabled"`
	Site     string             `json:"site,omitempty"`
	Problem  string             `json:"problem,omitempty"` // why it cannot run
	Next     time.Time          `json:"next,omitzero"`
	Counts   map[Outcome]uint64 `json:"counts,omitempty"`
}

// Rules is the state of the reactor.
type Rules struct {
	Rules []Automation `json:"rules"`
	// Behind counts the events that it has yet to note as dealt with, and Lost those that passed retention first.
	Behind uint64 `json:"behind"`
	Lost   uint64 `json:"lost"`
}

// Deed is one entry in the history of a rule or a schedule.
type Deed struct {
	Time     time.Time `json:"time"`
	Outcome  Outcome   `json:"outcome"`
	Reason   string    `json:"reason,omitempty"`
	Function string    `json:"function,omitempty"`
	JID      string    `json:"jid,omitempty"`
	// Its cause is a slot, or an event.
	Slot   time.Time `json:"slot,omitzero"`
	Cursor uint64    `json:"cursor,omitempty"`
	Tag    string    `json:"tag,omitempty"`
	Node   string    `json:"node,omitempty"`
}

// SampleEvent is an event to try the rules on.
type SampleEvent struct {
	Tag  string          `json:"tag"`
	Node string          `json:"node,omitempty"` // its sender, if that is a node
	Data json.RawMessage `json:"data,omitempty"`
}

// Trial is one thing that a sample event would lead to.
type Trial struct {
	Rule     string          `json:"rule"`
	Outcome  Outcome         `json:"outcome"`
	Reason   string          `json:"reason,omitempty"`
	Function string          `json:"function,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Target   string          `json:"target,omitempty"`
	Nodes    []string        `json:"nodes,omitempty"`
}

// Rules lists what reacts to events.
func (c *Client) Rules(ctx context.Context) (Rules, error) {
	return call[Rules](ctx, c, http.MethodGet, "/rules", nil)
}

// RuleHistory gives what a rule has lately done, or why not, newest first.
func (c *Client) RuleHistory(ctx context.Context, name string) ([]Deed, error) {
	return call[[]Deed](ctx, c, http.MethodGet, "/rules/history?name="+url.QueryEscape(name), nil)
}

// TryRules says what an event would lead to, also by the rules that are off. It starts nothing.
func (c *Client) TryRules(ctx context.Context, event SampleEvent) ([]Trial, error) {
	return call[[]Trial](ctx, c, http.MethodPost, "/rules/try", event)
}

// Schedules lists what runs by the clock.
func (c *Client) Schedules(ctx context.Context) ([]Automation, error) {
	return call[[]Automation](ctx, c, http.MethodGet, "/schedules", nil)
}

// ScheduleHistory is [Client.RuleHistory] for a schedule.
func (c *Client) ScheduleHistory(ctx context.Context, name string) ([]Deed, error) {
	return call[[]Deed](ctx, c, http.MethodGet, "/schedules/history?name="+url.QueryEscape(name), nil)
}

// Returner is how far a returner has come.
type Returner struct {
	Name    string `json:"name"`   // the resource's, or "config:" and its name in Salt's config
	Behind  uint64 `json:"behind"` // events that it has yet to note as dealt with
	Lost    uint64 `json:"lost"`   // those that passed retention first, or that it could not take
	Problem string `json:"problem,omitempty"`
}

// Returners lists the places outside the cluster that are given events or jobs.
func (c *Client) Returners(ctx context.Context) ([]Returner, error) {
	return call[[]Returner](ctx, c, http.MethodGet, "/returners", nil)
}
