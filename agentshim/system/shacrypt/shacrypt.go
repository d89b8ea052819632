// Package shacrypt hashes passwords for /etc/shadow, by the schemes $5$ and $6$
// of crypt(3), with their usual 5,000 rounds.
package shacrypt

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"hash"
	"strings"
)

const (
	alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	rounds   = 5000
	maxSalt  = 16
	// MaxPassword is the length in bytes of the longest password.
	MaxPassword = 511
)

// Hash hashes a password with "sha256" or "sha512". An empty salt is chosen at random.
func Hash(password, salt, algorithm string) (string, error) {
	if salt == "" {
		salt = rand.Text()
	}
	salt = salt[:min(len(salt), maxSalt)]
	switch {
	case len(password) > MaxPassword:
		return "", errors.New("a password may have 511 bytes at most")
	case strings.ContainsAny(salt, "$:\n"):
		return "", errors.New("a salt must not hold '$', ':' or a line's end")
	case algorithm == "sha256":
		return "$5$" + salt + "$" + encode(digest(sha256.New(), []byte(password), []byte(salt)), 2), nil
	case algorithm == "sha512":
		return "$6$" + salt + "$" + encode(digest(sha512.New(), []byte(password), []byte(salt)), 1), nil
	}
	return "", errors.New("the algorithm '" + algorithm + "' is not supported; use sha512 or sha256")
}

// Rehash hashes a password in the way that old was made, if that is one of
// ours, so that an unchanged password gives the same text.
func Rehash(password, old string) (string, error) {
	if parts := strings.Split(old, "$"); len(parts) == 4 && (parts[1] == "5" || parts[1] == "6") {
		return Hash(password, parts[2], map[string]string{"5": "sha256", "6": "sha512"}[parts[1]])
	}
	return Hash(password, "", "sha512")
}

func digest(h hash.Hash, password, salt []byte) []byte {
	sum := func(parts ...[]byte) []byte {
		h.Reset()
		for _, part := range parts {
			h.Write(part)
		}
		return h.Sum(nil)
	}
	stretch := func(b []byte, n int) []byte { return bytes.Repeat(b, n/len(b)+1)[:n] }
	either := func(first bool, a, b []byte) []byte {
		if first {
			return a
		}
		return b
	}
	other := sum(password, salt, password)
	parts := [][]byte{password, salt, stretch(other, len(password))}
	for n := len(password); n > 0; n >>= 1 {
		parts = append(parts, either(n&1 == 1, other, password))
	}
	last := sum(parts...)
	password = stretch(sum(bytes.Repeat(password, len(password))), len(password))
	salt = stretch(sum(bytes.Repeat(salt, 16+int(last[0]))), len(salt))
	for i := range rounds {
		odd := i&1 == 1
		last = sum(either(odd, password, last), either(i%3 != 0, salt, nil), either(i%7 != 0, password, nil), either(odd, last, password))
	}
	return last
}

// encode takes a byte from each third of sum, in an order that turns by turn each time.
func encode(sum []byte, turn int) string {
	var text []byte
	put := func(bits, count int) {
		for range count {
			text, bits = append(text, alphabet[bits&63]), bits>>6
		}
	}
	third := len(sum) / 3
	for i := range third {
		bits := 0
		for j := range 3 {
			bits = bits<<8 | int(sum[i+third*((i*turn+j)%3)])
		}
		put(bits, 4)
	}
	bits := 0
	for i, b := range sum[3*third:] {
		bits |= int(b) << (8 * i)
	}
	put(bits, len(sum)%3+1)
	return string(text)
}
