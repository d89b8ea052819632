// Package throttle slows callers who ask too often. Each key has an allowance
// that use drains and time refills.
package throttle

import (
	"net/netip"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/lru"
)

// MaxKeys is how many keys a limiter remembers; it forgets the one least lately seen.
const MaxKeys = 50_000

// Limiter is safe for concurrent use.
type Limiter struct {
	every, burst time.Duration
	mu           sync.Mutex
	full         *lru.Cache[string, time.Time] // when each key's allowance will be whole again
}

// New allows each key a burst of uses at once, and then one in every interval.
func New(burst int, every time.Duration) *Limiter {
	return &Limiter{every: every, burst: time.Duration(burst) * every, full: lru.New[string, time.Time](MaxKeys)}
}

// Wait says how long it is until key may be used; 0 if it may now.
func (l *Limiter) Wait(key string) time.Duration {
	full, _ := l.full.Get(key)
	if !full.After(time.Now()) {
		return 0
	}
	return max(0, time.Until(full)+l.every-l.burst)
}

// Take uses key once if it may be, and otherwise is [Limiter.Wait].
func (l *Limiter) Take(key string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait := l.Wait(key); wait > 0 {
		return wait
	}
	full, _ := l.full.Get(key)
	if now := time.Now(); full.Before(now) {
		full = now
	}
	l.full.Put(key, full.Add(l.every), 1)
	return 0
}

// Forgive makes a key's allowance whole.
func (l *Limiter) Forgive(key string) { l.full.Put(key, time.Time{}, 1) }

// Source gives the key for a remote HOST:PORT: its address, or for IPv6 its /64,
// which one machine may hold all of.
func Source(remote string) string {
	parsed, err := netip.ParseAddrPort(remote)
	if err != nil {
		return remote
	}
	address := parsed.Addr().Unmap()
	if address.Is4() || address.IsLoopback() {
		return address.String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}
