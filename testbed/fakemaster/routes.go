package fakemaster

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/brinemesh/brine/master/client"
)

func (m *Master) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(*http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			m.mu.Lock()
			defer m.mu.Unlock()
			data, err := answer(r)
			reply(w, data, err)
		})
	}
	handle("GET /status", func(*http.Request) (any, error) { return m.Status, nil })
	handle("GET /doctor", func(*http.Request) (any, error) { return m.Findings, nil })
	handle("POST /trace", func(*http.Request) (any, error) { return m.Trace, nil })
	handle("GET /ca", func(*http.Request) (any, error) {
		return "-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n", nil
	})
	handle("POST /tokens", withBody(func(r client.TokenRequest) (client.Token, error) {
		return client.Token{Token: r.Role + "." + r.Site + r.Name + "." + strconv.Itoa(int(r.TTLSeconds))}, nil
	}))
	handle("GET /keys", func(*http.Request) (any, error) { return m.Keys, nil })
	handle("POST /keys", withBody(m.changeKeys))
	handle("GET /nodes", m.listNodes)
	handle("POST /targets", withBody(m.preview))
	handle("POST /runners", withBody(func(r client.RunnerRequest) (client.RunnerResult, error) { return m.Runner(r) }))
	handle("POST /pillar/explain", func(*http.Request) (any, error) { return m.Pillar, nil })
	handle("POST /jobs", withBody(m.submit))
	handle("GET /jobs", m.listJobs)
	handle("GET /jobs/{jid}", func(r *http.Request) (any, error) { return m.job(r) })
	handle("POST /jobs/{jid}/cancel", func(r *http.Request) (any, error) {
		job, err := m.job(r)
		job.Cancelling = true
		return job, err
	})
	mux.HandleFunc("GET /jobs/{jid}/watch", m.watch)
	mux.HandleFunc("GET /events", m.events)
	return http.StripPrefix("/api/v1", mux)
}

func withBody[In, Out any](answer func(In) (Out, error)) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			return nil, err
		}
		return answer(in)
	}
}

func reply(w http.ResponseWriter, data any, err error) {
	if err != nil {
		refusal := &client.Error{Code: client.CodeInternal, Message: err.Error()}
		errors.As(err, &refusal)
		w.WriteHeader(http.StatusBadRequest)
		data = refusal
	}
	_ = json.NewEncoder(w).Encode(data) // the client has gone
	_ = http.NewResponseController(w).Flush()
}

func (m *Master) listNodes(*http.Request) (any, error) {
	var nodes []client.Node
	for _, node := range m.nodes {
		nodes = append(nodes, client.Node{ID: node.ID, Site: Site, Up: !node.away(), LastSeen: moment(0)})
	}
	return nodes, nil
}

func (m *Master) listJobs(r *http.Request) (any, error) {
	limit, err := strconv.Atoi(r.FormValue("limit"))
	var page []client.Job
	for _, job := range slices.Backward(m.jobs) {
		if before := r.FormValue("before"); len(page) < limit && (before == "" || job.JID < before) {
			job.Targets = nil
			page = append(page, job)
		}
	}
	return page, err
}

func (m *Master) job(r *http.Request) (client.Job, error) {
	for _, job := range m.jobs {
		if job.JID == r.PathValue("jid") {
			return job, nil
		}
	}
	return client.Job{}, &client.Error{Code: client.CodeNotFound, Message: "there is no job " + r.PathValue("jid")}
}

// watch has no patience at all, unless a job is running or the caller will wait for ever.
func (m *Master) watch(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	job, err := m.job(r)
	m.mu.Unlock()
	progress := client.JobProgress{Done: true}
	for _, id := range slices.Sorted(maps.Keys(job.Targets)) {
		t := job.Targets[id]
		progress.Targets = append(progress.Targets, t)
		if t.State == client.Running || t.State.Open() && r.FormValue("patience") == "0" {
			progress.Done = false
		}
	}
	reply(w, progress, err)
	if m.Watched != nil {
		m.Watched()
	}
	if !progress.Done {
		<-r.Context().Done()
	}
}

// events treats all its events as new, and breaks the stream after each that it follows.
func (m *Master) events(w http.ResponseWriter, r *http.Request) {
	after, _ := strconv.Atoi(r.FormValue("after"))
	for _, event := range m.Events {
		if int(event.Cursor) > after {
			if reply(w, event, nil); r.FormValue("follow") == "true" {
				return
			}
		}
	}
}
