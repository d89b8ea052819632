package saltcrypt

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"math/big"

	"filippo.io/bigmod"
)

// Encryption is a value of Salt's encryption_algorithm.
type Encryption string

// Signing is a value of Salt's signing_algorithm.
type Signing string

// The algorithms that Salt has. The SHA-1 ones are its defaults.
const (
	OAEPSHA1    Encryption = "OAEP-SHA1"
	OAEPSHA224  Encryption = "OAEP-SHA224"
	PKCS1SHA1   Signing    = "PKCS1v15-SHA1"
	PKCS1SHA224 Signing    = "PKCS1v15-SHA224"
)

// Hash returns the algorithm's hash, or an error if Salt has no such algorithm.
func (e Encryption) Hash() (crypto.Hash, error) { return hashOf(e, OAEPSHA1, OAEPSHA224) }

// Hash returns the algorithm's hash, or an error if Salt has no such algorithm.
func (s Signing) Hash() (crypto.Hash, error) { return hashOf(s, PKCS1SHA1, PKCS1SHA224) }

func hashOf[T ~string](name, sha1, sha224 T) (crypto.Hash, error) {
	switch name {
	case sha1:
		return crypto.SHA1, nil
	case sha224:
		return crypto.SHA224, nil
	}
	return 0, fmt.Errorf("unknown algorithm %.40q: use %s or %s", name, sha1, sha224)
}

// Encrypt encrypts a short message to the holder of key.
func (e Encryption) Encrypt(key *rsa.PublicKey, message []byte) ([]byte, error) {
	hash, err := e.Hash()
	if err != nil {
		return nil, err
	}
	return rsa.EncryptOAEP(hash.New(), rand.Reader, key, message, nil)
}

// Decrypt undoes [Encryption.Encrypt].
func (e Encryption) Decrypt(key *rsa.PrivateKey, data []byte) ([]byte, error) {
	hash, err := e.Hash()
	if err != nil {
		return nil, err
	}
	return rsa.DecryptOAEP(hash.New(), nil, key, data, nil)
}

// Sign signs a message.
func (s Signing) Sign(key *rsa.PrivateKey, message []byte) ([]byte, error) {
	hash, err := s.Hash()
	if err != nil {
		return nil, err
	}
	return rsa.SignPKCS1v15(nil, key, hash, digest(hash, message))
}

// Verify checks a signature made by [Signing.Sign].
func (s Signing) Verify(key *rsa.PublicKey, message, signature []byte) error {
	hash, err := s.Hash()
	if err != nil {
		return err
	}
	return rsa.VerifyPKCS1v15(key, hash, digest(hash, message), signature)
}

// SignX931 signs a short message with ANSI X9.31 padding and no hash, as Salt
// has libcrypto do. The result is the same each time, so it can be cached.
func SignX931(key *rsa.PrivateKey, message []byte) ([]byte, error) {
	block, err := padX931(key.Size(), message)
	if err != nil {
		return nil, err
	}
	raised, err := raise(key, block)
	if err != nil {
		return nil, fmt.Errorf("sign with X9.31: %w", err)
	}
	s := new(big.Int).SetBytes(raised)
	if other := new(big.Int).Sub(key.N, s); other.Cmp(s) < 0 {
		s = other
	}
	signature := s.FillBytes(raised)
	// A fault in one half of the computation would give the key away.
	if err := VerifyX931(&key.PublicKey, message, signature); err != nil {
		return nil, err
	}
	return signature, nil
}

// VerifyX931 checks a signature made by [SignX931].
func VerifyX931(key *rsa.PublicKey, message, signature []byte) error {
	block, err := padX931(key.Size(), message)
	if err != nil {
		return err
	}
	want, got := new(big.Int).SetBytes(block), new(big.Int).SetBytes(signature)
	if got.Cmp(key.N) >= 0 {
		return rsa.ErrVerification
	}
	got.Exp(got, big.NewInt(int64(key.E)), key.N)
	if got.Cmp(want) != 0 && got.Sub(key.N, got).Cmp(want) != 0 {
		return rsa.ErrVerification
	}
	return nil
}

func padX931(size int, message []byte) ([]byte, error) {
	filler := size - len(message) - 3
	if filler < 0 {
		return nil, rsa.ErrMessageTooLong
	}
	return bytes.Join([][]byte{{0x6b}, bytes.Repeat([]byte{0xbb}, filler), {0xba}, message, {0xcc}}, nil), nil
}

// raise is the raw private operation, which crypto/rsa does not export. It
// works modulo each prime, in constant time, and joins the halves.
func raise(key *rsa.PrivateKey, block []byte) ([]byte, error) {
	pre := key.Precomputed
	if len(key.Primes) != 2 || pre.Qinv == nil {
		return nil, errors.New("the key lacks its precomputed values")
	}
	n, errN := bigmod.NewModulus(key.N.Bytes())
	p, errP := bigmod.NewModulus(key.Primes[0].Bytes())
	q, errQ := bigmod.NewModulus(key.Primes[1].Bytes())
	if err := errors.Join(errN, errP, errQ); err != nil {
		return nil, err
	}
	x, errX := bigmod.NewNat().SetBytes(block, n)
	qInverse, errInverse := bigmod.NewNat().SetBytes(pre.Qinv.Bytes(), p)
	if err := errors.Join(errX, errInverse); err != nil {
		return nil, err
	}
	modP := bigmod.NewNat().Exp(bigmod.NewNat().Mod(x, p), pre.Dp.FillBytes(make([]byte, p.Size())), p)
	modQ := bigmod.NewNat().Exp(bigmod.NewNat().Mod(x, q), pre.Dq.FillBytes(make([]byte, q.Size())), q)
	h := modP.Sub(bigmod.NewNat().Mod(modQ, p), p).Mul(qInverse, p)
	return h.ExpandFor(n).Mul(q.Nat().ExpandFor(n), n).Add(modQ.ExpandFor(n), n).Bytes(n), nil
}
