package tokens

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/policy/access"
)

// Limits on API keys, and on admin tokens.
const (
	MaxKeys       = 10_000
	MaxKeysOfUser = 1000
)

// Both are by hash. An admin token needs no user, and has every right.
const (
	adminTokens consensus.Table[Key] = "tokens.admin"
	apiKeys     consensus.Table[Key] = "tokens.keys"
)

const (
	prefix   = "brine_"
	idLength = 12
)

// Key is an API key or an admin token.
type Key struct {
	User      string        `cbor:"1,keyasint"`
	Expires   sitewire.Time `cbor:"2,keyasint,omitempty"`
	Scope     access.Right  `cbor:"3,keyasint,omitempty"`
	Label     string        `cbor:"4,keyasint,omitempty"`
	Created   sitewire.Time `cbor:"5,keyasint,omitempty"`
	CreatedBy string        `cbor:"6,keyasint,omitempty"`
	Makers    []string      `cbor:"7,keyasint,omitempty"`

	ID    string `cbor:"-"` // the start of its hash
	Admin bool   `cbor:"-"`
}

func (k Key) expired(now sitewire.Time) bool { return k.Expires != 0 && k.Expires < now }

// Shown describes the key to people.
func (k Key) Shown() client.APIKey {
	return client.APIKey{
		ID: k.ID, User: k.User, Scope: string(k.Scope), Label: k.Label, Created: k.Created.Std(), CreatedBy: k.CreatedBy, Expires: k.Expires.Std(),
	}
}

func (k Key) in(table consensus.Table[Key], hash string) Key {
	if k.ID, k.Admin = hash[:idLength], table == adminTokens; k.Admin {
		k.Scope, k.Label = access.Admin, "admin token"
	}
	return k
}

type change struct {
	Hash  string        `cbor:"1,keyasint,omitempty"` // or an id, to revoke
	Key   Key           `cbor:"2,keyasint"`
	By    string        `cbor:"3,keyasint"`
	Time  sitewire.Time `cbor:"4,keyasint"`
	Entry *audit.Entry  `cbor:"5,keyasint,omitempty"` // absent from entries that are older than the audit log
}

func changeOf(hash string, k Key, entry audit.Entry) change {
	return change{Hash: hash, Key: k, By: entry.User, Time: entry.Time, Entry: &entry}
}

func (s *Store) record(tx *consensus.Tx, tag string, in change) {
	s.events.Append(tx, events.New(tag, in.Time, "name", in.Key.User, "user", in.By))
	if in.Entry != nil {
		audit.Append(tx, *in.Entry)
	}
}

// IsKey tells a key's secret from a session's.
func IsKey(secret string) bool { return strings.HasPrefix(secret, prefix) }

// Create makes a key for the caller of ctx, with the User, Scope, Label and Admin of k.
// With no ttl it lasts until it is revoked.
func (s *Store) Create(ctx context.Context, k Key, ttl time.Duration) (client.APIKey, error) {
	if err := CheckName(k.User); err != nil {
		return client.APIKey{}, err
	}
	secret, by := prefix+rand.Text(), audit.By(ctx)
	k.ID, k.Created, k.CreatedBy, k.Makers = hash(secret)[:idLength], by.Time, by.User, caller.Of(ctx).AsMaker()
	expires := ""
	if ttl > 0 {
		k.Expires = by.Time.Add(ttl)
		expires = k.Expires.Std().Format(time.RFC3339)
	}
	add, action := s.addKey, "apikey.create"
	if k.Admin {
		add, action = s.addAdmin, "token.create"
	}
	entry := by.Did(action, k.ID, "user", k.User, "scope", string(k.Scope), "label", k.Label, "expires", expires)
	if _, err := add.Submit(ctx, changeOf(hash(secret), k, entry)); err != nil {
		return client.APIKey{}, err
	}
	shown := k.Shown()
	shown.Token = secret
	return shown, nil
}

func (s *Store) adder(table consensus.Table[Key]) func(*consensus.Tx, change) (struct{}, error) {
	return func(tx *consensus.Tx, in change) (none struct{}, _ error) {
		live, own := 0, 0
		for hash, k := range table.Scan(tx, "", "") {
			if k.expired(in.Time) {
				table.Delete(tx, hash)
			} else if live++; k.User == in.Key.User && table == apiKeys {
				own++
			}
		}
		if live >= MaxKeys || own >= MaxKeysOfUser {
			return none, apierr.Invalid("there may be %d keys, and %d for one user: revoke some with `brine apikey revoke`", MaxKeys, MaxKeysOfUser)
		}
		table.Put(tx, in.Hash, in.Key)
		s.record(tx, "brine/token/create", in)
		return none, nil
	}
}

