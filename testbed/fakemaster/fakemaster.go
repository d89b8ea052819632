// Package fakemaster is a simulated master for the tests of API clients. Its
// nodes are functions that answer at once, so a test can stage any outcome.
// Start at [Start].
package fakemaster

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/target"
)

// Site is the name of the one site.
const Site = "lab"

// Node is an accepted node.
type Node struct {
	ID string
	// Stuck, if set, is the state in which the node's jobs stay. An Unreachable
	// or Queued node is away.
	Stuck client.State
	// Answer runs a function. Without it, every function returns True.
	Answer func(function string, args []any, kwargs *value.Map) (result any, retcode int)
}

func (n Node) away() bool { return n.Stuck == client.Unreachable || n.Stuck == client.Queued }

// Master serves the API on a Unix socket. Set its fields before calling it.
type Master struct {
	URL      string
	Status   client.Status
	Keys     client.Keys
	Events   []client.Event
	Findings []client.Finding
	Trace    client.Trace
	Pillar   client.PillarExplanation
	Runner   func(client.RunnerRequest) (client.RunnerResult, error)
	// Watched, if set, is called once a job's targets have been sent to a watcher.
	Watched func()

	nodes []Node

	mu       sync.Mutex
	requests []client.JobRequest
	jobs     []client.Job
}

// Start serves until the test ends, and points BRINE_URL at the master and
// SALT_CONFIG_DIR at an empty folder. Give the nodes in the order of their ids.
func Start(t *testing.T, nodes ...Node) *Master {
	t.Helper()
	dir, err := os.MkdirTemp("", "brine") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "api.sock"))
	if err != nil {
		t.Fatal(err)
	}
	m := &Master{URL: "unix:" + listener.Addr().String(), nodes: nodes}
	m.Status.Masters = []client.Master{{Name: "m1", Address: "192.0.2.11:4508", Leader: true, Up: true}}
	m.Status.Sites = []client.Site{{Name: Site, Up: true}}
	for _, node := range nodes {
		m.Keys.Nodes = append(m.Keys.Nodes, client.Key{ID: node.ID, State: client.KeyAccepted, Site: Site})
	}
	server := &http.Server{Handler: m.routes()}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		server.Close()
		serving.Wait()
	})
	t.Setenv("BRINE_URL", m.URL)
	t.Setenv("SALT_CONFIG_DIR", dir)
	return m
}

// Requests lists the jobs that were started, oldest first.
func (m *Master) Requests() []client.JobRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// JID is the id of the nth job, from 1. Each starts a second after the one before.
func JID(n int) string { return moment(n).Format("20060102150405") + "000000" }

func moment(n int) time.Time { return time.Date(2026, time.March, 14, 9, 0, n, 0, time.UTC) }

func (m *Master) match(s client.Selector) (matched []Node, err error) {
	matcher, err := target.Compile(s.Target, s.TargetType, target.Options{})
	if err != nil {
		return nil, &client.Error{Code: client.CodeInvalid, Message: err.Error()}
	}
	for _, node := range m.nodes {
		if ok, _ := matcher.Match(target.Facts{Name: node.ID}); ok {
			matched = append(matched, node)
		}
	}
	return matched, nil
}

func (m *Master) preview(s client.Selector) (preview client.Preview, err error) {
	nodes, err := m.match(s)
	for _, node := range nodes {
		preview.Matched = append(preview.Matched, node.ID)
	}
	if len(nodes) == 0 {
		preview.Reason = fmt.Sprintf("no node matches '%s'", s.Target)
	}
	return preview, err
}

func (m *Master) submit(request client.JobRequest) (client.Job, error) {
	nodes, err := m.match(request.Selector)
	if err == nil && len(nodes) == 0 {
		err = &client.Error{Code: client.CodeNoMatch, Message: fmt.Sprintf("no node matches '%s'", request.Target)}
	}
	if err != nil {
		return client.Job{}, err
	}
	m.requests = append(m.requests, request)
	job := client.Job{
		JID: JID(len(m.requests)), Created: moment(len(m.requests)), User: "root", Origin: "api", State: client.Succeeded,
		Selector: request.Selector, Call: request.Call, Options: request.Options,
		Counts: map[client.State]int{}, Targets: map[string]client.Target{},
	}
	job.TargetType = cmp.Or(job.TargetType, "glob")
	for _, node := range nodes {
		t, err := node.run(request.Call)
		if err != nil {
			return job, err
		}
		job.Targets[t.ID] = t
		if job.Counts[t.State]++; t.State != client.Succeeded {
			job.State = client.Failed
		}
	}
	m.jobs = append(m.jobs, job)
	job.Targets = nil
	return job, nil
}

func (n Node) run(call client.Call) (client.Target, error) {
	t := client.Target{ID: n.ID, Site: Site, State: n.Stuck, Away: n.away(), LastSeen: moment(0), Updated: moment(0)}
	if n.Stuck != "" {
		return t, nil
	}
	data, err := value.Packed(call.PackedArgs).Unpack()
	if err != nil {
		return t, err
	}
	var result any = true
	if n.Answer != nil {
		list, _ := value.Items(data)
		args, kwargs := saltargs.Split(list)
		result, t.Retcode = n.Answer(call.Function, args, kwargs)
	}
	if t.State, t.Success = client.Failed, t.Retcode == 0; t.Success {
		t.State = client.Succeeded
	}
	t.PackedReturn, err = value.Pack(value.From(result))
	return t, err
}

func (m *Master) changeKeys(change client.KeysRequest) (changed []client.Key, _ error) {
	for _, key := range change.Keys {
		i := slices.Index(m.Keys.Nodes, key)
		switch {
		case i < 0:
			continue
		case change.Action == "delete":
			m.Keys.Nodes = slices.Delete(m.Keys.Nodes, i, i+1)
		default:
			m.Keys.Nodes[i].State = client.KeyState(change.Action + "ed")
		}
		changed = append(changed, key)
	}
	return changed, nil
}
