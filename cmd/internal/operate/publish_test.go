package operate

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/master/client"
)

// publish runs the command against a master whose relays look as each of looks says, in turn.
func publish(t *testing.T, args string, looks ...[]client.Relay) (out string, looked int, err error) {
	var count atomic.Int64
	answers := map[string]func() any{
		"/api/v1/revisions/contents": func() any { return nil },
		"/api/v1/revisions":          func() any { return client.PublishResult{Revision: "new", States: client.FileCounts{Added: 1}} },
		"/api/v1/status": func() any {
			relays := looks[min(int(count.Add(1)), len(looks))-1]
			return client.Status{Revision: "newer", Masters: []client.Master{{Leader: relays != nil}}, Sites: []client.Site{{Name: "lab", Relays: relays}}}
		},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = json.NewEncoder(w).Encode(answers[r.URL.Path]())
	}))
	server.Listener.Close()
	if server.Listener, err = net.Listen("unix", "api.sock"); err != nil {
		t.Fatal(err)
	}
	server.Start()
	defer server.Close()
	t.Setenv("BRINE_URL", "unix:api.sock")
	t.Setenv("SALT_CONFIG_DIR", ".")
	var printed strings.Builder
	c := Publish()
	c.SilenceErrors, c.SilenceUsage = true, true
	c.SetOut(&printed)
	c.SetArgs(append([]string{}, strings.Fields(args)...))
	err = c.ExecuteContext(t.Context())
	return printed.String(), int(count.Load()), err
}

func inFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"salt/pillar", "odd"} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo(filepath.Join("odd", "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestPublishWaitsForConnectedRelaysThroughAnElection(t *testing.T) {
	inFolders(t)
	away := client.Relay{Name: "r2", Revision: "old"}
	out, looked, err := publish(t, "salt --wait",
		[]client.Relay{{Name: "r1", Up: true, Revision: "old"}, away}, nil,
		[]client.Relay{{Name: "r1"}, away},
		[]client.Relay{{Name: "r1", Up: true, Revision: "newer"}, away})
	want := "Revision:  new\nStates:    1 added, 0 changed, 0 removed\nSite lab:  r1 holds it\nSite lab:  r2 is not connected, and will fetch it when it is\n"
	if out != want || looked != 4 || err != nil {
		t.Errorf("after %d looks: %q, %v", looked, out, err)
	}
}

func TestPublishNamesWhatWentWrong(t *testing.T) {
	inFolders(t)
	for args, want := range map[string]string{
		"":                           "name a folder",
		"none":                       "read the states folder",
		"odd/pipe":                   "is not a folder",
		"odd":                        "nothing was published: odd/pipe is not a file",
		"salt --pillar salt/pillar":  "which every node can read",
		"salt --wait --timeout 0.1s": "the revision is published, but the wait for",
	} {
		if _, _, err := publish(t, args, []client.Relay{{Name: "r1", Up: true}}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v", args, err)
		}
	}
}
