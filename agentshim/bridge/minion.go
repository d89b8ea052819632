package bridge

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/saltcrypt"
)

const minSeed = 16

// minion is an id together with the key that is accepted for it.
type minion struct {
	id, pem string
	publish publishKey
	session saltcrypt.Key
	nonces  nonces
	// trusting is set once the minion has said that it takes unsigned jobs.
	trusting atomic.Bool
	litter   litter

	// Guarded by the binder's lock.
	addr     netip.Addr  // where it was last heard from; set by the roster, under its lock too
	signedIn time.Time   // zero unless it has signed in since it was bound
	borrowed bool        // its last sign-in got the shared key
	claim    *subscriber // the unbound connection that it has claimed
	node     *node       // nil while no connection is bound to it
}

// publishKey is a key that jobs or probes are sealed under.
type publishKey struct {
	saltcrypt.Key
	proof atomic.Pointer[[]byte] // may come from the hints, so it is checked before use
}

// prove returns the signature that vouches for the key in a sign-in reply. It is
// a third of a sign-in's cost, and so is kept, also across restarts.
func (s *server) prove(k *publishKey) ([]byte, error) {
	sum := sha256.Sum256(k.Text())
	message := hex.AppendEncode(nil, sum[:])
	if kept := k.proof.Load(); kept != nil && saltcrypt.VerifyX931(&s.key.PublicKey, message, *kept) == nil {
		return *kept, nil
	}
	proof, err := saltcrypt.SignX931(s.key, message)
	if err == nil {
		k.proof.Store(&proof)
		s.roster.changed.Store(true)
	}
	return proof, err
}

// roster holds the accepted minions that have been heard from.
type roster struct {
	seed    []byte
	changed atomic.Bool // since the hints were saved

	mu      sync.RWMutex
	minions map[string]*minion
	byAddr  map[netip.Addr][]*minion
}

// get returns the minion with this id and key. Its symmetric keys are derived,
// not drawn, so that every sign-in at any of the site's relays gets the same ones.
func (r *roster) get(id, pem string) (*minion, error) {
	r.mu.RLock()
	m := r.minions[id]
	r.mu.RUnlock()
	if m != nil && m.pem == pem {
		return m, nil
	}
	canonical, err := saltcrypt.Canonical(pem)
	if err != nil {
		return nil, err
	}
	const size = len(saltcrypt.Key{})
	keys, err := hkdf.Key(sha256.New, r.seed, nil, "brine minion keys 1\x00"+id+"\x00"+canonical, 2*size)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if m = r.minions[id]; m == nil || m.pem != pem {
		r.unlist(m)
		m = &minion{id: id, pem: pem, publish: publishKey{Key: saltcrypt.Key(keys[:size])}, session: saltcrypt.Key(keys[size:])}
		r.minions[id] = m
	}
	return m, nil
}

// where returns the minions that pass a test.
func (r *roster) where(test func(*minion) bool) (found []*minion) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, m := range r.minions {
		if test(m) {
			found = append(found, m)
		}
	}
	return found
}

func (r *roster) all() []*minion {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.minions))
}

func (r *roster) remove(m *minion) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.minions[m.id] == m {
		delete(r.minions, m.id)
		r.unlist(m)
	}
}

// at is where for the minions at one address, without a look at the others.
func (r *roster) at(addr netip.Addr, test func(*minion) bool) []*minion {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(r.byAddr[addr]), func(m *minion) bool { return !test(m) })
}

// move sets a minion's address.
func (r *roster) move(m *minion, addr netip.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unlist(m)
	if m.addr = addr; r.minions[m.id] == m {
		r.byAddr[addr] = append(r.byAddr[addr], m)
	}
}

// unlist takes a minion, if there is one, out of byAddr.
func (r *roster) unlist(m *minion) {
	if m == nil {
		return
	}
	if r.byAddr[m.addr] = slices.DeleteFunc(r.byAddr[m.addr], func(other *minion) bool { return other == m }); len(r.byAddr[m.addr]) == 0 {
		delete(r.byAddr, m.addr)
	}
}

// accepted returns the minion with this id, or nil if no key is accepted for it.
func (s *server) accepted(id string) *minion {
	pem, ok := s.site.Key(id)
	if !ok {
		return nil
	}
	m, err := s.roster.get(id, pem)
	if err != nil {
		s.complaints.warn("an accepted key is unusable", "node", id, "error", err)
	}
	return m
}

// maxNonces is how many of a minion's requests are remembered against replay.
const maxNonces = 512

// nonces remembers a minion's latest requests.
type nonces struct {
	mu     sync.Mutex
	seed   maphash.Seed
	seen   []uint64 // a ring, once full
	oldest int
}

// fresh records a nonce, and reports whether it is new.
func (n *nonces) fresh(nonce string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.seen == nil {
		n.seed = maphash.MakeSeed()
	}
	sum := maphash.String(n.seed, nonce)
	switch {
	case slices.Contains(n.seen, sum):
		return false
	case len(n.seen) < maxNonces:
		n.seen = append(n.seen, sum)
	default:
		n.seen[n.oldest], n.oldest = sum, (n.oldest+1)%maxNonces
	}
	return true
}
