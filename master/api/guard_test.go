package api_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/api"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

func with(header http.Header, name, text string) http.Header {
	header = header.Clone()
	header.Set(name, text)
	return header
}

func TestABrowsersSessionThroughAFollower(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		w.AddNode("web1", w.AddRelay("lab"))
		web := browse(w, w.Follower())
		defer web.close()
		w.Save("user", "ops", client.UserSpec{Roles: []string{"operator"}})
		time.Sleep(time.Second)
		ops := web.logIn("ops")
		const ping = `{"target": "web1", "function": "test.ping"}`
		got := web.expect("POST", "/jobs", ping, ops, 200, `"user":"ops"`)
		if policy := got.header.Values("Content-Security-Policy"); len(policy) != 1 || !strings.HasPrefix(policy[0], "default-src 'self'") {
			w.Errorf("the policy is %q", policy)
		}
		web.expect("POST", "/jobs", ping, with(ops, "Sec-Fetch-Site", "cross-site"), 403, "another site")
		web.expect("POST", "/jobs", ping, with(ops, client.CSRFHeader, "wrong"), 403, "CSRF")
		web.expect("POST", "/jobs", ping, http.Header{"Brine-Asked": {"a", "oQFkcm9vdA=="}, "Brine-Socket": {"true"}}, 401, "no token")
		web.expect("POST", "/session", `{"user": "`+strings.Repeat("x", api.MaxLogin)+`"}`, nil, 400, "larger than 64 KiB")

		web.expect("POST", "/users/ops/password", `{"password": "another one"}`, ops, 403, "current is not your password")
		web.expect("POST", "/users/root/password", `{"password": "another one"}`, ops, 403, "it takes an admin")
		web.expect("POST", "/users/ops/password", `{"password": "another one", "current": "long enough"}`, ops, 200, "")
		web.expect("GET", "/session", "", ops, 401, "log in again")

		ops = web.logIn("ops")
		var link client.Link
		w.Must(json.Unmarshal([]byte(web.expect("POST", "/session/link", "{}", ops, 200, "").body), &link))
		_, ticket, _ := strings.Cut(link.URL, "ticket=")
		web.expect("GET", "/session", "", http.Header{"Authorization": {"Bearer " + ticket}}, 401, "")
		web.expect("POST", "/session", `{"ticket": "`+ticket+`"}`, nil, 200, `"user":"ops"`)
		web.expect("POST", "/session", `{"ticket": "`+ticket+`"}`, nil, 401, "used already")
		web.expect("DELETE", "/session", "", ops, 200, "")
		web.expect("GET", "/session", "", ops, 401, "")
	})
}

func TestGuessingAndFloodingAreSlowed(t *testing.T) {
	if testing.Short() {
		t.Skip("makes thousands of requests")
	}
	sim.Run(t, 1, func(w *sim.World) {
		web := browse(w, w.Leader())
		defer web.close()
		w.Save("user", "ops", client.UserSpec{Roles: []string{"viewer"}})
		web.logIn("ops")
		for range 10 {
			web.expect("POST", "/session", `{"user": "ops", "password": "a guess"}`, nil, 401, "wrong name or password")
		}
		const right = `{"user": "ops", "password": "long enough"}`
		if got := web.expect("POST", "/session", right, nil, 429, "too many logins"); got.header.Get("Retry-After") == "" {
			w.Error("there is no Retry-After")
		}
		web.expect("POST", "/session", `{"user": "absent", "password": "a guess"}`, nil, 401, "wrong name or password")
		time.Sleep(time.Minute)
		web.expect("POST", "/session", right, nil, 200, "")
		refused := 0
		for _, err := range w.Leader().Client.Audit(w.Context(), client.AuditQuery{Action: "session.login", Refused: true}) {
			w.Must(err)
			refused++
		}
		if refused != 11 {
			w.Errorf("%d failures were audited", refused)
		}
		viewer, _ := keyOf(w, "viewer", "viewer")
		for refused = 0; refused < 2*api.RefusalBurst && web.call("GET", "/backup", "", viewer).status == http.StatusForbidden; {
			refused++
		}
		if refused < api.RefusalBurst || refused == 2*api.RefusalBurst {
			w.Errorf("%d requests were refused at once", refused)
		}
		time.Sleep(10 * time.Second)
		served := 0
		for served < 2*api.RequestBurst && web.call("GET", "/absent", "", nil).status == http.StatusNotFound {
			served++
		}
		if served < api.RequestBurst-10 || served == 2*api.RequestBurst {
			w.Errorf("%d requests were served at once", served)
		}
	})
}

