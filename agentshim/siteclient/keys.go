package siteclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/smallfile"
	"github.com/brinemesh/brine/internal/value"
)

// The files in a minion's pki_dir.
const (
	PrivateKeyFile = "minion.pem"
	PublicKeyFile  = "minion.pub"
	SiteKeyFile    = "minion_master.pub"
)

// loadKey reads the minion's key, or makes one as a minion would.
func loadKey(conf *saltconf.Minion) (tls.Certificate, error) {
	name := filepath.Join(conf.PKIDir, PrivateKeyFile)
	text, err := smallfile.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		var private string
		private, _, err = MakeKey(conf)
		text = []byte(private)
	}
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%w; run as the minion's user, or set root_dir to a folder of your own", err)
	}
	certificate, err := agentwire.Certificate(string(text))
	if err != nil {
		return certificate, fmt.Errorf("%s: %w; restore it, or delete it and accept the new key", name, err)
	}
	return certificate, nil
}

// MakeKey gives a node that has none a key pair in its pki_dir, and returns both as PEM.
func MakeKey(conf *saltconf.Minion) (private, public string, err error) {
	if private, public, err = saltcrypt.Generate(conf.KeySize); err != nil {
		return "", "", err
	}
	if err := datadir.MkdirBesideOthers(conf.PKIDir); err != nil {
		return "", "", err
	}
	// The private key is written last, since its presence means that both are there.
	if err := datadir.WriteFile(filepath.Join(conf.PKIDir, PublicKeyFile), []byte(public), 0o644); err != nil {
		return "", "", err
	}
	return private, public, datadir.WriteFile(filepath.Join(conf.PKIDir, PrivateKeyFile), []byte(private), 0o400)
}

// trust decides whether a relay is the site's. Like a minion, an agent that has
// nothing to go by believes the first to accept it, and no other after that.
func trust(conf *saltconf.Minion, peer *x509.Certificate, welcome agentwire.Welcome) error {
	proved, err := agentwire.KeyOf(peer)
	if err != nil {
		return err
	}
	if !saltcrypt.Same(welcome.PublicKey, proved) {
		return errors.New("the relay does not hold the key that it claims")
	}
	if err := checkFinger(conf, welcome.PublicKey); err != nil {
		return err
	}
	name := filepath.Join(conf.PKIDir, SiteKeyFile)
	pinned, err := smallfile.Read(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	known := err == nil && saltcrypt.Same(string(pinned), proved)
	switch signed := value.Truthy(conf.Opts.Get("verify_master_pubkey_sign")); {
	case signed && (!known || value.Truthy(conf.Opts.Get("always_verify_signature"))):
		if err := checkSignature(conf, welcome); err != nil {
			return err
		}
	case err == nil && !known:
		return fmt.Errorf("the relay's key is not the one in %s; if the site's key was changed on purpose, delete that file", name)
	}
	if known || welcome.State != endpoint.Accepted {
		return nil
	}
	return datadir.WriteFile(name, []byte(welcome.PublicKey), 0o644)
}

func checkFinger(conf *saltconf.Minion, key string) error {
	if conf.MasterFinger == "" {
		return nil
	}
	finger, err := saltcrypt.Fingerprint(key, conf.HashType)
	if err == nil && !strings.EqualFold(finger, conf.MasterFinger) {
		err = fmt.Errorf("the relay's key has the fingerprint %s, which is not master_finger; compare both with `salt-key -f master.pub`", finger)
	}
	return err
}

func checkSignature(conf *saltconf.Minion, welcome agentwire.Welcome) error {
	signer := conf.Opts.Text("master_sign_key_name")
	if signer == "" {
		signer = "master_sign"
	}
	name := filepath.Join(conf.PKIDir, signer+".pub")
	text, err := smallfile.Read(name)
	if err != nil {
		return fmt.Errorf("verify_master_pubkey_sign is set: %w", err)
	}
	key, err := saltcrypt.ParsePublic(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	signature, _ := base64.StdEncoding.DecodeString(welcome.KeySignature) // a garbled one fails below
	for _, algorithm := range []saltcrypt.Signing{saltcrypt.PKCS1SHA1, saltcrypt.PKCS1SHA224} {
		if algorithm.Verify(key, []byte(welcome.PublicKey), signature) == nil {
			return nil
		}
	}
	return fmt.Errorf("the relay's key is not signed by %s; set master_sign_pubkey on the master", name)
}
