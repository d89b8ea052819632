package link_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/testbed/must"
)

func TestTCPStandsInForUDP(t *testing.T) {
	master, relay := members()
	addr := listen(t, master, link.Options{TCPOnly: true}, basics())
	conn := must.Get(link.Dial(t.Context(), addr, relay.ClientTLS(identity.RoleMaster), link.Options{Timeout: patient}))
	defer conn.Close()
	if wantEcho(t, conn, []byte("x")); conn.Transport() != link.TCP {
		t.Errorf("connected over %s", conn.Transport())
	}
}

// valve is a writer that can be made to drop everything.
type valve struct {
	io.Writer
	shut *atomic.Bool
}

func (v valve) Write(p []byte) (int, error) {
	if v.shut.Load() {
		return len(p), nil
	}
	return v.Writer.Write(p)
}

// proxy tunnels to addr for the user ops, and drops what it carries while shut.
func proxy(t *testing.T, addr string, shut *atomic.Bool) *url.URL {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != addr || r.Header.Get("Proxy-Authorization") != "Basic b3BzOg==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far := must.Get(net.Dial("tcp", addr))
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(valve{near, shut}, far) }()
		_, _ = io.Copy(valve{far, shut}, near)
	}))
	t.Cleanup(server.Close)
	return must.Get(url.Parse(server.URL))
}

func TestAProxyCarriesALinkUntilItFallsSilent(t *testing.T) {
	t.Parallel()
	master, relay := members()
	var shut atomic.Bool
	addr := listen(t, master, link.Options{}, basics())
	options := link.Options{Proxy: proxy(t, addr, &shut)}
	if _, err := link.Dial(t.Context(), addr, relay.ClientTLS(""), options); err == nil || !strings.Contains(err.Error(), "407") {
		t.Errorf("without a user: %v", err)
	}
	options.Proxy.User = url.User("ops")
	conn := must.Get(link.Dial(t.Context(), addr, relay.ClientTLS(""), options))
	wantEcho(t, conn, []byte("x"))
	shut.Store(true)
	if _, err := conn.Accept(t.Context()); !errors.Is(err, link.ErrSilent) {
		t.Errorf("the connection ended with %v", err)
	}
}

func TestABadPeerCostsOnlyItsOwnConnection(t *testing.T) {
	master, relay := members()
	_, stranger := members()
	addr := listen(t, master, link.Options{}, basics())
	silent, babbler := must.Get(net.Dial("tcp", addr)), must.Get(net.Dial("tcp", addr))
	defer silent.Close()
	defer babbler.Close()
	_, _ = io.WriteString(babbler, "GET / HTTP/1.1\r\n\r\n")
	_, _ = io.Copy(io.Discard, babbler) // until it is hung up on
	if _, err := link.Dial(t.Context(), addr, stranger.ClientTLS(""), link.Options{}); !errors.Is(err, identity.ErrForeign) {
		t.Errorf("another cluster's relay got %v", err)
	}
	conn := must.Get(link.Dial(t.Context(), addr, relay.ClientTLS(""), link.Options{Timeout: time.Minute, TCPOnly: true}))
	defer conn.Close()
	wantEcho(t, conn, []byte("x"))
}
