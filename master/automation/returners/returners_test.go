//go:build unix

package returners_test

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/stock"
)

// rig is a real master, on loopback.
type rig struct {
	*testing.T
	*client.Client
	dir  string
	stop func()
}

// shortDir has room for the path of a socket.
func shortDir(t *testing.T) string {
	dir := must.Get(os.MkdirTemp("", "brine"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// start runs a master from a config, in which DIR stands for dir.
func start(t *testing.T, dir, config string) *rig {
	config = strings.ReplaceAll("id: m\nfile_roots: {base: [DIR/salt]}\npillar_roots: {base: [DIR/salt]}\n"+config, "DIR", dir)
	must.Get(0, os.WriteFile(filepath.Join(dir, "master"), []byte(config), 0o600))
	socket := filepath.Join(dir, "api.sock")
	m := must.Get(master.Open(t.Context(), master.Config{
		Cluster: cluster.Config{Dir: filepath.Join(dir, "data"), Listen: "127.0.0.1:0"}, Salt: must.Get(saltconf.ReadMaster(dir)), Socket: socket, Log: slog.New(slog.DiscardHandler),
	}))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- m.Run(ctx) }()
	r := &rig{t, must.Get(client.New(client.Config{URL: "unix:" + socket})), dir, sync.OnceFunc(func() { cancel(); <-ended })}
	t.Cleanup(r.stop)
	<-m.Cluster.Ready()
	return r
}

// send fires an event through a runner, which is also a job.
func (r *rig) send(tag string, pairs ...any) {
	must.Get(r.CallRunner(r.Context(), client.RunnerRequest{Call: client.Call{Function: "event.send", PackedArgs: must.Get(value.Pack(value.NewList(tag, value.MapOf(pairs...))))}}))
}

func (r *rig) await(what string, holds func(client.Returner) bool) {
	r.Helper()
	stock.Await(r, what, func() bool {
		list, _ := r.Returners(r.Context())
		return len(list) > 0 && !slices.ContainsFunc(list, func(one client.Returner) bool { return !holds(one) })
	})
}

func inTrouble(r client.Returner) bool { return r.Problem != "" }

func TestAFileAndASyslogGetTheListedTags(t *testing.T) {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	r := start(t, shortDir(t), fmt.Sprintf(`event_return: [rawfile_json, syslog]
event_return_whitelist: [audit/*]
event_return_blacklist: [audit/noise]
rawfile_json.filename: DIR/log/events
syslog: {address: 'tcp://%s', facility: LOG_LOCAL0}`, listener.Addr()))
	for _, tag := range []string{"other", "audit/noise", "audit/door"} {
		r.send(tag, "who", "a\nb")
	}
	const want = `{"tag": "audit/door", "data": {"who":"a\nb",`
	conn := must.Get(listener.Accept())
	defer conn.Close()
	if line := must.Get(bufio.NewReader(conn).ReadString('\n')); !strings.HasPrefix(line, "<134>") || !strings.Contains(line, want) {
		t.Errorf("the syslog got %q", line)
	}
	var text []byte
	stock.Await(t, "the file is written", func() bool { text, _ = os.ReadFile(r.dir + "/log/events"); return len(text) > 0 })
	if !strings.HasPrefix(string(text), want) || strings.Count(string(text), "\n") != 1 {
		t.Errorf("the file has %q", text)
	}
}

// hook is a webhook that checks signatures, and takes nothing with "huge" in it.
type hook struct {
	sync.Mutex
	up   bool
	tags []string
}

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.Lock()
	defer h.Unlock()
	body, mac := must.Get(io.ReadAll(r.Body)), hmac.New(sha256.New, []byte("key"))
	fmt.Fprintf(mac, "%s.%s", r.Header.Get("Brine-Timestamp"), body)
	var batch struct{ Events []client.Event }
	switch {
	case !h.up || r.Header.Get("Brine-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) || json.Unmarshal(body, &batch) != nil:
		w.WriteHeader(http.StatusServiceUnavailable)
	case strings.Contains(string(body), "huge"):
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	default:
		for _, e := range batch.Events {
			h.tags = append(h.tags, e.Tag)
		}
	}
}

func TestAWebhookLosesNothingWhileItAndTheMasterAreDown(t *testing.T) {
	h := &hook{}
	server := httptest.NewServer(h)
	defer server.Close()
	r := start(t, shortDir(t), "")
	r.send("app/before")
	must.Get(r.Save(t.Context(), client.Ref{Kind: client.KindReturner, Name: "hook"}, client.ReturnerSpec{Type: "webhook", Address: server.URL, Secret: "key", Events: []string{"app/*"}}))
	for _, tag := range []string{"app/1", "app/huge", "app/2"} {
		r.send(tag)
	}
	r.await("the outage shows", inTrouble)
	r.stop()
	h.Lock()
	h.up = true
	h.Unlock()
	r = start(t, r.dir, "")
	r.await("what it cannot take is counted", func(one client.Returner) bool { return one.Lost == 1 && one.Problem == "" })
	h.Lock()
	defer h.Unlock()
	if !slices.Equal(h.tags, []string{"app/1", "app/2"}) {
		t.Errorf("it got %q", h.tags)
	}
}
