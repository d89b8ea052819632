// Package fakesite is an [endpoint.Site] in memory, for testing the hosts that
// stand between a relay and its nodes.
package fakesite

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// Site records what nodes send. Set its fields before a host uses it.
type Site struct {
	// AutoAccept accepts any key for an id that has none.
	AutoAccept bool
	Tree       endpoint.Files
	// OnPillar and OnCall answer requests; if unset, the pillar holds only the
	// node's id and calls are refused. OnReturn, if set, may fail a return.
	OnPillar func(id string, request endpoint.PillarRequest) (any, error)
	OnCall   func(id, command string, load *value.Map) (any, error)
	OnReturn func(id string, result endpoint.Result) error

	mu      sync.Mutex
	keys    map[string]key
	nodes   map[string]endpoint.Node
	signIns map[string]int
	results map[string][]endpoint.Result
	started map[string][]string
	events  []Event
}

type key struct {
	pem   string
	state endpoint.KeyState
}

// Event is an event that a node fired.
type Event struct {
	Node, Tag string
	Data      any
}

// New returns a site with no keys.
func New() *Site {
	return &Site{
		keys: map[string]key{}, nodes: map[string]endpoint.Node{}, signIns: map[string]int{},
		results: map[string][]endpoint.Result{}, started: map[string][]string{},
	}
}

func (s *Site) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// SetKey files a key under a state.
func (s *Site) SetKey(id, pem string, state endpoint.KeyState) {
	defer s.lock()()
	s.keys[id] = key{pem, state}
}

// KeyState returns where id's key stands, and the key.
func (s *Site) KeyState(id string) (endpoint.KeyState, string) {
	defer s.lock()()
	return s.keys[id].state, s.keys[id].pem
}

// DeleteKey forgets a key and closes its node, as a relay does.
func (s *Site) DeleteKey(id string) {
	s.mu.Lock()
	delete(s.keys, id)
	node := s.nodes[id]
	s.mu.Unlock()
	if node != nil {
		node.Close()
	}
}

// Node returns the node that is attached as id, or nil.
func (s *Site) Node(id string) endpoint.Node {
	defer s.lock()()
	return s.nodes[id]
}

// Attached counts the attached nodes.
func (s *Site) Attached() int {
	defer s.lock()()
	return len(s.nodes)
}

// SignIns counts id's sign-ins, whatever came of them.
func (s *Site) SignIns(id string) int {
	defer s.lock()()
	return s.signIns[id]
}

// Results returns what id has returned, in order.
func (s *Site) Results(id string) []endpoint.Result {
	defer s.lock()()
	return slices.Clone(s.results[id])
}

// Starts returns the jobs that id has reported as begun.
func (s *Site) Starts(id string) []string {
	defer s.lock()()
	return slices.Clone(s.started[id])
}

// Events returns the events of all nodes, in order.
func (s *Site) Events() []Event {
	defer s.lock()()
	return slices.Clone(s.events)
}

// SignIn implements [endpoint.Site].
func (s *Site) SignIn(_ context.Context, id, pem string, _ endpoint.Shown) endpoint.KeyState {
	defer s.lock()()
	s.signIns[id]++
	if _, known := s.keys[id]; !known {
		s.keys[id] = key{pem, endpoint.Pending}
		if s.AutoAccept {
			s.keys[id] = key{pem, endpoint.Accepted}
		}
	}
	if s.keys[id].pem != pem {
		return endpoint.Denied
	}
	return s.keys[id].state
}

// Key implements [endpoint.Site].
func (s *Site) Key(id string) (string, bool) {
	state, pem := s.KeyState(id)
	return pem, state == endpoint.Accepted
}

// Accepted implements [endpoint.Site].
func (s *Site) Accepted() []string {
	defer s.lock()()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.keys)), func(id string) bool { return s.keys[id].state != endpoint.Accepted })
}

// Attach implements [endpoint.Site].
func (s *Site) Attach(id string, node endpoint.Node) {
	defer s.lock()()
	s.nodes[id] = node
}

// Detach implements [endpoint.Site].
func (s *Site) Detach(id string, node endpoint.Node) {
	defer s.lock()()
	if s.nodes[id] == node {
		delete(s.nodes, id)
	}
}

// Started implements [endpoint.Site].
func (s *Site) Started(id, jid string) {
	defer s.lock()()
	s.started[id] = append(s.started[id], jid)
}

// Return implements [endpoint.Site].
func (s *Site) Return(_ context.Context, id string, result endpoint.Result) error {
	if s.OnReturn != nil {
		if err := s.OnReturn(id, result); err != nil {
			return err
		}
	}
	defer s.lock()()
	s.results[id] = append(s.results[id], result)
	return nil
}

// Event implements [endpoint.Site].
func (s *Site) Event(_ context.Context, id, tag string, packed value.Packed) error {
	data, err := packed.Unpack()
	defer s.lock()()
	s.events = append(s.events, Event{id, tag, data})
	return err
}

// Files implements [endpoint.Site].
func (s *Site) Files(context.Context, string) (endpoint.Files, error) {
	if s.Tree == nil {
		return nil, endpoint.ErrRefused
	}
	return s.Tree, nil
}

// Pillar implements [endpoint.Site].
func (s *Site) Pillar(_ context.Context, id string, request endpoint.PillarRequest) (value.Packed, error) {
	if s.OnPillar == nil {
		return value.Pack(value.MapOf("owner", id))
	}
	return pack(s.OnPillar(id, request))
}

// Call implements [endpoint.Site].
func (s *Site) Call(_ context.Context, id, command string, packed value.Packed) (value.Packed, error) {
	load, err := packed.Map()
	if err != nil || s.OnCall == nil {
		return nil, endpoint.ErrRefused
	}
	return pack(s.OnCall(id, command, load))
}

func pack(v any, err error) (value.Packed, error) {
	if err != nil {
		return nil, err
	}
	return value.Pack(v)
}
