// Package owncert serves TLS with a certificate that the user keeps in files,
// and takes up a renewed one without a restart.
package owncert

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/smallfile"
)

// lookEvery is how often, at most, the files are read again.
const lookEvery = 10 * time.Second

// Files names PEM files. Chain may be empty, or be part of Cert.
type Files struct{ Cert, Key, Chain string }

// TLS gives a server's config. If the files later cannot be read, the last good certificate stays.
func (f Files) TLS(log *slog.Logger) (*tls.Config, error) {
	cert, err := f.load()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	looked := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(looked) < lookEvery {
			return cert, nil
		}
		looked = time.Now()
		if next, err := f.load(); err != nil {
			log.Warn("the last good certificate stays in use", "error", err)
		} else {
			cert = next
		}
		return cert, nil
	}}, nil
}

func (f Files) load() (*tls.Certificate, error) {
	var texts [3][]byte
	for i, name := range []string{f.Key, f.Cert, f.Chain} {
		var err error
		if texts[i], err = smallfile.Read(name); err != nil && name != "" {
			return nil, fmt.Errorf("read the certificate: %w", err)
		}
	}
	cert, err := tls.X509KeyPair(bytes.Join(texts[1:], []byte("\n")), texts[0])
	if err != nil {
		return nil, fmt.Errorf("%q and %q are not a certificate and its key, in PEM: %w", f.Cert, f.Key, err)
	}
	return &cert, nil
}
