package identity

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	day            = 24 * time.Hour
	caLifetime     = 50 * 365 * day
	memberLifetime = 365 * day
	serverLifetime = 90 * day
	// backdate lets a client whose clock is behind accept a new certificate.
	backdate = day
)

// CA is a cluster's certificate authority. Its key is ECDSA, since browsers refuse Ed25519.
type CA struct {
	Cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewCA makes the authority of a new cluster.
func NewCA() (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Brine cluster " + rand.Text()[:8]},
		NotBefore:             time.Unix(0, 0), // the founder's clock may be wrong
		NotAfter:              time.Now().Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	cert, err := sign(template, template, key.Public(), key)
	return &CA{Cert: cert, key: key}, err
}

// ParseCA pairs a CA's certificate with a key from [CA.MarshalKey].
func ParseCA(cert *x509.Certificate, keyDER []byte) (*CA, error) {
	key, err := x509.ParseECPrivateKey(keyDER)
	if err != nil {
		return nil, fmt.Errorf("read the CA's key: %w", err)
	}
	if !key.PublicKey.Equal(cert.PublicKey) {
		return nil, errors.New("the CA's key does not match its certificate")
	}
	return &CA{Cert: cert, key: key}, nil
}

// MarshalKey encodes the CA's private key.
func (ca *CA) MarshalKey() ([]byte, error) { return x509.MarshalECPrivateKey(ca.key) }

// Issue certifies that key belongs to the member.
func (ca *CA) Issue(m Member, key ed25519.PublicKey) (*x509.Certificate, error) {
	return sign(&x509.Certificate{
		Subject:     m.subject(),
		NotBefore:   time.Now().Add(-backdate),
		NotAfter:    time.Now().Add(memberLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca.Cert, key, ca.key)
}

// NewIdentity makes a key and a certificate for a member, in memory. A member
// without a name is named after its key.
func (ca *CA) NewIdentity(m Member) (*Identity, error) {
	public, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	if m.Name == "" {
		m.Name = NewMember(m.Role, m.Site, public).Name
	}
	cert, err := ca.Issue(m, public)
	if err != nil {
		return nil, err
	}
	return fromRecord(record{Version: recordVersion, CA: ca.Cert.Raw, Cert: cert.Raw, Seed: key.Seed()})
}

// Succeed gives a master's identity in the next generation, in memory. It keeps its name and key.
func (ca *CA) Succeed(id *Identity) (*Identity, error) {
	m, r := id.Member, id.current()
	m.Generation = NextGeneration(id.newestGeneration())
	cert, err := ca.Issue(m, KeyOf(id.Cert()))
	if err != nil {
		return nil, err
	}
	r.Cert = cert.Raw
	return fromRecord(r)
}

// IssueServer makes a key and a certificate for HTTPS on the given names and addresses.
// It names no role, so it is no member's certificate.
func (ca *CA) IssueServer(hosts []string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Brine API"},
		NotBefore:   time.Now().Add(-backdate),
		NotAfter:    time.Now().Add(serverLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	cert, err := sign(template, ca.Cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}, nil
}

// Due reports whether a certificate should be renewed: two thirds of its life
// have passed, or the clock has been set back to before its start.
func Due(cert *x509.Certificate) bool {
	age := time.Since(cert.NotBefore)
	return age < 0 || age > cert.NotAfter.Sub(cert.NotBefore)/3*2
}

func sign(template, parent *x509.Certificate, public crypto.PublicKey, key crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, key)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate to %s: %w", template.Subject.CommonName, err)
	}
	return x509.ParseCertificate(der)
}
