package agentwire

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/saltcrypt"
)

// Certificate wraps a private key, in PEM, for TLS. Only the key in it counts:
// neither side looks at names, dates or signers, so a wrong clock does no harm.
func Certificate(privateKey string) (tls.Certificate, error) {
	key, err := saltcrypt.ParsePrivate(privateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// TLS returns either side's configuration. The handshake proves that the peer
// holds the key that [KeyOf] gives; whether to trust that key is settled on
// [SignInStream].
func TLS(certificates ...tls.Certificate) *tls.Config {
	return &tls.Config{
		Certificates:           certificates,
		MinVersion:             tls.VersionTLS13,
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true,
		SessionTicketsDisabled: true,
	}
}

// KeyOf returns the key in a peer's certificate, as canonical PEM.
func KeyOf(peer *x509.Certificate) (string, error) {
	if peer == nil {
		return "", errors.New("the peer showed no key")
	}
	key, ok := peer.PublicKey.(*rsa.PublicKey)
	if !ok || key.N.BitLen() < saltcrypt.MinBits || key.N.BitLen() > saltcrypt.MaxBits {
		return "", fmt.Errorf("the peer's key is not RSA of %d to %d bits", saltcrypt.MinBits, saltcrypt.MaxBits)
	}
	return saltcrypt.EncodePublic(key), nil
}
