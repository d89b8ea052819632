// Package saltcrypt is the cryptography of Salt's wire protocol: RSA keys as
// Salt stores and fingerprints them, the three RSA paddings that it uses, and
// the AES and HMAC envelope ([Key]) around requests and jobs.
package saltcrypt

import (
	"crypto"
	_ "crypto/md5" // the hashes that Salt's hash_type may name
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha1" // likewise
	_ "crypto/sha256"
	_ "crypto/sha512"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// Limits on RSA keys. The upper ones bound what a stranger's key can cost.
const (
	MinBits = 1024
	MaxBits = 8192
	maxPEM  = 16 << 10
)

// DefaultBits is Salt's default keysize.
const DefaultBits = 2048

// Generate makes a key pair, as the PEM texts of Salt's .pem and .pub files.
func Generate(bits int) (private, public string, err error) {
	if err := checkBits(bits); err != nil {
		return "", "", err
	}
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return "", "", fmt.Errorf("generate an RSA key: %w", err)
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return string(pem.EncodeToMemory(block)), EncodePublic(&key.PublicKey), nil
}

// ParsePrivate reads a private key in PKCS #1 or PKCS #8 form.
func ParsePrivate(text string) (*rsa.PrivateKey, error) {
	block, err := decodePEM(text)
	if err != nil {
		return nil, err
	}
	if strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED") {
		return nil, errors.New("the private key has a passphrase: remove it with `openssl rsa -in FILE -out FILE`")
	}
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		other, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, _ = other.(*rsa.PrivateKey); key == nil {
			return nil, fmt.Errorf("the %.40q block is not an RSA private key", block.Type)
		}
	}
	if len(key.Primes) != 2 {
		return nil, errors.New("RSA keys of more than two primes are not supported")
	}
	return key, checkBits(key.N.BitLen())
}

// ParsePublic reads a public key in PKIX or PKCS #1 form. It goes by content,
// since old releases of Salt put one form under the other's heading.
func ParsePublic(text string) (*rsa.PublicKey, error) {
	block, err := decodePEM(text)
	if err != nil {
		return nil, err
	}
	other, _ := x509.ParsePKIXPublicKey(block.Bytes)
	key, _ := other.(*rsa.PublicKey)
	if key == nil {
		if key, err = x509.ParsePKCS1PublicKey(block.Bytes); err != nil {
			return nil, fmt.Errorf("the %.40q block is not an RSA public key", block.Type)
		}
	}
	if key.N.Bit(0) == 0 || key.E < 3 || key.E%2 == 0 || key.E > 1<<31-1 {
		return nil, errors.New("the RSA public key has an impossible modulus or exponent")
	}
	return key, checkBits(key.N.BitLen())
}

// EncodePublic returns the PEM text that Salt writes for a public key.
func EncodePublic(key *rsa.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // fails only for other kinds of key
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// Canonical rewrites a public key so that equal keys have equal text.
func Canonical(text string) (string, error) {
	key, err := ParsePublic(text)
	if err != nil {
		return "", err
	}
	return EncodePublic(key), nil
}

// Fingerprint is what key.finger shows for a key file: the hash of its inner
// lines, in hex pairs. The hash is one of Salt's hash_type names, or "" for sha256.
func Fingerprint(text, hash string) (string, error) {
	kind, ok := map[string]crypto.Hash{
		"": crypto.SHA256, "md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224,
		"sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
	}[hash]
	if !ok {
		return "", fmt.Errorf("unknown hash type %q: use md5, sha1, sha224, sha256, sha384 or sha512", hash)
	}
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) < 3 {
		return "", errNotPEM
	}
	sum := digest(kind, []byte(strings.Join(lines[1:len(lines)-1], "")))
	return strings.ReplaceAll(fmt.Sprintf("% x", sum), " ", ":"), nil
}

var errNotPEM = errors.New("the key is not in PEM form")

func decodePEM(text string) (*pem.Block, error) {
	if len(text) > maxPEM {
		return nil, fmt.Errorf("the key is longer than %d KiB", maxPEM>>10)
	}
	block, _ := pem.Decode([]byte(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))))
	if block == nil {
		return nil, errNotPEM
	}
	return block, nil
}

func checkBits(bits int) error {
	if bits < MinBits || bits > MaxBits {
		return fmt.Errorf("an RSA key of %d bits is outside the range %d to %d", bits, MinBits, MaxBits)
	}
	return nil
}

func digest(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

// Same reports whether two texts hold one public key.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	first, err := Canonical(a)
	second, _ := Canonical(b) // an error gives "", which is no key
	return err == nil && first == second
}
