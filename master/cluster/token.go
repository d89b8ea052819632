package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
)

// The limits of join tokens.
const (
	DefaultTokenTTL = time.Hour
	MaxTokenTTL     = 30 * 24 * time.Hour
	// MaxTokens is how many may be unspent and unexpired at once.
	MaxTokens = 10_000
	// ticketMemory is how long after its expiry a token is still told apart from a wrong one.
	ticketMemory = 7 * 24 * time.Hour
)

const ticketTable consensus.Table[ticket] = "cluster.tokens"

// ticket is the masters' record of a join token.
type ticket struct {
	Hash    string    `cbor:"1,keyasint"`
	Role    string    `cbor:"2,keyasint"`
	Site    string    `cbor:"3,keyasint,omitempty"`
	Made    time.Time `cbor:"4,keyasint"`
	Expires time.Time `cbor:"5,keyasint"`
	SpentBy string    `cbor:"6,keyasint,omitempty"`
}

func hashSecret(secret []byte) string { return fmt.Sprintf("%x", sha256.Sum256(secret)) }

// CreateToken makes a token with which one master, or one relay of the given site,
// can join. A ttl of zero means [DefaultTokenTTL].
func (c *Cluster) CreateToken(ctx context.Context, role, site string, ttl time.Duration) (token string, expires time.Time, err error) {
	if err := identity.CheckRole(role, site); err != nil {
		return "", expires, refusal{ErrInvalid, err}
	}
	if ttl < 0 || ttl > MaxTokenTTL {
		return "", expires, refuse(ErrInvalid, "a join token cannot last %v: give a time of up to %.0f days", ttl, MaxTokenTTL.Hours()/24)
	}
	t, now := identity.NewToken(c.id.CA, c.masterAddresses(), role, site), time.Now()
	expires = now.Add(cmp.Or(ttl, DefaultTokenTTL))
	if _, err := c.members.issue.Submit(ctx, ticket{Hash: hashSecret(t.Secret), Role: role, Site: site, Made: now, Expires: expires}); err != nil {
		return "", time.Time{}, err
	}
	return t.Encode(), expires, nil
}

func applyIssue(tx *consensus.Tx, t ticket) (none struct{}, err error) {
	var open int
	for hash, old := range ticketTable.Scan(tx, "", "") {
		if t.Made.Sub(old.Expires) > ticketMemory {
			ticketTable.Delete(tx, hash)
		} else if old.SpentBy == "" && t.Made.Before(old.Expires) {
			open++
		}
	}
	if open >= MaxTokens {
		return none, refuse(ErrInvalid, "%d join tokens are unspent: use them, or wait until some expire", open)
	}
	ticketTable.Put(tx, t.Hash, t)
	return none, nil
}

// redemption spends a token on a member, whose Joined is the present time.
type redemption struct {
	Hash   string `cbor:"1,keyasint"`
	Member Member `cbor:"2,keyasint"`
}

// applyRedeem gives the reason why the member cannot join, or "" once it has.
func (r *registry) applyRedeem(tx *consensus.Tx, in redemption) (string, error) {
	const cure = "make a new one with `brine token create`"
	m := in.Member
	old, known := memberTable.Get(tx, m.Name)
	t, issued := ticketTable.Get(tx, in.Hash)
	switch {
	case known && old.removed():
		return old.refusal().Error(), nil
	case known && (!old.Key.Equal(m.Key) || old.who() != m.who()):
		return fmt.Sprintf("the name %s is taken: join again with an empty folder", m.Name), nil
	case known && (!issued || t.SpentBy != ""):
		return "", nil // it has proved its key, and only missed the answer
	case known:
	case !issued:
		return "the join token is unknown to this cluster: " + cure, nil
	case t.SpentBy != "":
		return fmt.Sprintf("the join token has been spent, by %s: %s", t.SpentBy, cure), nil
	case !m.Joined.Before(t.Expires):
		return fmt.Sprintf("the join token expired at %s: %s", t.Expires.UTC().Format(time.RFC3339), cure), nil
	case t.Role != m.Role || t.Site != m.Site:
		return "the join token is for another role or site: " + cure, nil
	}
	t.SpentBy = m.Name
	ticketTable.Put(tx, t.Hash, t)
	_, err := r.applyEnrol(tx, m)
	return "", err
}
