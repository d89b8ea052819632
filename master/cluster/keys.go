package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/identity"
)

const secretsVersion, sealVersion = 1, 1

// secrets is what a master keeps in its identity file, and never in raft.
type secrets struct {
	Version    int    `cbor:"1,keyasint"`
	ClusterKey []byte `cbor:"2,keyasint"`
	CAKey      []byte `cbor:"3,keyasint"`
}

// keys is the secrets, ready for use.
type keys struct {
	encoded []byte
	ca      *identity.CA
	sealer  cipher.AEAD
}

func newKeys() (*keys, error) {
	ca, err := identity.NewCA()
	if err != nil {
		return nil, err
	}
	s := secrets{Version: secretsVersion, ClusterKey: make([]byte, 32)}
	_, _ = rand.Read(s.ClusterKey) // never fails
	if s.CAKey, err = ca.MarshalKey(); err != nil {
		return nil, err
	}
	encoded, err := codec.Marshal(s)
	if err != nil {
		return nil, err
	}
	return parseKeys(ca.Cert, encoded)
}

func loadKeys(id *identity.Identity) (*keys, error) {
	k, err := parseKeys(id.CA, id.Secrets())
	if err != nil {
		return nil, fmt.Errorf("the cluster's keys in %s cannot be used: %w", identity.File, err)
	}
	return k, nil
}

func parseKeys(ca *x509.Certificate, encoded []byte) (*keys, error) {
	var s secrets
	if err := codec.Unmarshal(encoded, &s); err != nil {
		return nil, err
	}
	if s.Version > secretsVersion {
		return nil, fmt.Errorf("they are of version %d, and this release reads up to %d: upgrade Brine", s.Version, secretsVersion)
	}
	block, err := aes.NewCipher(s.ClusterKey)
	if err != nil {
		return nil, err
	}
	k := &keys{encoded: encoded}
	if k.sealer, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return nil, err
	}
	k.ca, err = identity.ParseCA(ca, s.CAKey)
	return k, err
}

// newMaster saves in dir the identity of a generation's first master.
func (k *keys) newMaster(generation, dir string) (*identity.Identity, error) {
	id, err := k.ca.NewIdentity(identity.Member{Role: identity.RoleMaster, Generation: generation})
	if err == nil {
		err = id.SetSecrets(k.encoded)
	}
	if err != nil {
		return nil, err
	}
	return id, id.Save(dir)
}

// Seal encrypts a secret for storage in raft or in a blob. It is random, so call it before
// submitting. purpose says what the secret is, such as "site key lab", and must be the same to unseal it.
func (c *Cluster) Seal(purpose string, secret []byte) []byte {
	return c.keys.sealer.Seal([]byte{sealVersion}, nil, secret, []byte(purpose))
}

// Unseal reverses [Cluster.Seal], on any master of the cluster.
func (c *Cluster) Unseal(purpose string, sealed []byte) ([]byte, error) {
	if len(sealed) > 0 && sealed[0] == sealVersion {
		if secret, err := c.keys.sealer.Open(nil, nil, sealed[1:], []byte(purpose)); err == nil {
			return secret, nil
		}
	}
	return nil, fmt.Errorf("cannot unseal the %s: it is damaged, or was sealed by another cluster", purpose)
}

// CAPEM gives the certificate of the cluster's authority.
func (c *Cluster) CAPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.id.CA.Raw})
}

// ServerTLS is for HTTPS. Its certificate, which renews itself, names this master's
// addresses, its host name, loopback and any other hosts given.
func (c *Cluster) ServerTLS(hosts ...string) *tls.Config {
	hosts = append([]string{"localhost", "127.0.0.1", "::1"}, hosts...)
	for _, address := range append([]string{c.listener.Addr().String()}, c.addresses...) {
		host, _, _ := net.SplitHostPort(address) // checked by Open
		hosts = append(hosts, host)
	}
	if name, err := os.Hostname(); err == nil && isHostName(name) {
		hosts = append(hosts, name)
	}
	var mu sync.Mutex
	var cert *tls.Certificate
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (_ *tls.Certificate, err error) {
		mu.Lock()
		defer mu.Unlock()
		if cert == nil || identity.Due(cert.Leaf) {
			cert, err = c.keys.ca.IssueServer(hosts)
		}
		return cert, err
	}}
}
