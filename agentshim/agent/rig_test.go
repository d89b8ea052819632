package agent

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/agentshim/agentserver"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/testbed/fakesite"
)

// rig is the agent web1 and a relay's agent server, on loopback.
type rig struct {
	*testing.T
	site    *fakesite.Site
	secrets endpoint.Secrets
	dir     string
	port    int
	jids    atomic.Int64
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, site: fakesite.New(), dir: t.TempDir()}
	r.site.AutoAccept = true
	r.secrets.PrivateKey, r.secrets.PublicKey = r.newKey()
	return r
}

func (r *rig) newKey() (private, public string) {
	private, public, err := saltcrypt.Generate(2048)
	r.must(err)
	return private, public
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	for !done() {
		if !wake.Sleep(ctx, 2*time.Millisecond) {
			r.Fatal("gave up waiting for " + what)
		}
	}
}

// background runs work until stop is called or the test ends.
func (r *rig) background(work func(ctx context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := work(ctx); err != nil {
			r.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	return stop
}

// startRelay serves r.port, which it chooses the first time. With tcpOnly, no datagram is answered there.
func (r *rig) startRelay(tcpOnly bool) (stop func()) {
	var tcp net.Listener
	var server *agentserver.Server
	r.until("a port that is free on both protocols", func() bool {
		var err error
		if tcp, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", r.port)); err != nil {
			return false
		}
		config := agentserver.Config{Interface: "127.0.0.1"}
		if !tcpOnly {
			config.Port = tcp.Addr().(*net.TCPAddr).Port
		}
		if server, err = agentserver.Listen(config); err != nil {
			tcp.Close()
		}
		return err == nil
	})
	r.port = tcp.Addr().(*net.TCPAddr).Port
	return r.background(func(ctx context.Context) error {
		defer tcp.Close()
		go func() {
			for nc, err := tcp.Accept(); err == nil; nc, err = tcp.Accept() {
				server.Take(nc)
			}
		}()
		return server.Run(ctx, r.site, r.secrets)
	})
}

func (r *rig) conf(more string) *saltconf.Minion {
	r.write("minion", fmt.Sprintf("id: web1\nmaster: 127.0.0.1\nmaster_port: %d\nroot_dir: %s\nacceptance_wait_time: 0.05\n%s", max(r.port, 1), r.dir, more))
	conf, err := saltconf.ReadMinion(r.dir)
	r.must(err)
	return conf
}

func (r *rig) startAgent(more string) (stop func()) {
	config := Config{Conf: r.conf(more), Log: slog.New(slog.NewTextHandler(r.Output(), nil))}
	return r.background(func(ctx context.Context) error { return Run(ctx, config) })
}

func (r *rig) node() (node endpoint.Node) {
	r.Helper()
	r.until("the agent to attach", func() bool { node = r.site.Node("web1"); return node != nil })
	return node
}

func (r *rig) job(function string, args ...any) *endpoint.Job {
	packed, err := value.Pack(value.From(args))
	r.must(err)
	return &endpoint.Job{JID: fmt.Sprintf("%020d", r.jids.Add(1)), Fun: function, Args: packed, User: "ada"}
}

func (r *rig) deliver(job *endpoint.Job) *endpoint.Job {
	r.Helper()
	r.must(r.node().Deliver(job))
	return job
}

// result waits for a job's result, and gives its value as Python prints it.
func (r *rig) result(job *endpoint.Job) (text string, result endpoint.Result) {
	r.Helper()
	r.until("the result of "+job.Fun, func() bool {
		results := r.site.Results("web1")
		i := slices.IndexFunc(results, func(result endpoint.Result) bool { return result.JID == job.JID })
		if i >= 0 {
			result = results[i]
		}
		return i >= 0
	})
	v, err := result.Return.Unpack()
	r.must(err)
	return value.Str(v), result
}

func (r *rig) want(want, function string, args ...any) {
	r.Helper()
	if got, _ := r.result(r.deliver(r.job(function, args...))); got != want {
		r.Errorf("%s gave %s, want %s", function, got, want)
	}
}

// gated returns a job that notes its run in the file "ran", and then waits for the file "go".
func (r *rig) gated() *endpoint.Job {
	job := r.deliver(r.job("cmd.run", fmt.Sprintf("cd %s; echo ran >> ran; until [ -e go ]; do sleep 0.01; done; echo done", r.dir)))
	r.until("the command to begin", func() bool { return r.runs() != "" })
	return job
}

func (r *rig) runs() string {
	text, _ := os.ReadFile(r.path("ran"))
	return string(text)
}
