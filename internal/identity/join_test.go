package identity

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/testbed/must"
)

func TestATokenIsReadOnlyWhole(t *testing.T) {
	token := NewToken(must.Get(NewCA()).Cert, []string{"192.0.2.1:4508"}, RoleRelay, "lab")
	text := token.Encode()
	if got, err := ParseToken(" " + text + "\r\n"); err != nil || !reflect.DeepEqual(got, token) {
		t.Errorf("got %+v, %v", got, err)
	}
	for i := range text {
		mistyped := []byte(text)
		mistyped[i] ^= 1
		for _, bad := range []string{text[:i], string(mistyped)} {
			_, err := ParseToken(bad)
			wantError(t, err, "join token")
		}
	}
}

func FuzzParseToken(f *testing.F) {
	f.Add(Token{Addresses: []string{"a:1"}, Role: RoleMaster}.Encode())
	f.Fuzz(func(t *testing.T, text string) {
		if token, err := ParseToken(text); err == nil && (len(token.Addresses) == 0 || CheckRole(token.Role, token.Site) != nil) {
			t.Errorf("read %+v", token)
		}
	})
}

// serve starts a master that grants each join for which decide gives neither a
// refusal nor an error, and returns a relay's token for it.
func serve(t *testing.T, decide func(JoinRequest) (refusal string, err error)) Token {
	ca := must.Get(NewCA())
	listener := must.Get(link.Listen("127.0.0.1:0", member(ca, RoleMaster).ServerTLS(), link.Options{}))
	addrs := []string{listener.Addr().String()}
	mux := link.Mux{JoinStream: link.Handle(func(_ context.Context, _ *x509.Certificate, r JoinRequest) (Grant, error) {
		if refusal, err := decide(r); refusal != "" || err != nil {
			return Grant{Refusal: refusal}, err
		}
		return Grant{CA: ca.Cert.Raw, Cert: must.Get(ca.Issue(NewMember(r.Role, "lab", r.Key), r.Key)).Raw, Masters: addrs}, nil
	})}
	var server sync.WaitGroup
	t.Cleanup(server.Wait)
	server.Go(func() {
		wantError(t, listener.Serve(t.Context(), func(ctx context.Context, conn link.Conn) { _ = mux.Serve(ctx, conn) }), "")
	})
	return NewToken(ca.Cert, addrs, RoleRelay, "lab")
}

func relayIn(t *testing.T) JoinOptions {
	return JoinOptions{Dir: t.TempDir(), Role: RoleRelay, Log: slog.New(slog.DiscardHandler)}
}

func TestAnInterruptedJoinResumesWithItsKey(t *testing.T) {
	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	var once sync.Once
	var first JoinRequest
	token := serve(t, func(r JoinRequest) (_ string, err error) {
		once.Do(func() {
			first, err = r, errors.New("no leader")
			crash()
		})
		return "", err
	})
	options := relayIn(t)
	if _, err := Join(ctx, token.Encode(), options); !errors.Is(err, context.Canceled) || !Joining(options.Dir) {
		t.Fatalf("the first try gave %v", err)
	}
	id, err := Join(t.Context(), token.Encode(), options)
	if err != nil || !first.Key.Equal(KeyOf(id.Cert())) || Joining(options.Dir) {
		t.Fatalf("the second try gave %+v, %v", id, err)
	}
	forged := first
	forged.Secret = []byte("another")
	if !first.Proven() || forged.Proven() {
		t.Error("the proof does not bind the key to the secret")
	}
}

func TestJoinSuitsEveryLaterStart(t *testing.T) {
	var requests atomic.Int32
	token, options := serve(t, func(JoinRequest) (string, error) { requests.Add(1); return "", nil }), relayIn(t)
	joined := must.Get(Join(t.Context(), token.Encode(), options))
	fresh, otherSite, otherCluster, otherRole := token, token, token, token
	fresh.Secret, otherSite.Site, otherRole.Role, otherRole.Site = []byte("new"), "oslo", RoleMaster, ""
	otherCluster.Fingerprint[0]++
	for text, want := range map[string]string{
		"": "", token.Encode(): "",
		otherSite.Encode(): "is for the site oslo", otherCluster.Encode(): "another cluster", otherRole.Encode(): "is for a master",
	} {
		_, err := Join(t.Context(), text, options)
		wantError(t, err, want)
	}
	for range 2 {
		if id := must.Get(Join(t.Context(), fresh.Encode(), options)); id.Member != joined.Member {
			t.Errorf("%s became %s", joined.Name, id.Name)
		}
	}
	if n := requests.Load(); n != 2 {
		t.Errorf("two tokens took %d requests", n)
	}
}

func TestARefusedJoinLeavesNothing(t *testing.T) {
	token, options := serve(t, func(JoinRequest) (string, error) { return "the token has expired", nil }), relayIn(t)
	foreign := token
	foreign.Fingerprint[0]++
	for text, want := range map[string]string{token.Encode(): "has expired", foreign.Encode(): "another cluster", "": ErrNotJoined.Error()} {
		_, err := Join(t.Context(), text, options)
		if wantError(t, err, want); Joining(options.Dir) {
			t.Errorf("after %v, the join is still pending", err)
		}
	}
}
