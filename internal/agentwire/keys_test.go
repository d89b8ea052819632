package agentwire

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"math/big"
	"testing"

	"github.com/brinemesh/brine/internal/saltcrypt"
)

func TestACertificateShowsSaltsKey(t *testing.T) {
	private, public, err := saltcrypt.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := Certificate(private)
	if err != nil {
		t.Fatal(err)
	}
	peer, _ := x509.ParseCertificate(certificate.Certificate[0])
	if key, err := KeyOf(peer); !saltcrypt.Same(key, public) {
		t.Errorf("%q, %v", key, err)
	}
}

func TestOtherKeysAreRefused(t *testing.T) {
	for _, peer := range []*x509.Certificate{nil, {PublicKey: ed25519.PublicKey{}}, {PublicKey: &rsa.PublicKey{N: big.NewInt(77), E: 3}}} {
		if _, err := KeyOf(peer); err == nil {
			t.Errorf("took %+v", peer)
		}
	}
}
