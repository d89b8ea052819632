package login_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/testbed/must"
)

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// start runs a master on loopback with some of Salt's options, and gives root's client.
func start(t *testing.T, options string) (*master.Master, *client.Client) {
	dir := must.Get(os.MkdirTemp("", "login")) // short enough for a socket
	t.Cleanup(func() { os.RemoveAll(dir) })
	write(t, filepath.Join(dir, "master"), "file_roots: {}\npillar_roots: {}\n"+options)
	config := master.Config{
		Cluster: cluster.Config{Dir: filepath.Join(dir, "data"), Listen: "127.0.0.1:0"}, Salt: must.Get(saltconf.ReadMaster(dir)),
		HTTPS: "127.0.0.1:0", Socket: filepath.Join(dir, "api.sock"), Log: slog.New(slog.DiscardHandler),
	}
	m := must.Get(master.Open(t.Context(), config))
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- m.Run(ctx) }()
	t.Cleanup(func() { stop(); <-ended })
	<-m.Cluster.Ready()
	return m, must.Get(client.New(client.Config{URL: "unix:" + config.Socket}))
}

// attempt is a login, with the user and rights that it gives, or a part of its error.
type attempt struct{ method, user, password, want string }

func try(t *testing.T, c *client.Client, attempts ...attempt) {
	t.Helper()
	for _, a := range attempts {
		session, err := c.Login(t.Context(), client.LoginRequest{Method: a.method, User: a.user, Password: a.password})
		if got := session.User + ": " + strings.Join(session.Rights, " "); err == nil && got != a.want || err != nil && !strings.Contains(err.Error(), a.want) {
			t.Errorf("%+v: got %q, %v", a, got, err)
		}
	}
}

const wrong = "wrong name or password"

func TestFilesOfPasswords(t *testing.T) {
	for options, line := range map[string]string{
		"":                    "one:secret",
		"^hashtype: sha256":   "one:2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b",
		"^filetype: htpasswd": "one:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=",
	} {
		file := write(t, filepath.Join(t.TempDir(), "users"), "\nblank:\n"+line+"\n")
		_, root := start(t, "external_auth:\n  file:\n    one: [test.ping]\n    ^filename: "+file+"\n    "+options)
		try(t, root,
			attempt{"salt:file", "one", "secret", "one: read run"},
			attempt{"salt:file", "one", "guess", wrong},
			attempt{"salt:file", "two", "secret", wrong},
			attempt{"salt:auto", "one", "secret", "not one of this cluster's ways"},
		)
		if _, err := root.Login(t.Context(), client.LoginRequest{Method: "salt:file", User: "blank"}); err == nil {
			t.Error("an empty password was taken")
		}
	}
}