// RevokeAdmin ends the admin tokens of a name, and says how many there were.
func (s *Store) RevokeAdmin(ctx context.Context, name string) (int, error) {
	return s.revokeAdmin.Submit(ctx, changeOf("", Key{User: name}, audit.By(ctx).Did("token.revoke", name)))
}

func (s *Store) applyRevokeAdmin(tx *consensus.Tx, in change) (int, error) {
	revoked := dropKeys(tx, adminTokens, in.Key.User)
	if revoked > 0 {
		s.record(tx, "brine/token/revoke", in)
	}
	return revoked, nil
}

func dropKeys(tx *consensus.Tx, table consensus.Table[Key], user string) (dropped int) {
	for hash, k := range table.Scan(tx, "", "") {
		if k.User == user {
			table.Delete(tx, hash)
			dropped++
		}
	}
	return dropped
}

// Revoke ends a key that [Store.Keys] gave.
func (s *Store) Revoke(ctx context.Context, k Key) error {
	_, err := s.revokeKey.Submit(ctx, changeOf(k.ID, k, audit.By(ctx).Did("apikey.revoke", k.ID, "user", k.User)))
	return err
}

func (s *Store) applyRevokeKey(tx *consensus.Tx, in change) (none struct{}, _ error) {
	for _, table := range []consensus.Table[Key]{apiKeys, adminTokens} {
		for hash := range table.Scan(tx, in.Hash, "") {
			table.Delete(tx, hash)
			s.record(tx, "brine/token/revoke", in)
		}
	}
	return none, nil
}

// Keys lists the keys that have not expired, by user and age.
func (s *Store) Keys() (keys []Key) {
	now := sitewire.At(time.Now())
	s.group.View(func(tx *consensus.Tx) {
		for _, table := range []consensus.Table[Key]{apiKeys, adminTokens} {
			for hash, k := range table.Scan(tx, "", "") {
				if !k.expired(now) {
					keys = append(keys, k.in(table, hash))
				}
			}
		}
	})
	slices.SortStableFunc(keys, func(a, b Key) int { return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Created, b.Created)) })
	return keys
}

// Key gives the key whose secret that is.
func (s *Store) Key(secret string) (found Key, err error) {
	s.group.View(func(tx *consensus.Tx) {
		for _, table := range []consensus.Table[Key]{apiKeys, adminTokens} {
			if k, ok := table.Get(tx, hash(secret)); ok {
				found = k.in(table, hash(secret))
			}
		}
	})
	const cure = "make one with `brine apikey create`, and set BRINE_TOKEN"
	switch {
	case secret == "":
		return Key{}, apierr.Unauthorized("the request has no token: log in, or %s", cure)
	case found.ID == "":
		return Key{}, apierr.Unauthorized("the token is wrong or was revoked: %s", cure)
	case found.expired(sitewire.At(time.Now())):
		return Key{}, apierr.Unauthorized("the token expired at %s: %s", found.Expires.Std().Format(time.RFC3339), cure)
	}
	return found, nil
}

// KeyByID gives the key with that id, unless it has ended.
func (s *Store) KeyByID(id string) (found Key, ok bool) {
	s.group.View(func(tx *consensus.Tx) {
		for _, table := range []consensus.Table[Key]{apiKeys, adminTokens} {
			for hash, k := range table.Scan(tx, id, "") {
				found, ok = k.in(table, hash), !k.expired(sitewire.At(time.Now()))
			}
		}
	})
	return found, ok
}

// DropKeys ends a user's API keys, as part of another command.
func DropKeys(tx *consensus.Tx, user string) { dropKeys(tx, apiKeys, user) }

// EditMakers has edit give the Makers of each of a user's API keys, as part of another command.
func EditMakers(tx *consensus.Tx, user string, edit func([]string) []string) {
	for hash, k := range apiKeys.Scan(tx, "", "") {
		if k.User == user {
			k.Makers = edit(k.Makers)
			apiKeys.Put(tx, hash, k)
		}
	}
}
