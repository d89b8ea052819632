package agentserver

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/must"
)

func newKey() (private, public string) {
	private, public, err := saltcrypt.Generate(2048)
	return private, must.Get(public, err)
}

// rig is a server whose site accepts the first key for each id.
type rig struct {
	*testing.T
	*Server
	site *fakesite.Site
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r := rig{t, must.Get(Listen(Config{Interface: "127.0.0.1"})), fakesite.New()}
	r.site.AutoAccept = true
	var running sync.WaitGroup
	running.Go(func() {
		private, public := newKey()
		if err := r.Server.Run(t.Context(), r.site, endpoint.Secrets{PrivateKey: private, PublicKey: public}); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return r
}

// dial connects with a new key.
func (r rig) dial() link.Conn {
	private, _ := newKey()
	options := agentwire.LinkOptions()
	options.UDPOnly = true
	conn := must.Get(link.Dial(r.Context(), r.Addr().String(), agentwire.TLS(must.Get(agentwire.Certificate(private))), options))
	r.Cleanup(func() { conn.Close() })
	return conn
}

func (r rig) signIn(id string) (link.Conn, agentwire.Welcome) {
	conn, welcome := r.dial(), agentwire.Welcome{}
	if err := link.Call(r.Context(), conn, agentwire.SignInStream, agentwire.Hello{Version: agentwire.Version, ID: id}, &welcome); err != nil {
		r.Fatal(err)
	}
	return conn, welcome
}

func (r rig) ask(conn link.Conn, call string, request any) (reply agentwire.Reply, err error) {
	err = link.Call(r.Context(), conn, call, request, &reply)
	return reply, err
}

func (r rig) awaitPresence(id string, up bool) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	for (r.site.Node(id) != nil) != up {
		if !wake.Sleep(ctx, time.Millisecond) {
			r.Fatalf("%s's presence never became %v", id, up)
		}
	}
}

func TestOnlyAnAcceptedKeyIsServed(t *testing.T) {
	r := newRig(t)
	conn, _ := r.signIn("web1")
	if reply, err := r.ask(conn, agentwire.PillarCall, nil); err != nil || must.Get(reply.Value.Map()).Text("owner") != "web1" {
		t.Fatalf("the accepted key: %v", err)
	}
	twin, welcome := r.signIn("web1")
	if welcome.State != endpoint.Denied {
		t.Errorf("a second key is %s", welcome.State)
	}
	r.site.DeleteKey("web1")
	for name, conn := range map[string]link.Conn{"no sign-in": r.dial(), "a second key": twin, "a deleted key": conn} {
		if _, err := r.ask(conn, agentwire.PillarCall, nil); err == nil {
			t.Errorf("%s got pillar", name)
		}
	}
}

func TestABadHelloIsRefusedByName(t *testing.T) {
	r := newRig(t)
	for want, hello := range map[string]agentwire.Hello{
		"upgrade the older one": {Version: agentwire.Version + 1, ID: "web1"},
		"is not a node id":      {Version: agentwire.Version, ID: "../web1"},
		"too large":             {Version: agentwire.Version, ID: strings.Repeat("x", 2*agentwire.MaxSignIn)},
	} {
		if _, err := r.ask(r.dial(), agentwire.SignInStream, hello); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnAgentSpeaksOnlyForItself(t *testing.T) {
	r := newRig(t)
	conn, _ := r.signIn("web1")
	data, cut := must.Get(value.Pack("up")), value.Packed{0x92, 0x01}
	for _, c := range []struct {
		call    string
		request any
		refused bool
	}{
		{agentwire.EventCall, agentwire.Request{Name: "salt/minion/web1/start", Load: data}, false},
		{agentwire.EventCall, agentwire.Request{Name: "salt/minion/db1/start", Load: data}, true},
		{agentwire.EventCall, agentwire.Request{Name: "app", Load: cut}, true},
		{agentwire.ReturnCall, endpoint.Result{Return: data}, false},
		{agentwire.ReturnCall, endpoint.Result{Return: cut}, true},
	} {
		if reply, err := r.ask(conn, c.call, c.request); err != nil || (reply.Refusal != "") != c.refused {
			t.Errorf("%+v: %q, %v", c.request, reply.Refusal, err)
		}
	}
	if events := r.site.Events(); len(events) != 1 || events[0].Data.(*value.Map).Text("id") != "web1" || len(r.site.Results("web1")) != 1 {
		t.Errorf("the site has %+v and %+v", events, r.site.Results("web1"))
	}
}

func TestABrokenLifelineMakesAnAgentAwayUntilItAnswers(t *testing.T) {
	r := newRig(t)
	conn, welcome := r.signIn("web1")
	jobs := must.Get(conn.Open(t.Context(), agentwire.JobStream))
	if err := jobs.Send(agentwire.Started{}); err != nil {
		t.Fatal(err)
	}
	r.awaitPresence("web1", true)
	near, far := net.Pipe()
	r.Take(far)
	must.Get(near.Write(append([]byte(agentwire.LifelineMagic), welcome.Lifeline...)))
	near.Close()
	r.awaitPresence("web1", false)

	check := must.Get(conn.Accept(t.Context()))
	if err := errors.Join(check.Recv(nil), check.Send(agentwire.Running{})); err != nil {
		t.Fatal(err)
	}
	r.awaitPresence("web1", true)
	r.site.DeleteKey("web1")
	r.awaitPresence("web1", false)
	<-conn.Done()
}

// Otherwise a job that is slow to arrive would be taken for lost.
func TestAnAnswerThatOvertakesAJobIsNotBelieved(t *testing.T) {
	r := newRig(t)
	conn, _ := r.signIn("web1")
	if err := must.Get(conn.Open(t.Context(), agentwire.JobStream)).Send(agentwire.Started{}); err != nil {
		t.Fatal(err)
	}
	r.awaitPresence("web1", true)
	node := r.site.Node("web1")
	if err := node.Deliver(&endpoint.Job{JID: "20270101000000000000", Fun: "test.ping"}); err != nil {
		t.Fatal(err)
	}
	for taken := range uint64(2) {
		answered := make(chan error)
		go func() {
			check := must.Get(conn.Accept(t.Context()))
			answered <- errors.Join(check.Recv(nil), check.Send(agentwire.Running{Taken: taken}))
		}()
		if _, err := node.Running(t.Context()); (err == nil) != (taken == 1) {
			t.Errorf("with %d of 1 jobs taken: %v", taken, err)
		}
		if err := <-answered; err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStrangersLifelineIsClosed(t *testing.T) {
	near, far := net.Pipe()
	newRig(t).Take(far)
	must.Get(near.Write(append([]byte(agentwire.LifelineMagic), make([]byte, agentwire.LifelineToken)...)))
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}
