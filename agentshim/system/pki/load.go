package pki

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/value"
)

// marker finds the lines around an entry, also in text that has lost its line breaks.
var marker = lazy.Regexp(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// loadBlocks reads a file, or data that is given as PEM, base64 or DER. DER
// becomes one block without a type. No error quotes the data, which may be a key.
func loadBlocks(source any) (blocks []*pem.Block, err error) {
	data, isData := source.([]byte)
	if text := value.Str(source); !isData {
		switch {
		case strings.Contains(text, "-----BEGIN "):
		case strings.HasPrefix(text, "/") || hostfs.IsFile(text):
			if text, err = hostfs.Read(text); err != nil {
				return nil, err
			}
		default:
			if data, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "b64:")); err != nil {
				return nil, errors.New("it is neither a file, nor PEM, nor base64")
			}
			text = string(data)
		}
		data = []byte(text)
	}
	rest := []byte(marker().ReplaceAllString(strings.ReplaceAll(string(data), `\n`, "\n"), "\n$1\n"))
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if blocks == nil {
		blocks = []*pem.Block{{Bytes: data}}
	}
	return blocks, nil
}

// loadAll parses each block whose type ends in kind. It finds at least one, or fails.
func loadAll[T any](source any, kind string, parse func([]byte) (T, error)) (all []T, err error) {
	blocks, err := loadBlocks(source)
	for _, block := range blocks {
		if block.Type == "" || strings.HasSuffix(block.Type, kind) {
			var one T
			if one, err = parse(block.Bytes); err != nil {
				break
			}
			all = append(all, one)
		}
	}
	if err == nil && all == nil {
		err = errors.New("the text holds none")
	}
	if err != nil {
		return make([]T, 1), fmt.Errorf("load the %s: %w", strings.ToLower(kind), err)
	}
	return all, nil
}

func loadChain(source any) ([]*x509.Certificate, error) {
	return loadAll(source, "CERTIFICATE", x509.ParseCertificate)
}

func loadCertificate(source any) (*x509.Certificate, error) {
	chain, err := loadChain(source)
	return chain[0], err
}

func loadRequest(source any) (*x509.CertificateRequest, error) {
	requests, err := loadAll(source, "CERTIFICATE REQUEST", x509.ParseCertificateRequest)
	if err != nil {
		return nil, err
	}
	return requests[0], requests[0].CheckSignature()
}

// loadPublicKey takes one from anything that has one.
func loadPublicKey(source any, passphrase string) (crypto.PublicKey, error) {
	if keys, err := loadAll(source, "PUBLIC KEY", x509.ParsePKIXPublicKey); err == nil {
		return keys[0], nil
	}
	if cert, err := loadCertificate(source); err == nil {
		return cert.PublicKey, nil
	}
	if request, err := loadRequest(source); err == nil {
		return request.PublicKey, nil
	}
	key, err := loadKey(source, passphrase)
	if err != nil {
		return nil, fmt.Errorf("it is no public key, certificate or request, and as a private key: %w", err)
	}
	return key.Public(), nil
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func publicPEM(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // it was parsed by the same package
	return encodePEM("PUBLIC KEY", der)
}

func sameKey(a, b crypto.PublicKey) bool { return publicPEM(a) == publicPEM(b) }
