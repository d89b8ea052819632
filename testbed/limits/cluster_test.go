//go:build linux

package limits

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// lab is a simulated master and relay, with the node web1.
type lab struct {
	*sim.World
	api  *client.Client
	web1 *sim.Node
	made int
}

// inLab also checks that the cluster still works after a trial.
func inLab(t *testing.T, test func(*lab)) {
	sim.Run(t, 1, func(w *sim.World) {
		l := &lab{World: w, api: w.Leader().Client, web1: w.AddNode("web1", w.AddRelay("lab"))}
		test(l)
		_, err := l.api.Status(w.Context())
		w.Must(err)
	})
}

func errOf[T any](_ T, err error) error { return err }

// upTo tries a number of things that stay, by making those that are not there yet.
func upTo(add func(l *lab, i int) error) func(*lab, int) error {
	return func(l *lab, n int) error {
		for ; l.made < n; l.made++ {
			if err := add(l, l.made); err != nil {
				return err
			}
		}
		return nil
	}
}

// sized packs what shape makes of a text, which is so long that the whole has n bytes.
func sized(n int, shape func(string) any) value.Packed {
	packed, _ := value.Pack(shape(text(n)))
	packed, _ = value.Pack(shape(text(n - (len(packed) - n))))
	return packed
}

func asArgs(s string) any { return value.NewList(s) }

func (l *lab) save(kind, name string, spec any) error {
	return errOf(l.api.Save(l.Context(), client.Ref{Kind: kind, Name: name}, spec))
}

// apply saves some groups in one request, each with a description of that size.
func (l *lab) apply(from, count, size int) error {
	var request client.ApplyRequest
	spec, _ := json.Marshal(client.GroupSpec{Pattern: "*", Description: text(size)})
	for i := range count {
		request.Resources = append(request.Resources, client.Resource{Kind: "group", Name: fmt.Sprint("g", from+i), Spec: spec})
	}
	return errOf(l.api.Apply(l.Context(), request))
}

// post sends a request to the master's socket as it is.
func (l *lab) post(path, header, body string) error {
	ip := l.Leader().IP
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return l.Net.Host(ip).Dial(ctx, ip+":1")
	}}
	request, err := http.NewRequestWithContext(l.Context(), http.MethodPost, "http://master/api/v1"+path, strings.NewReader(body))
	l.Must(err)
	request.Header.Set("Filler", header)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusBadRequest {
		return errors.New(string(answer))
	}
	return nil
}

func TestOfClusters(t *testing.T) {
	t.Run("API", func(t *testing.T) { tryEach(t, inLab, ofAPI) })
	t.Run("jobs", func(t *testing.T) { tryEach(t, inLab, ofJobs) })
	t.Run("automation", func(t *testing.T) { tryEach(t, inLab, ofAutomation) })
	t.Run("data", func(t *testing.T) { tryEach(t, inLab, ofData) })
}

const anyTarget = `{"target": "*"}`

var ofAPI = []limit[*lab]{
	{name: "body", at: 32 * miB, want: "larger than 32 MiB", slow: true, try: func(l *lab, n int) error {
		return l.post("/targets", "", strings.Repeat(" ", n-len(anyTarget))+anyTarget)
	}},
	{name: "headers", at: 63 * kiB, over: 72 * kiB, want: "Too Large", try: func(l *lab, n int) error { return l.post("/targets", text(n), anyTarget) }},
	{name: "name of a resource", at: 128, want: "128", try: func(l *lab, n int) error { return l.save("group", text(n), client.GroupSpec{Pattern: "*"}) }},
	{name: "spec", at: miB - 100, over: miB, want: "1048576", try: func(l *lab, n int) error { return l.apply(0, 1, n) }},
	{name: "resources in a request", at: 1000, want: "1000", slow: true, try: func(l *lab, n int) error { return l.apply(0, n, 0) }},
	{name: "bytes of resources in a request", at: 6, want: "6 MiB", slow: true, try: func(l *lab, n int) error { return l.apply(10*n, n, miB-kiB) }},
	{name: "resources of a kind", at: 10, want: "10000", slow: true, try: upTo(func(l *lab, i int) error { return l.apply(1000*i, 1000, 0) })},
	{name: "keys of a user", at: 1000, want: "1000 for one user", slow: true, try: upTo(func(l *lab, _ int) error {
		return errOf(l.api.CreateAPIKey(l.Context(), client.APIKeyRequest{}))
	})},
	{name: "life of a key", at: 3650 * day, want: "ten years", try: func(l *lab, n int) error {
		return errOf(l.api.CreateAPIKey(l.Context(), client.APIKeyRequest{TTLSeconds: float64(n)}))
	}},
	{name: "life of a join token", at: 30 * day, want: "30 days", try: func(l *lab, n int) error {
		return errOf(l.api.CreateToken(l.Context(), client.TokenRequest{Role: "master", TTLSeconds: float64(n)}))
	}},
	{name: "devices in a request", at: 10_000, want: "10000", slow: true, try: func(l *lab, n int) error {
		l.Must(l.Relays[0].Kill())
		specs := make([]client.DeviceRequest, n)
		for i := range specs {
			specs[i].ID = fmt.Sprint("r", i)
		}
		return errOf(l.api.AddDevices(l.Context(), specs))
	}},
}
