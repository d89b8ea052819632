package link_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/testbed/must"
)

// patient keeps a loaded test machine from looking like a dead peer.
const patient = time.Minute

func members() (master, relay *identity.Identity) {
	ca := must.Get(identity.NewCA())
	return must.Get(ca.NewIdentity(identity.Member{Name: "m", Role: identity.RoleMaster})),
		must.Get(ca.NewIdentity(identity.Member{Name: "r", Role: identity.RoleRelay, Site: "lab"}))
}

// listen serves mux until the test ends, and gives its address.
func listen(t *testing.T, id *identity.Identity, options link.Options, mux link.Mux) string {
	l := must.Get(link.Listen("127.0.0.1:0", id.ServerTLS(), options))
	var served sync.WaitGroup
	served.Go(func() {
		if err := l.Serve(t.Context(), func(ctx context.Context, conn link.Conn) { _ = mux.Serve(ctx, conn) }); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(served.Wait)
	return l.Addr().String()
}

// onEachTransport runs test against a server with the handlers that mux gives.
func onEachTransport(t *testing.T, mux func() link.Mux, test func(t *testing.T, conn link.Conn)) {
	for _, transport := range []string{link.QUIC, link.TCP, link.Memory} {
		t.Run(transport, func(t *testing.T) {
			master, relay := members()
			var conn link.Conn
			if transport == link.Memory {
				var server link.Conn
				conn, server = link.Pipe(relay.Cert(), master.Cert())
				var served sync.WaitGroup
				served.Go(func() { _ = mux().Serve(t.Context(), server) })
				t.Cleanup(served.Wait)
			} else {
				options := link.Options{Timeout: patient, UDPOnly: transport == link.QUIC, TCPOnly: transport == link.TCP}
				addr := listen(t, master, link.Options{}, mux())
				conn = must.Get(link.Dial(t.Context(), addr, relay.ClientTLS(identity.RoleMaster), options))
			}
			defer conn.Close()
			if conn.Transport() != transport || identity.Of(conn.Peer()).Name != "m" {
				t.Fatalf("connected to %v over %s", identity.Of(conn.Peer()), conn.Transport())
			}
			test(t, conn)
		})
	}
}

func basics() link.Mux {
	return link.Mux{
		"echo": link.Handle(func(_ context.Context, _ *x509.Certificate, data []byte) ([]byte, error) { return data, nil }),
		"who": link.Handle(func(_ context.Context, peer *x509.Certificate, _ struct{}) (string, error) {
			return identity.Of(peer).Name, nil
		}),
		"fail":  func(context.Context, *x509.Certificate, *link.Stream) error { return errors.New("no luck") },
		"panic": func(context.Context, *x509.Certificate, *link.Stream) error { panic("planted") },
		"copy": func(_ context.Context, _ *x509.Certificate, s *link.Stream) error {
			_, err := io.Copy(s, s)
			return err
		},
		"count": func(_ context.Context, _ *x509.Certificate, s *link.Stream) error {
			return errors.Join(s.Send(1), s.Send(2))
		},
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func wantRemote(t *testing.T, err error, text string) {
	t.Helper()
	if remote, ok := errors.AsType[*link.RemoteError](err); !ok || !strings.Contains(remote.Text, text) {
		t.Errorf("got %v, want a remote error with %q", err, text)
	}
}

func wantEcho(t *testing.T, conn link.Conn, data []byte) {
	t.Helper()
	var got []byte
	if err := link.Call(t.Context(), conn, "echo", data, &got); err != nil || !bytes.Equal(got, data) {
		t.Errorf("echo of %d bytes gave %d: %v", len(data), len(got), err)
	}
}

func TestCalls(t *testing.T) {
	onEachTransport(t, basics, func(t *testing.T, conn link.Conn) {
		var name string
		if err := link.Call(t.Context(), conn, "who", struct{}{}, &name); err != nil || name != "r" {
			t.Errorf("the server took me for %q: %v", name, err)
		}
		wantRemote(t, link.Call(t.Context(), conn, "fail", 1, nil), "no luck")
		wantRemote(t, link.Call(t.Context(), conn, "panic", 1, nil), "internal error")
		wantRemote(t, link.Call(t.Context(), conn, "echo", "text, not bytes", nil), "malformed message")
		wantRemote(t, link.Call(t.Context(), conn, "nothing", noise(3<<20), nil), `"nothing" is not served`)
		wantEcho(t, conn, noise(3<<20))
		wantEcho(t, conn, bytes.Repeat([]byte("salt"), 1<<20))
	})
}

func TestStreamsAreReleased(t *testing.T) {
	onEachTransport(t, basics, func(t *testing.T, conn link.Conn) {
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				for range 3 * link.DefaultMaxStreams / 16 {
					wantEcho(t, conn, []byte("x"))
				}
			})
		}
		callers.Wait()
	})
}

func TestMessagesOutliveTheirSendersClose(t *testing.T) {
	onEachTransport(t, basics, func(t *testing.T, conn link.Conn) {
		s := must.Get(conn.Open(t.Context(), "count"))
		defer s.Close()
		<-s.Context().Done()
		var a, b int
		if err := errors.Join(s.Recv(&a), s.Recv(&b)); err != nil || a != 1 || b != 2 {
			t.Fatalf("got %d and %d: %v", a, b, err)
		}
		if err := s.Recv(nil); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last message: %v", err)
		}
	})
}

func TestConcurrentSendsStayWhole(t *testing.T) {
	onEachTransport(t, basics, func(t *testing.T, conn link.Conn) {
		s := must.Get(conn.Open(t.Context(), "copy"))
		defer s.Close()
		data := noise(200 << 10)
		for range 8 {
			go func() { _ = s.Send(data) }()
		}
		for range 8 {
			var got []byte
			if err := s.Recv(&got); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("got %d bytes: %v", len(got), err)
			}
		}
	})
}

func TestHandlerEndsWithItsStreamOrConnection(t *testing.T) {
	began, ended := make(chan bool), make(chan bool, 1)
	mux := func() link.Mux {
		return link.Mux{"wait": func(ctx context.Context, _ *x509.Certificate, _ *link.Stream) error {
			began <- true
			<-ctx.Done() // without reading what was sent
			ended <- true
			return nil
		}}
	}
	onEachTransport(t, mux, func(t *testing.T, conn link.Conn) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-began; cancel() }()
		if err := link.Call(ctx, conn, "wait", "unread", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled call gave %v", err)
		}
		<-ended

		s := must.Get(conn.Open(t.Context(), "wait"))
		<-began
		conn.Close()
		<-ended
		<-conn.Done()
		if err := s.Recv(nil); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("a lost connection looks like a clean end: %v", err)
		}
	})
}

func TestDeadlineLeavesTheStreamUsable(t *testing.T) {
	onEachTransport(t, basics, func(t *testing.T, conn link.Conn) {
		s := must.Get(conn.Open(t.Context(), "copy"))
		defer s.Close()
		_ = s.SetReadDeadline(time.Now())
		if err := s.Recv(nil); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		var got int
		if err := errors.Join(s.SetDeadline(time.Time{}), s.Send(7), s.Recv(&got)); err != nil || got != 7 {
			t.Fatalf("got %d: %v", got, err)
		}
	})
}
