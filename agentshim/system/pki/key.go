package pki

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
)

var (
	errNoKey       = errors.New("it holds no private key")
	errLocked      = errors.New("the private key is encrypted, and the passphrase is missing or wrong")
	errNeverLocked = errors.New("a passphrase was given, but the private key is not encrypted")
)

// onlyPEM is the argument encoding, of which one value is supported.
type onlyPEM struct {
	Encoding string `arg:"encoding,keyword" default:"pem" help:"Only pem is supported."`
}

func (o onlyPEM) check() error {
	if o.Encoding != "pem" {
		return fmt.Errorf("the encoding '%s' is not supported; use pem", o.Encoding)
	}
	return nil
}

// keyKind describes a private key.
type keyKind struct {
	Algo       string `arg:"algo" default:"rsa" help:"One of rsa, ec and ed25519."`
	Size       int    `arg:"keysize" help:"In bits: 2048 for rsa and 256 for ec, unless given."`
	Passphrase string `arg:"passphrase" help:"Encrypts the key."`
	Bits       int    `arg:"bits,keyword" help:"An older name for keysize."`
	Verbose    any    `arg:"verbose,keyword" help:"Makes no difference."`
	onlyPEM
}

func curves() map[int]elliptic.Curve {
	return map[int]elliptic.Curve{256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}
}

func (k keyKind) size() int {
	return cmp.Or(k.Bits, k.Size, map[string]int{"rsa": 2048, "ec": 256}[k.Algo])
}

// Check implements [state.Checker].
func (k keyKind) Check() error {
	switch size := k.size(); {
	case k.Algo == "rsa" && slices.Contains([]int{2048, 3072, 4096}, size), k.Algo == "ec" && curves()[size] != nil, k.Algo == "ed25519" && size == 0:
		return k.check()
	default:
		return fmt.Errorf("the algo '%s' with the keysize %d is not supported; there are rsa (2048, 3072, 4096), ec (256, 384, 521) and ed25519 (none)", k.Algo, size)
	}
}

func (k keyKind) generate() (string, error) {
	var key crypto.Signer
	err := k.Check()
	switch {
	case err != nil:
	case k.Algo == "rsa":
		key, err = rsa.GenerateKey(rand.Reader, k.size())
	case k.Algo == "ec":
		key, err = ecdsa.GenerateKey(curves()[k.size()], rand.Reader)
	default:
		_, key, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return "", err
	}
	return k.encode(key)
}

func (k keyKind) encode(key crypto.Signer) (string, error) {
	der, err := pkcs8.MarshalPrivateKey(key, []byte(k.Passphrase), nil)
	if k.Passphrase != "" {
		return encodePEM("ENCRYPTED PRIVATE KEY", der), err
	}
	return encodePEM("PRIVATE KEY", der), err
}

// kindOf gives Salt's name for a key's algorithm, and its size if that can vary.
func kindOf(key crypto.PublicKey) (algo string, size int) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return "rsa", key.N.BitLen()
	case *ecdsa.PublicKey:
		return "ec", key.Params().BitSize
	case ed25519.PublicKey:
		return "ed25519", 0
	}
	return "unknown", 0
}

// loadKey returns the key even beside errNeverLocked.
func loadKey(source any, passphrase string) (crypto.Signer, error) {
	blocks, err := loadBlocks(source)
	if err != nil {
		return nil, fmt.Errorf("load the private key: %w", err)
	}
	i := slices.IndexFunc(blocks, func(b *pem.Block) bool { return b.Type == "" || strings.HasSuffix(b.Type, "PRIVATE KEY") })
	if i < 0 {
		return nil, errNoKey
	}
	if blocks[i].Type == "ENCRYPTED PRIVATE KEY" || blocks[i].Headers["DEK-Info"] != "" {
		if key := unlock(blocks[i], []byte(passphrase)); key != nil {
			return key, nil
		}
		return nil, errLocked
	}
	switch key := parseKey(blocks[i].Bytes); {
	case key == nil:
		return nil, errNoKey
	case passphrase != "":
		return key, errNeverLocked
	default:
		return key, nil
	}
}

func unlock(block *pem.Block, passphrase []byte) crypto.Signer {
	if der, err := x509.DecryptPEMBlock(block, passphrase); err == nil { //nolint:staticcheck // older tools wrote keys so
		return parseKey(der)
	}
	key, _ := pkcs8.ParsePKCS8PrivateKey(block.Bytes, passphrase)
	signer, _ := key.(crypto.Signer)
	return signer
}

// parseKey returns nil for what is no key.
func parseKey(der []byte) crypto.Signer {
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	key, _ := x509.ParsePKCS8PrivateKey(der)
	signer, _ := key.(crypto.Signer)
	return signer
}

// signatureOf is how a key signs with a digest.
func signatureOf(key crypto.PublicKey, digest string) (x509.SignatureAlgorithm, error) {
	i := slices.Index([]string{"sha256", "sha384", "sha512"}, strings.ToLower(digest))
	switch algo, _ := kindOf(key); {
	case i < 0:
		return 0, fmt.Errorf("the digest '%s' is not supported; there are sha256, sha384 and sha512", digest)
	case algo == "rsa":
		return []x509.SignatureAlgorithm{x509.SHA256WithRSA, x509.SHA384WithRSA, x509.SHA512WithRSA}[i], nil
	case algo == "ec":
		return []x509.SignatureAlgorithm{x509.ECDSAWithSHA256, x509.ECDSAWithSHA384, x509.ECDSAWithSHA512}[i], nil
	}
	return x509.PureEd25519, nil
}