func TestAViewerSeesNoSecrets(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		w.AddNode("web1", w.AddRelay("lab"))
		web := browse(w, w.Leader())
		defer web.close()
		viewer, _ := keyOf(w, "viewer", "viewer")
		operator, _ := keyOf(w, "ops", "operator")
		secret, plain := w.Submit("web1", "pillar.get", "hush"), w.Submit("web1", "test.echo", "hello")
		w.Await(secret, "web1", client.Succeeded)
		w.Await(plain, "web1", client.Succeeded)
		for _, path := range []string{"/jobs", "/jobs/" + secret, "/events"} {
			web.expect("GET", path, "", operator, 200, "hush")
			if got := web.expect("GET", path, "", viewer, 200, "withheld"); strings.Contains(got.body, "hush") {
				w.Errorf("%s shows a viewer %s", path, got.body)
			}
		}
		web.expect("GET", "/jobs/"+secret+"/watch", "", viewer, 200, "withheld")
		web.expect("GET", "/jobs/"+plain, "", viewer, 200, `"return":"hello"`)
		web.expect("GET", "/inventory?target=key:a*&target_type=pillar", "", viewer, 403, "by their pillar")
		web.expect("POST", "/targets", `{"target": "web1 and I@key:a*", "target_type": "compound"}`, viewer, 403, "by their pillar")
	})
}

func TestARepeatedRequestStartsOneJob(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		node := w.AddNode("web1", w.AddRelay("lab"))
		request := sim.Request(0, "web1", "test.echo", "once")
		first, err := w.Follower().Client.SubmitJobOnce(w.Context(), "deploy-7", request)
		w.Must(err)
		w.Await(first.JID, "web1", client.Succeeded)
		w.Must(w.Leader().Kill())
		again, err := w.Follower().Client.SubmitJobOnce(w.Context(), "deploy-7", request)
		if w.Must(err); again.JID != first.JID || len(node.Executions()) != 1 {
			w.Errorf("got the jobs %s and %s, and %d runs", first.JID, again.JID, len(node.Executions()))
		}
		if _, err := w.Leader().Client.SubmitJobOnce(w.Context(), "deploy-7", sim.Request(0, "web1", "test.ping")); !client.HasCode(err, client.CodeConflict) {
			w.Errorf("another request with the same key: got %v", err)
		}
	})
}

func TestServerSentEventsResumeAndEndWithTheirKey(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		web := browse(w, w.Leader())
		defer web.close()
		header, key := keyOf(w, "viewer", "viewer")
		header.Set("Accept", "text/event-stream")
		next := func(stream *bufio.Reader, prefix string) string {
			for {
				line, err := stream.ReadString('\n')
				if w.Must(err); strings.HasPrefix(line, prefix) {
					return strings.TrimSpace(line[len(prefix):])
				}
			}
		}
		first := web.open("GET", "/events", "", header)
		cursor := next(bufio.NewReader(first.Body), "id:")
		first.Body.Close()
		w.Save("user", "missed", client.UserSpec{Roles: []string{"viewer"}})

		second := web.open("GET", "/events?after=0", "", with(header, "Last-Event-ID", cursor))
		defer second.Body.Close()
		stream := bufio.NewReader(second.Body)
		if got := next(stream, "data:"); !strings.Contains(got, "user/missed/created") {
			w.Errorf("it resumed at %s", got)
		}
		time.Sleep(time.Minute)
		w.Save("user", "later", client.UserSpec{Roles: []string{"viewer"}})
		if got := next(stream, "data:"); !strings.Contains(got, "user/later/created") {
			w.Errorf("it went on with %s", got)
		}
		_, err := w.Leader().Client.RevokeAPIKey(w.Context(), key.ID)
		w.Must(err)
		_, err = io.Copy(io.Discard, stream)
		w.Must(err)
	})
}

func TestTheDocumentDescribesWhatItNames(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		web := browse(w, w.Leader())
		defer web.close()
		text := web.expect("GET", "/openapi.json", "", nil, 200, `"name":"Idempotency-Key"`).body
		var document struct {
			Components struct {
				Schemas map[string]struct{ Properties map[string]any }
			}
		}
		w.Must(json.Unmarshal([]byte(text), &document))
		for _, ref := range regexp.MustCompile(`"#/components/schemas/(.*?)"`).FindAllStringSubmatch(text, -1) {
			if _, ok := document.Components.Schemas[ref[1]]; !ok {
				w.Errorf("%s is not described", ref[1])
			}
		}
		request := document.Components.Schemas["JobRequest"].Properties
		if request["target"] == nil || request["Permit"] != nil || strings.Contains(fmt.Sprint(request["args"]), "base64") {
			w.Errorf("a job's request is described as %v", request)
		}
	})
}

func TestAFollowerVouchesForItsOwnCallers(t *testing.T) {
	sim.Run(t, 3, func(w *sim.World) {
		w.AddNode("web1", w.AddRelay("lab"))
		c, err := w.Follower().Parts.API.ClientFor(caller.Caller{User: "pinger", Rights: access.Limited(access.ACL{{Kind: access.Function, Name: "test.ping"}})})
		w.Must(err)
		defer c.Close()
		if job, err := c.SubmitJob(w.Context(), sim.Request(0, "web1", "test.ping")); err != nil || job.User != "pinger" {
			w.Errorf("got %+v, %v", job, err)
		}
		if _, err := c.SubmitJob(w.Context(), sim.Request(0, "web1", "test.echo", "no")); !client.HasCode(err, client.CodeForbidden) {
			w.Errorf("got %v", err)
		}
	})
}
