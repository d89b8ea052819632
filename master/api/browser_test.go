package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// browser makes plain requests of one master, over the network.
type browser struct {
	w         *sim.World
	base      string
	transport *http.Transport
	stop      func()
}

type response struct {
	status int
	body   string
	header http.Header
}

func (r response) String() string { return fmt.Sprint(r.status, " ", r.body) }

func browse(w *sim.World, m *sim.Master) *browser {
	ctx, stop := context.WithCancel(w.Context())
	listener := w.Net.Listen(m.IP + ":4510")
	go func() { _ = m.Parts.API.ServeNetwork(ctx, listener) }()
	return &browser{w, "http://" + m.IP + ":4510/api/v1", &http.Transport{DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
		return w.Net.Host("10.9.0.1").Dial(ctx, addr)
	}}, stop}
}

func (b *browser) close() {
	b.transport.CloseIdleConnections()
	b.stop()
}

func (b *browser) open(method, path, body string, header http.Header) *http.Response {
	b.w.Helper()
	request, err := http.NewRequestWithContext(b.w.Context(), method, b.base+path, strings.NewReader(body))
	b.w.Must(err)
	maps.Copy(request.Header, header)
	got, err := b.transport.RoundTrip(request)
	b.w.Must(err)
	return got
}

func (b *browser) call(method, path, body string, header http.Header) response {
	b.w.Helper()
	got := b.open(method, path, body, header)
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	b.w.Must(err)
	return response{got.StatusCode, string(text), got.Header}
}

// logIn gives a user a password, and returns the headers of their session.
func (b *browser) logIn(user string) http.Header {
	b.w.Helper()
	b.w.Must(b.w.Leader().Client.SetPassword(b.w.Context(), user, client.PasswordRequest{Password: "long enough"}))
	got := b.call("POST", "/session", fmt.Sprintf(`{"user": %q, "password": "long enough"}`, user), nil)
	var session client.Session
	b.w.Must(json.Unmarshal([]byte(got.body), &session))
	cookie, err := http.ParseSetCookie(got.header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode || session.Token != "" {
		b.w.Fatalf("the login gave %v, %v", got, got.header)
	}
	header := http.Header{"Cookie": {cookie.Name + "=" + cookie.Value}}
	header.Set(client.CSRFHeader, session.CSRF)
	return header
}

// keyOf adds a user, and returns the headers of a key of theirs.
func keyOf(w *sim.World, user, role string) (http.Header, client.APIKey) {
	w.Helper()
	w.Save("user", user, client.UserSpec{Roles: []string{role}})
	key, err := w.Leader().Client.CreateAPIKey(w.Context(), client.APIKeyRequest{User: user})
	w.Must(err)
	return http.Header{"Authorization": {"Bearer " + key.Token}}, key
}

func (b *browser) expect(method, path, body string, header http.Header, status int, text string) response {
	b.w.Helper()
	got := b.call(method, path, body, header)
	if got.status != status || !strings.Contains(got.body, text) {
		b.w.Errorf("%s %s %.80s: got %.400v, want %d %s", method, path, body, got, status, text)
	}
	return got
}
