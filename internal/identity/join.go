package identity

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/link"
)

const (
	// JoinStream is the one stream that a master serves to a peer without a certificate.
	JoinStream = "cluster.join"
	// pendingFile holds the key of a join that has begun.
	pendingFile = "joining.key"

	defaultPatience = 30 * time.Second
	rejoinPatience  = 5 * time.Second
	attemptTimeout  = 15 * time.Second
	retryPause      = 250 * time.Millisecond
)

// ErrNotJoined is wrapped by Join's error when there is neither an identity nor a token.
var ErrNotJoined = errors.New("has not joined a cluster")

// JoinRequest asks a master to enrol a key.
type JoinRequest struct {
	Secret []byte            `cbor:"1,keyasint"`
	Key    ed25519.PublicKey `cbor:"2,keyasint"`
	// Proof is Key's signature of Secret. Only the key that spent a token may use it again.
	Proof []byte `cbor:"3,keyasint"`
	Role  string `cbor:"4,keyasint"`
	// Addresses are where a joining master listens.
	Addresses []string `cbor:"5,keyasint,omitempty"`
	Site      string   `cbor:"6,keyasint,omitempty"`
}

func newRequest(t Token, key ed25519.PrivateKey, addresses []string) JoinRequest {
	return JoinRequest{
		Secret: t.Secret, Key: key.Public().(ed25519.PublicKey), Proof: ed25519.Sign(key, proofText(t.Secret)),
		Role: t.Role, Site: t.Site, Addresses: addresses,
	}
}

// Proven reports whether the sender holds the private half of Key.
func (r JoinRequest) Proven() bool {
	return len(r.Key) == ed25519.PublicKeySize && ed25519.Verify(r.Key, proofText(r.Secret), r.Proof)
}

func proofText(secret []byte) []byte { return append([]byte("brine join "), secret...) }

// Grant is a master's answer to a join or a refresh.
type Grant struct {
	// Refusal says why the request can never succeed. Passing troubles fail the stream instead.
	Refusal string   `cbor:"1,keyasint,omitempty"`
	CA      []byte   `cbor:"2,keyasint,omitempty"`
	Cert    []byte   `cbor:"3,keyasint,omitempty"`
	Masters []string `cbor:"4,keyasint,omitempty"`
	Secrets []byte   `cbor:"5,keyasint,omitempty"`
	// Generation is the masters'.
	Generation string `cbor:"6,keyasint,omitempty"`
}

// JoinOptions describes the one who joins.
type JoinOptions struct {
	// Dir is where the identity is kept.
	Dir  string
	Role string
	// Addresses are where a master listens.
	Addresses []string
	Link      link.Options
	// Dial, if set, reaches a master in place of [link.DialAny].
	Dial func(ctx context.Context, addrs []string, config *tls.Config) (link.Conn, error)
	// Patience is how long to go on trying masters that are away or electing. The default is 30 s.
	Patience time.Duration
	Log      *slog.Logger
}

// Join gives the identity in options.Dir, after joining the token's cluster if there
// is none yet. So it suits every start: the token may be empty or spent once the
// folder has an identity, and a join that a crash cut short can be repeated.
func Join(ctx context.Context, token string, options JoinOptions) (*Identity, error) {
	id, err := Load(options.Dir)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case id != nil && id.Role != options.Role:
		return nil, fmt.Errorf("%s holds the identity of a %s, not of a %s", options.Dir, id.Role, options.Role)
	case token == "" && id == nil:
		return nil, fmt.Errorf("the %[1]s in %[2]s %[3]w: start it with --join and a token from `brine token create %[1]s`",
			options.Role, options.Dir, ErrNotJoined)
	case token == "":
		return id, nil
	}
	t, err := ParseToken(token)
	switch {
	case err != nil:
		return nil, err
	case t.Role != options.Role:
		return nil, fmt.Errorf("the join token is for a %s: make one with `brine token create %s`", t.Role, options.Role)
	case id == nil:
		return enrol(ctx, t, options)
	case !t.isFor(id.CA):
		return nil, fmt.Errorf("the join token %w than the %s in %s: leave out --join, or use an empty folder", ErrForeign, id.Role, options.Dir)
	case t.Site != id.Site:
		return nil, fmt.Errorf("the join token is for the site %s, but the relay in %s serves %s: leave out --join, or use an empty folder", t.Site, options.Dir, id.Site)
	}
	return id, id.rejoin(ctx, t, options)
}

