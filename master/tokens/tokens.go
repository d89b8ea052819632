// Package tokens keeps the bearer tokens that admins call the API with. Raft
// holds only their hashes.
package tokens

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

// Limits on tokens.
const (
	MaxTokens = 10_000
	MaxName   = 128
)

const (
	prefix                        = "brine_"
	table  consensus.Table[token] = "tokens.admin" // by hash
)

type token struct {
	Name    string        `cbor:"1,keyasint"`
	Expires sitewire.Time `cbor:"2,keyasint,omitempty"`
}

func (t token) expired(now sitewire.Time) bool { return t.Expires != 0 && t.Expires < now }

type change struct {
	Hash  string        `cbor:"1,keyasint,omitempty"`
	Token token         `cbor:"2,keyasint"`
	By    string        `cbor:"3,keyasint"`
	Time  sitewire.Time `cbor:"4,keyasint"`
}

// Store is safe for concurrent use.
type Store struct {
	group  *consensus.Group
	events *events.Log
	create consensus.Command[change, struct{}]
	revoke consensus.Command[change, int]
}

// Open defines the commands on tokens.
func Open(group *consensus.Group, log *events.Log) *Store {
	s := &Store{group: group, events: log}
	s.create = consensus.Define(group, "tokens.create", s.applyCreate)
	s.revoke = consensus.Define(group, "tokens.revoke", s.applyRevoke)
	return s
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CheckName refuses a name that jobs cannot be recorded under.
func CheckName(name string) error {
	if name == "" || len(name) > MaxName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return client.Errorf(client.CodeInvalid, "%.40q is not a user's name: use 1 to %d bytes of printable text", name, MaxName)
	}
	return nil
}

// Create makes a token for a user. With no ttl it lasts until it is revoked.
func (s *Store) Create(ctx context.Context, by, name string, ttl time.Duration) (client.Token, error) {
	if err := CheckName(name); err != nil {
		return client.Token{}, err
	}
	secret := prefix + rand.Text()
	in := change{Hash: hash(secret), Token: token{Name: name}, By: by, Time: sitewire.At(time.Now())}
	if ttl > 0 {
		in.Token.Expires = in.Time.Add(ttl)
	}
	if _, err := s.create.Submit(ctx, in); err != nil {
		return client.Token{}, err
	}
	return client.Token{Token: secret, Expires: in.Token.Expires.Std()}, nil
}

func (s *Store) applyCreate(tx *consensus.Tx, in change) (none struct{}, _ error) {
	live := 0
	for key, t := range table.Scan(tx, "", "") {
		if live++; t.expired(in.Time) {
			table.Delete(tx, key)
			live--
		}
	}
	if live >= MaxTokens {
		return none, client.Errorf(client.CodeInvalid, "there are %d admin tokens: revoke some with `brine token revoke`", live)
	}
	table.Put(tx, in.Hash, in.Token)
	s.events.Append(tx, events.New("brine/token/create", in.Time, "name", in.Token.Name, "user", in.By))
	return none, nil
}

// Revoke ends a user's tokens, and says how many there were.
func (s *Store) Revoke(ctx context.Context, by, name string) (int, error) {
	return s.revoke.Submit(ctx, change{Token: token{Name: name}, By: by, Time: sitewire.At(time.Now())})
}

func (s *Store) applyRevoke(tx *consensus.Tx, in change) (revoked int, _ error) {
	for key, t := range table.Scan(tx, "", "") {
		if t.Name == in.Token.Name {
			table.Delete(tx, key)
			revoked++
		}
	}
	if revoked > 0 {
		s.events.Append(tx, events.New("brine/token/revoke", in.Time, "name", in.Token.Name, "user", in.By))
	}
	return revoked, nil
}

// User gives the user whose token that is.
func (s *Store) User(secret string) (string, error) {
	var t token
	known := false
	s.group.View(func(tx *consensus.Tx) { t, known = table.Get(tx, hash(secret)) })
	const cure = "make one on a master with `brine token create admin`, and set BRINE_TOKEN"
	switch {
	case secret == "":
		return "", client.Errorf(client.CodeUnauthorized, "the request has no token: %s", cure)
	case !known:
		return "", client.Errorf(client.CodeUnauthorized, "the token is wrong or was revoked: %s", cure)
	case t.expired(sitewire.At(time.Now())):
		return "", client.Errorf(client.CodeUnauthorized, "the token expired at %s: %s", t.Expires.Std().Format(time.RFC3339), cure)
	}
	return t.Name, nil
}
