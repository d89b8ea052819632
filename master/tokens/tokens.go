// Package tokens keeps what callers of the API prove themselves with: API keys,
// admin tokens, and the sessions of those who have logged in. Raft holds only
// their hashes. What their holders may do is for package users to say.
// Start at [Open].
package tokens

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/events"
)

// MaxName is the length of the longest name of a user, in bytes.
const MaxName = 128

// Store is safe for concurrent use.
type Store struct {
	group  *consensus.Group
	events *events.Log

	addAdmin, addKey consensus.Command[change, struct{}]
	revokeAdmin      consensus.Command[change, int]
	revokeKey        consensus.Command[change, struct{}]
	swapSession      consensus.Command[swap, struct{}]
}

// Open defines the commands on tokens.
func Open(group *consensus.Group, log *events.Log) *Store {
	s := &Store{group: group, events: log}
	s.addAdmin = consensus.Define(group, "tokens.create", s.adder(adminTokens))
	s.revokeAdmin = consensus.Define(group, "tokens.revoke", s.applyRevokeAdmin)
	s.addKey = consensus.Define(group, "tokens.keys.add", s.adder(apiKeys))
	s.revokeKey = consensus.Define(group, "tokens.keys.revoke", s.applyRevokeKey)
	s.swapSession = consensus.Define(group, "tokens.sessions.swap", applySwap)
	return s
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CheckName refuses a name that jobs cannot be recorded under.
func CheckName(name string) error {
	if name == "" || len(name) > MaxName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return apierr.Invalid("%.40q is not a user's name: use 1 to %d bytes of printable text", name, MaxName)
	}
	return nil
}
