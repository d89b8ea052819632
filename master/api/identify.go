package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/peeruser"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
)

// sessionCookie's prefix makes browsers take it only from this very host, over HTTPS.
const sessionCookie = "__Host-brine"

// identify finds the caller: by a token if there is one, else by the connection, else by a browser's cookie.
func (s *Server) identify(r *http.Request) (who caller.Caller, err error) {
	cookie, asked := cookieOf(r, sessionCookie), r.Header.Values(askedHeader)
	switch {
	case bearer(r) != "":
		who, err = s.Users.Identify(r.Context(), bearer(r))
	case fromRoot(r):
		who, err = s.Users.OfRoot(r.Context(), cmp.Or(r.Header.Get("Brine-User"), caller.Root))
	case wayOf(r) == bySocket:
		who, err = s.stranger(r)
	case wayOf(r) == byOwnProcess:
		who = caller.Of(r.Context())
	case wayOf(r) == byMaster && len(asked) > 1:
		packed, _ := base64.StdEncoding.DecodeString(asked[1]) // what is damaged fails next
		err = codec.Unmarshal(packed, &who)
	default:
		if who, err = s.Users.Identify(r.Context(), cookie); err == nil {
			err = checkCSRF(r, cookie)
		}
	}
	who.Origin = cmp.Or(who.Origin, jobs.FromAPI)
	return who, err
}

// vouch encodes a caller whom only this master can identify, for the leader.
func (s *Server) vouch(r *http.Request) ([]string, error) {
	if bearer(r) != "" || fromRoot(r) || wayOf(r) == byNetwork {
		return nil, nil
	}
	who, err := s.identify(r)
	if err != nil {
		return nil, err
	}
	packed, err := codec.Marshal(who)
	return []string{base64.StdEncoding.EncodeToString(packed)}, err
}

func bearer(r *http.Request) string {
	return strings.TrimSpace(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"))
}

func cookieOf(r *http.Request, name string) string {
	if cookie, err := r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// csrfOf gives what a page can learn only by reading an answer to its session.
func csrfOf(secret string) string {
	sum := sha256.Sum256([]byte("csrf " + secret))
	return hex.EncodeToString(sum[:16])
}

func checkCSRF(r *http.Request, secret string) error {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if !reads && subtle.ConstantTimeCompare([]byte(r.Header.Get(client.CSRFHeader)), []byte(csrfOf(secret))) == 0 {
		return apierr.Forbidden("the header %s is missing or wrong: reload the page", client.CSRFHeader)
	}
	return nil
}

type peerKey struct{}

// peer names the local user at the other end of a connection, unless that is root or the master's own.
type peer func() (string, error)

// withPeer notes what a connection itself tells of its caller.
func withPeer(ctx context.Context, conn net.Conn) context.Context {
	switch conn := conn.(type) {
	case *net.UnixConn:
		return context.WithValue(ctx, peerKey{}, peer(sync.OnceValues(func() (string, error) { return peeruser.Stranger(conn) })))
	case ownConn:
		return caller.With(context.WithValue(ctx, wayKey{}, byOwnProcess), conn.who)
	}
	return ctx
}

func peerOf(r *http.Request) (string, error) {
	if ask, ok := r.Context().Value(peerKey{}).(peer); ok {
		return ask()
	}
	return "", nil
}

// fromRoot reports whether a request came from an admin of this master's machine, or of the one that passed it on.
func fromRoot(r *http.Request) bool {
	if wayOf(r) == bySocket {
		name, err := peerOf(r)
		return name == "" && err == nil
	}
	return wayOf(r) == byMaster && r.Header.Get(socketHeader) != ""
}

func (s *Server) stranger(r *http.Request) (caller.Caller, error) {
	name, err := peerOf(r)
	if err != nil {
		return caller.Caller{}, err
	}
	return s.Users.OfLocalUser(r.Context(), name)
}

// ownConn is a connection within the process, for a caller who has been identified.
type ownConn struct {
	net.Conn
	who caller.Caller
}

// ClientFor gives a client that calls the API as somebody whom another of this
// master's servers has identified. Values come packed. Close it after use.
func (s *Server) ClientFor(who caller.Caller) (*client.Client, error) {
	return client.New(client.Config{URL: "unix:", Msgpack: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		near, far := net.Pipe()
		select {
		case s.passed.streams <- ownConn{far, who}:
			return near, nil
		case <-s.passed.closed:
			return nil, net.ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}})
}
