package identity

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/datadir"
)

// File is the name of the owner-only file that holds an identity.
const File = "identity.json"

const recordVersion = 1

// record is an identity as it is stored.
type record struct {
	Version int      `json:"version"`
	CA      []byte   `json:"ca"`
	Cert    []byte   `json:"certificate"`
	Seed    []byte   `json:"key"`
	Masters []string `json:"masters,omitempty"`
	Secrets []byte   `json:"secrets,omitempty"`
	// Generation is the newest that the member has heard of.
	Generation string `json:"generation,omitempty"`
	// Token is the hash of the last token that the masters took.
	Token []byte `json:"token,omitempty"`
}

// Identity is one member's key and certificate, and what it knows of its cluster.
// It is safe for concurrent use. Once it has a folder, every change is saved there.
type Identity struct {
	// Member is who this is. A renewal does not change it.
	Member
	// CA is the certificate of the cluster's authority.
	CA *x509.Certificate

	cert atomic.Pointer[tls.Certificate]

	mu     sync.Mutex
	record record
	dir    string
}

// Load reads the identity in dir. If there is none, the error wraps fs.ErrNotExist.
func Load(dir string) (*Identity, error) {
	path := filepath.Join(dir, File)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if r.Version > recordVersion {
		return nil, fmt.Errorf("%s is of version %d, and this release reads up to %d: upgrade Brine", path, r.Version, recordVersion)
	}
	id, err := fromRecord(r)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	id.dir = dir
	return id, nil
}

func fromRecord(r record) (*Identity, error) {
	ca, err := x509.ParseCertificate(r.CA)
	if err != nil {
		return nil, err
	}
	cert, err := r.certificate(ca)
	if err != nil {
		return nil, err
	}
	id := &Identity{Member: Of(cert.Leaf), CA: ca, record: r}
	id.cert.Store(cert)
	return id, nil
}

// certificate checks that the record's parts belong together. The chain holds
// the CA, so that a joiner can check it against the fingerprint in its token.
func (r record) certificate(ca *x509.Certificate) (*tls.Certificate, error) {
	leaf, err := x509.ParseCertificate(r.Cert)
	if err != nil {
		return nil, err
	}
	if err := Verify(ca, leaf); err != nil {
		return nil, err
	}
	if len(r.Seed) != ed25519.SeedSize {
		return nil, errors.New("the key is cut short")
	}
	key := ed25519.NewKeyFromSeed(r.Seed)
	if !KeyOf(leaf).Equal(key.Public()) {
		return nil, errors.New("the key does not match the certificate")
	}
	return &tls.Certificate{Certificate: [][]byte{r.Cert, r.CA}, PrivateKey: key, Leaf: leaf}, nil
}

// Save writes the identity to dir, which becomes its folder.
func (id *Identity) Save(dir string) error {
	id.mu.Lock()
	defer id.mu.Unlock()
	if err := datadir.MkdirAll(dir); err != nil {
		return err
	}
	id.dir = dir
	return id.store(id.record)
}

func (id *Identity) store(r record) error {
	if id.dir != "" {
		data, err := json.MarshalIndent(r, "", "  ")
		if err != nil {
			return err
		}
		if err := datadir.WriteFile(filepath.Join(id.dir, File), append(data, '\n'), 0o600); err != nil {
			return fmt.Errorf("save the identity of %s: %w", id.Name, err)
		}
	}
	id.record = r
	return nil
}

// Cert is the member's present certificate.
func (id *Identity) Cert() *x509.Certificate { return id.cert.Load().Leaf }

// update changes the record, and saves it if that made a difference. A new
// certificate must be for the same member and key; new connections use it.
func (id *Identity) update(change func(*record)) error {
	id.mu.Lock()
	defer id.mu.Unlock()
	r := id.record
	if change(&r); reflect.DeepEqual(r, id.record) {
		return nil
	}
	cert, err := r.certificate(id.CA)
	if err != nil {
		return err
	}
	if other := Of(cert.Leaf); other != id.Member {
		return fmt.Errorf("the new certificate is for %s, not %s", other.Name, id.Name)
	}
	if err := id.store(r); err != nil {
		return err
	}
	id.cert.Store(cert)
	return nil
}

func (id *Identity) current() record {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.record
}

// Masters gives the masters' addresses, as last heard.
func (id *Identity) Masters() []string { return slices.Clone(id.current().Masters) }

func (id *Identity) newestGeneration() string { return max(id.Generation, id.current().Generation) }

// Secrets gives what only masters hold. Its form is their business.
func (id *Identity) Secrets() []byte { return id.current().Secrets }

// SetSecrets replaces what Secrets gives.
func (id *Identity) SetSecrets(secrets []byte) error {
	return id.update(func(r *record) { r.Secrets = secrets })
}

// Derive gives a 32-byte secret that is the same for as long as the member keeps its key.
func (id *Identity) Derive(purpose string) []byte {
	mac := hmac.New(sha256.New, id.current().Seed)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}