// rejoin shows the masters a token that is new to a relay. That is how an operator
// tells it that they have all moved, or enrols it again after a restore.
func (id *Identity) rejoin(ctx context.Context, t Token, options JoinOptions) error {
	if id.Role != RoleRelay || bytes.Equal(id.current().Token, t.hash()) {
		return nil
	}
	options.Patience = cmp.Or(options.Patience, rejoinPatience)
	grant, err := insist(ctx, t, options, newRequest(t, ed25519.NewKeyFromSeed(id.current().Seed), nil))
	switch {
	case err != nil: // the site must work without the masters
		return id.update(func(r *record) {
			r.Masters = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Masters, t.Addresses))))
		})
	case grant.Refusal != "":
		return errors.New(grant.Refusal)
	}
	return id.update(func(r *record) { r.Token, r.Masters, r.Generation = t.hash(), grant.Masters, grant.Generation })
}

// Joining reports whether a join was begun in dir and may have reached the masters.
func Joining(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, pendingFile))
	return err == nil
}

func enrol(ctx context.Context, t Token, options JoinOptions) (*Identity, error) {
	pending := filepath.Join(options.Dir, pendingFile)
	key, err := pendingKey(pending)
	if err != nil {
		return nil, err
	}
	grant, err := insist(ctx, t, options, newRequest(t, key, options.Addresses))
	if err != nil {
		return nil, err
	}
	if grant.Refusal != "" {
		os.Remove(pending)
		return nil, errors.New(grant.Refusal)
	}
	id, err := fromRecord(record{
		Version: recordVersion, CA: grant.CA, Cert: grant.Cert, Seed: key.Seed(), Masters: grant.Masters, Secrets: grant.Secrets,
		Generation: grant.Generation, Token: t.hash(),
	})
	if err != nil {
		return nil, fmt.Errorf("the master granted a bad identity: %w", err)
	}
	if err := id.Save(options.Dir); err != nil {
		return nil, err
	}
	return id, os.Remove(pending)
}

// pendingKey saves a key before it is shown to a master, so that a second try is the same joiner.
func pendingKey(path string) (ed25519.PrivateKey, error) {
	seed, err := os.ReadFile(path)
	if err != nil || len(seed) != ed25519.SeedSize {
		seed = make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(seed) // never fails
		if err = datadir.MkdirAll(filepath.Dir(path)); err == nil {
			err = datadir.WriteFile(path, seed, 0o600)
		}
	}
	return ed25519.NewKeyFromSeed(seed), err
}

// insist asks the masters in turn until one gives a final answer.
func insist(ctx context.Context, t Token, options JoinOptions, request JoinRequest) (Grant, error) {
	log, patience := cmp.Or(options.Log, slog.Default()), cmp.Or(options.Patience, defaultPatience)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for try := 0; ; try++ {
		first := try % len(t.Addresses)
		grant, err := ask(ctx, t, slices.Concat(t.Addresses[first:], t.Addresses[:first]), options, request)
		if err == nil {
			return grant, nil
		}
		if errors.Is(err, ErrForeign) {
			return Grant{Refusal: fmt.Sprintf("the join token %v than the one at %s: make a new one with `brine token create`",
				ErrForeign, strings.Join(t.Addresses, ", "))}, nil
		}
		if last == nil {
			log.Warn("cannot join yet; trying again", "error", err)
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return Grant{}, fmt.Errorf("no master took the join token: %w", errors.Join(last, ctx.Err()))
		}
	}
}

func ask(ctx context.Context, t Token, addrs []string, options JoinOptions, request JoinRequest) (grant Grant, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	var conn link.Conn
	if options.Dial != nil {
		conn, err = options.Dial(ctx, addrs, t.clientTLS())
	} else {
		conn, err = link.DialAny(ctx, addrs, t.clientTLS(), options.Link)
	}
	if err != nil {
		return Grant{}, err
	}
	defer conn.Close()
	err = link.Call(ctx, conn, JoinStream, request, &grant)
	return grant, err
}
