package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/brinemesh/brine/internal/codec"
)

// A printed token is tokenPrefix, then in base64url its CBOR and a CRC-32 of that.
const (
	tokenPrefix = "brine1."
	maxToken    = 8 << 10
)

// Token lets one master or relay join a cluster.
type Token struct {
	// Addresses are where the masters listened when the token was made.
	Addresses []string `cbor:"1,keyasint"`
	// Fingerprint is the SHA-256 of the CA's certificate.
	Fingerprint [sha256.Size]byte `cbor:"2,keyasint"`
	Secret      []byte            `cbor:"3,keyasint"`
	Role        string            `cbor:"4,keyasint"`
	Site        string            `cbor:"5,keyasint,omitempty"`
}

// NewToken makes a token with a fresh secret. It is good once the masters have recorded it.
func NewToken(ca *x509.Certificate, addresses []string, role, site string) Token {
	secret := make([]byte, 16)
	_, _ = rand.Read(secret) // never fails
	return Token{Addresses: addresses, Fingerprint: sha256.Sum256(ca.Raw), Secret: secret, Role: role, Site: site}
}

// Encode prints the token, secret and all, as one word.
func (t Token) Encode() string {
	data, _ := codec.Marshal(t) // strings and bytes always encode
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken reads what [Token.Encode] printed.
func ParseToken(text string) (Token, error) {
	body, ok := strings.CutPrefix(strings.TrimSpace(text), tokenPrefix)
	if !ok || len(body) > maxToken {
		return Token{}, errors.New("this is not a join token: make one on a master with `brine token create`")
	}
	data, err := base64.RawURLEncoding.Strict().DecodeString(body)
	end := len(data) - crc32.Size
	var t Token
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) ||
		codec.Unmarshal(data[:end], &t) != nil || len(t.Addresses) == 0 || CheckRole(t.Role, t.Site) != nil {
		return Token{}, errors.New("the join token is damaged or cut short: copy it again, whole")
	}
	return t, nil
}

func (t Token) hash() []byte {
	sum := sha256.Sum256(t.Secret)
	return sum[:]
}

func (t Token) isFor(ca *x509.Certificate) bool { return sha256.Sum256(ca.Raw) == t.Fingerprint }

// clientTLS trusts only a master whose chain holds the CA that the token names.
func (t Token) clientTLS() *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection does it, by the fingerprint
		VerifyConnection: func(state tls.ConnectionState) error {
			for _, cert := range state.PeerCertificates {
				if t.isFor(cert) {
					return verifyPeer(cert, state, RoleMaster)
				}
			}
			return fmt.Errorf("the join token %w", ErrForeign)
		},
	}
}
