package client

import (
	"context"
	"net/http"
)

// MoveRequest binds an accepted node to another site.
type MoveRequest struct {
	Node string `json:"node"`
	Site string `json:"site"`
}

// MoveResult is the outcome of a move.
type MoveResult struct {
	MoveRequest
	From     string   `json:"from"` // the same as Site if it was there already
	Warnings []string `json:"warnings,omitempty"`
}

// MoveNode binds a node to a site. The relays of its old site then turn it away.
func (c *Client) MoveNode(ctx context.Context, request MoveRequest) (MoveResult, error) {
	return call[MoveResult](ctx, c, http.MethodPost, "/nodes/move", request)
}

// RekeyRequest gives every node of a site new session keys. The site keeps the
// key pair that its nodes know as their master's, unless it is given another.
type RekeyRequest struct {
	Site string `json:"site"`
	// NewPair has the masters make a pair.
	NewPair bool `json:"new_pair,omitempty"`
	// PrivateKey imports a pair. It is the text of a salt-master's master.pem.
	PrivateKey string `json:"private_key,omitempty"`
	// PublicKey is the master.pub beside it, exactly as minions have cached it. It is derived if empty.
	PublicKey string `json:"public_key,omitempty"`
	// Signature is its master_pubkey_signature, for minions that set verify_master_pubkey_sign.
	Signature string `json:"signature,omitempty"`
}

// RekeyResult is the outcome of a rekeying.
type RekeyResult struct {
	Site        string   `json:"site"`
	Fingerprint string   `json:"fingerprint"` // of the site's public key, as master_finger takes it
	PairChanged bool     `json:"pair_changed"`
	Warnings    []string `json:"warnings,omitempty"`
}

// RekeySite makes every node of a site sign in again.
func (c *Client) RekeySite(ctx context.Context, request RekeyRequest) (RekeyResult, error) {
	return call[RekeyResult](ctx, c, http.MethodPost, "/sites/rekey", request)
}
