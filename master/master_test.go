package master_test

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/testbed/must"
)

func configOf(t *testing.T) master.Config {
	dir, err := os.MkdirTemp("", "brine") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return master.Config{
		Cluster: cluster.Config{Dir: dir, Listen: "127.0.0.1:0"},
		HTTPS:   "127.0.0.1:0", Socket: filepath.Join(dir, "api.sock"), Log: slog.New(slog.DiscardHandler),
	}
}

func start(t *testing.T, config master.Config) *master.Master {
	m, err := master.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- m.Run(ctx) }()
	t.Cleanup(func() {
		if stop(); <-ended != nil {
			t.Error("the master did not stop cleanly")
		}
	})
	<-m.Cluster.Ready()
	return m
}

func TestHTTPSNeedsATokenOnEveryMaster(t *testing.T) {
	first, second := configOf(t), configOf(t)
	leader := start(t, first)
	root := must.Get(client.New(client.Config{URL: "unix:" + first.Socket}))
	second.Cluster.Join = must.Get(root.CreateToken(t.Context(), client.TokenRequest{Role: "master"})).Token
	follower := start(t, second)
	ca, token := must.Get(root.CA(t.Context())), must.Get(root.CreateToken(t.Context(), client.TokenRequest{Role: "admin", Name: "deploy"})).Token

	check := func(config client.Config, want string) {
		t.Helper()
		c := must.Get(client.New(config))
		defer c.Close()
		if _, err := c.Keys(t.Context()); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
	for _, m := range []*master.Master{leader, follower} {
		url := "https://" + m.HTTPS.String()
		check(client.Config{URL: url, CA: ca, Token: token}, "")
		check(client.Config{URL: url, CA: ca, User: "root"}, "has no token")
		check(client.Config{URL: url, CA: ca, Token: token + "x"}, "wrong or was revoked")
		check(client.Config{URL: url, Token: token}, "brine ca")
	}
	check(client.Config{URL: "unix:" + second.Socket}, "")
	must.Get(root.RevokeToken(t.Context(), "deploy"))
	check(client.Config{URL: "unix:" + second.Socket, Token: token}, "wrong or was revoked")
	if info := must.Get(os.Stat(first.Socket)); info.Mode().Perm() != 0o600 {
		t.Errorf("the socket has mode %v", info.Mode())
	}
}

func TestABadStartNamesItsCauseAndHarmsNobody(t *testing.T) {
	running := configOf(t)
	m := start(t, running)
	for want, change := range map[string]func(*master.Config){
		"another process":        func(c *master.Config) { c.Cluster.Dir = running.Cluster.Dir },
		"address already in use": func(c *master.Config) { c.HTTPS = m.HTTPS.String() },
		"another master serves":  func(c *master.Config) { c.Socket = running.Socket },
		"the limit is 103":       func(c *master.Config) { c.Socket += strings.Repeat("x", 100) },
	} {
		config := configOf(t)
		change(&config)
		if _, err := master.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must.Get(net.Dial("unix", running.Socket)).Close()
}
