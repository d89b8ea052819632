package api_test

import (
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// ask makes a plain HTTP request, as a caller with a token does.
func ask(w *sim.World, m *sim.Master, token, method, path, body string) (int, string) {
	w.Helper()
	ctx, stop := context.WithCancel(w.Context())
	defer stop()
	listener := w.Net.Listen(m.IP + ":4510")
	go func() { _ = m.Parts.API.ServeNetwork(ctx, listener) }()
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
		return w.Net.Host("10.9.0.1").Dial(ctx, addr)
	}}
	if !slices.Contains([]string{"/healthz", "/readyz", "/metrics"}, path) {
		path = "/api/v1" + path
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+m.IP+":4510"+path, strings.NewReader(body))
	w.Must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Brine-Socket", "true") // only a master may say so
	response, err := transport.RoundTrip(request)
	w.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.Must(err)
	return response.StatusCode, string(text)
}

func TestRequestsThroughAFollower(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		w.AddNode("web1", w.AddRelay("lab"))
		token, err := w.Leader().Client.CreateToken(w.Context(), client.TokenRequest{Role: "admin", Name: "deploy", TTLSeconds: 60})
		w.Must(err)
		jid := w.Submit("web1", "test.echo", value.MapOf("z", math.NaN(), int64(2), []byte{0xff}, "a", int64(1)<<60))
		w.Await(jid, "web1", client.Succeeded)
		for _, c := range []struct {
			method, path, body string
			status             int
			want               string
		}{
			{"POST", "/jobs", `{"target": "web1", "function": "test.echo", "args": ["hi"]}`, 200, `"user":"deploy"`},
			{"GET", "/jobs/" + jid, "", 200, `"return":{"z":"nan","2":"�","a":1152921504606846976}`},
			{"GET", "/jobs/" + jid + "/watch", "", 200, `"done":true`},
			{"GET", "/events", "", 200, `"tag":"salt/job/` + jid + `/ret/web1"`},
			{"POST", "/runners", `{"function": "manage.up"}`, 200, `"return":["web1"]`},
			{"POST", "/jobs", `{"tgt": "web1"}`, 400, `unknown field \"tgt\"`},
			{"POST", "/jobs", "", 400, "has no body"},
			{"GET", "/jobs?limit=many", "", 400, "limit must be a number"},
			{"GET", "/jobs?limt=1", "", 400, "did you mean 'limit'?"},
			{"GET", "/jobs?limit=1001", "", 400, "1 to 1000 jobs"},
			{"GET", "/jobs/7", "", 400, "20 digits"},
			{"GET", "/jobs/20000101000000000000/watch", "", 404, "no job"},
			{"GET", "/events?after=99999", "", 400, "beyond the newest"},
			{"GET", "/metrics", "", 200, "\nbrine_raft_leader 0\n"},
			{"DELETE", "/jobs", "", 404, "no route"},
		} {
			if status, got := ask(w, w.Follower(), token.Token, c.method, c.path, c.body); status != c.status || !strings.Contains(got, c.want) {
				w.Errorf("%s %s: got %d %s, want %d %s", c.method, c.path, status, got, c.status, c.want)
			}
		}
		time.Sleep(time.Minute)
		for _, m := range w.Masters {
			for token, want := range map[string]string{"": "no token", token.Token: "expired"} {
				if status, got := ask(w, m, token, "GET", "/keys", ""); status != http.StatusUnauthorized || !strings.Contains(got, want) {
					w.Errorf("got %d %s, want %q", status, got, want)
				}
			}
		}
	})
}

func TestProbesNeedNoToken(t *testing.T) {
	sim.Run(t, 2, func(w *sim.World) {
		m := w.Masters[0]
		answers := func(want map[string]int) {
			for path, status := range want {
				if got, text := ask(w, m, "", "GET", path, ""); got != status {
					w.Errorf("%s: got %d %s, want %d", path, got, text, status)
				}
			}
		}
		time.Sleep(time.Minute)
		answers(map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 401})
		w.Must(w.Masters[1].Kill())
		time.Sleep(time.Minute)
		answers(map[string]int{"/healthz": 200, "/readyz": 503})
	})
}
