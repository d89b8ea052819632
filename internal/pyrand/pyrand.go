// Package pyrand repeats the numbers of Python's random module. State trees
// seed it with a node's id to spread cron jobs, and must get the same minute
// from Brine as from Salt. It is not for secrets.
package pyrand

import (
	"crypto/rand"
	"crypto/sha512"
	"math/big"
	"math/bits"
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// The Mersenne Twister's state size and middle offset.
const size, middle = 624, 397

// Rand is one random.Random.
type Rand struct {
	state [size]uint32
	next  int
}

// New is random.Random(seed) for an integer or text. A nil seed is drawn from
// the system.
func New(seed any) *Rand {
	n := new(big.Int)
	switch seed := seed.(type) {
	case nil:
		n.SetBytes([]byte(rand.Text()))
	case int64:
		n.SetInt64(seed)
	case *big.Int:
		n.Set(seed)
	default:
		text := []byte(value.Str(seed))
		sum := sha512.Sum512(text)
		n.SetBytes(append(text, sum[:]...))
	}
	little := n.Bytes()
	slices.Reverse(little)
	key := make([]uint32, max(1, (len(little)+3)/4))
	for i, b := range little {
		key[i/4] |= uint32(b) << (i % 4 * 8)
	}
	r := &Rand{next: size}
	r.seed(key)
	return r
}

func (r *Rand) seed(key []uint32) {
	s := &r.state
	s[0] = 19650218
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	for i := 1; i < size; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	put := func(word uint32) {
		s[i] = word
		if i++; i == size {
			s[0], i = s[size-1], 1
		}
	}
	for k := range max(size, len(key)) {
		j := k % len(key)
		put(s[i] ^ spread(i)*1664525 + key[j] + uint32(j))
	}
	for range size - 1 {
		put(s[i] ^ spread(i)*1566083941 - uint32(i))
	}
	s[0] = 1 << 31
}

func (r *Rand) word() uint32 {
	s := &r.state
	if r.next == size {
		for i := range size {
			y := s[i]&(1<<31) | s[(i+1)%size]&(1<<31-1)
			s[i] = s[(i+middle)%size] ^ y>>1 ^ (y&1)*0x9908b0df
		}
		r.next = 0
	}
	y := s[r.next]
	r.next++
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Below is randrange(n). n must be positive.
func (r *Rand) Below(n int64) int64 {
	width := bits.Len64(uint64(n))
	for {
		x := uint64(r.word() >> max(0, 32-width))
		if width > 32 {
			x |= uint64(r.word()>>(64-width)) << 32
		}
		if int64(x) < n {
			return int64(x)
		}
	}
}

// Sample is sample(items, k). k must be between 0 and len(items).
func (r *Rand) Sample(items []any, k int) []any {
	// Python draws in one of two ways, whichever needs less memory.
	setSize := 21
	if k > 5 {
		table := 1
		for table < 3*k {
			table *= 4
		}
		setSize += table
	}
	n, picked := int64(len(items)), make([]any, 0, k)
	if len(items) <= setSize {
		for pool := slices.Clone(items); len(picked) < k; n-- {
			j := r.Below(n)
			picked = append(picked, pool[j])
			pool[j] = pool[n-1]
		}
		return picked
	}
	for taken := map[int64]bool{}; len(picked) < k; {
		if j := r.Below(n); !taken[j] {
			taken[j] = true
			picked = append(picked, items[j])
		}
	}
	return picked
}
