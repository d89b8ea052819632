package tokens

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
)

// MaxSessions is how many sessions are kept. Beyond it, those that end soonest end now.
const MaxSessions = 50_000

const (
	// A session's secret begins with its expiry, and so does its key here: the oldest come first.
	sessions     consensus.Table[Session] = "tokens.sessions"
	sessionCount consensus.Table[int]     = "tokens.sessions.count"

	expiryDigits = 10
	sweptAtOnce  = 64
)

// Session is a login.
type Session struct {
	User string `cbor:"1,keyasint"`
	// Method is a [client.LoginMethod]'s ID, or "link".
	Method  string        `cbor:"2,keyasint"`
	Groups  []string      `cbor:"3,keyasint,omitempty"` // as the directory listed them
	Makers  []string      `cbor:"4,keyasint,omitempty"`
	Start   sitewire.Time `cbor:"5,keyasint"`
	Expires sitewire.Time `cbor:"6,keyasint"`
	// Link marks one that is good only for being redeemed.
	Link bool `cbor:"7,keyasint,omitempty"`
}

// Lasting gives the session with a life that begins now.
func (s Session) Lasting(life time.Duration) Session {
	s.Start = sitewire.At(time.Now())
	s.Expires = s.Start.Add(life)
	return s
}

// swap ends a session, begins one, or both.
type swap struct {
	Old     string      `cbor:"1,keyasint,omitempty"`
	New     string      `cbor:"2,keyasint,omitempty"`
	Session Session     `cbor:"3,keyasint,omitzero"`
	Entry   audit.Entry `cbor:"4,keyasint"`
}

func sessionKey(secret string) string { return secret[:min(len(secret), expiryDigits)] + hash(secret) }

func noSession() error {
	return apierr.Unauthorized("the session has ended, or the token is wrong: log in again, or check BRINE_TOKEN")
}

// Begin stores a session and gives its secret, which is hexadecimal as Salt's are.
// If it redeems a link, that ends with it, or there is no session.
func (s *Store) Begin(ctx context.Context, session Session, link string, entry audit.Entry) (string, error) {
	var random [20]byte
	rand.Read(random[:])
	secret := fmt.Sprintf("%0*x%x", expiryDigits, session.Expires.Std().Unix(), random)
	in := swap{New: sessionKey(secret), Session: session, Entry: entry}
	if link != "" {
		in.Old = sessionKey(link)
	}
	_, err := s.swapSession.Submit(ctx, in)
	return secret, err
}

// End ends a session.
func (s *Store) End(ctx context.Context, secret string, entry audit.Entry) error {
	_, err := s.swapSession.Submit(ctx, swap{Old: sessionKey(secret), Entry: entry})
	return err
}

func applySwap(tx *consensus.Tx, in swap) (none struct{}, _ error) {
	count, _ := sessionCount.Get(tx, "")
	if in.Old != "" {
		if _, ok := sessions.Get(tx, in.Old); !ok {
			return none, noSession()
		}
		sessions.Delete(tx, in.Old)
		count--
	}
	floor := count - sweptAtOnce
	for key, oldest := range sessions.Scan(tx, "", "") {
		if count == floor || count < MaxSessions && oldest.Expires >= in.Entry.Time {
			break
		}
		sessions.Delete(tx, key)
		count--
	}
	if in.New != "" {
		sessions.Put(tx, in.New, in.Session)
		count++
	}
	sessionCount.Put(tx, "", count)
	audit.Append(tx, in.Entry)
	return none, nil
}

// Session gives the session, or with link the link, whose secret that is.
func (s *Store) Session(secret string, link bool) (found Session, _ error) {
	s.group.View(func(tx *consensus.Tx) { found, _ = sessions.Get(tx, sessionKey(secret)) })
	if found.Expires < sitewire.At(time.Now()) || found.Link != link {
		return Session{}, noSession()
	}
	return found, nil
}

// DropSessions ends a user's sessions and links, as part of another command.
func DropSessions(tx *consensus.Tx, user string) {
	count, _ := sessionCount.Get(tx, "")
	for key, session := range sessions.Scan(tx, "", "") {
		if session.User == user {
			sessions.Delete(tx, key)
			count--
		}
	}
	sessionCount.Put(tx, "", count)
}
