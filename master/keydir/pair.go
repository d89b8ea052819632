package keydir

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/smallfile"
)

// Pair reads the master's key pair from pki_dir, and makes one if there is none.
func Pair(conf *saltconf.Master) (pair endpoint.Secrets, err error) {
	if pair.PrivateKey, pair.PublicKey, err = readPair(conf, "master"); err != nil || !conf.MasterSignPubkey {
		return pair, err
	}
	if pair.KeySignature, err = signature(conf, pair.PublicKey, saltcrypt.PKCS1SHA1); err == nil {
		pair.KeySignature224, err = signature(conf, pair.PublicKey, saltcrypt.PKCS1SHA224)
	}
	return pair, err
}

// PutBack gives a pki_dir without a key pair the one that the site has, as on a new
// machine after a restore. Otherwise [Pair] would make one, which no minion trusts.
func PutBack(conf *saltconf.Master, site endpoint.Secrets) error {
	path := filepath.Join(conf.PKIDir, "master")
	for _, suffix := range []string{".pem", ".pub"} {
		if _, err := os.Lstat(path + suffix); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if err := datadir.MkdirBesideOthers(conf.PKIDir); err != nil {
		return err
	}
	return datadir.WriteFile(path+".pem", []byte(site.PrivateKey), 0o400)
}

func readPair(conf *saltconf.Master, base string) (private, public string, err error) {
	path := filepath.Join(conf.PKIDir, base)
	secret, err := smallfile.Read(path + ".pem")
	shown, unshown := smallfile.Read(path + ".pub")
	switch {
	case errors.Is(err, fs.ErrNotExist) && unshown == nil:
		return "", "", fmt.Errorf("%s.pem is missing, and minions know its public half: put it back, or remove %[1]s.pub to get a new pair", path)
	case errors.Is(err, fs.ErrNotExist):
		return makePair(path, conf.KeySize)
	case err != nil:
		return "", "", fmt.Errorf("read the master's key: %w; start Brine as the user that owns pki_dir", err)
	}
	key, err := saltcrypt.ParsePrivate(string(secret))
	if err != nil {
		return "", "", fmt.Errorf("%s.pem: %w", path, err)
	}
	derived := saltcrypt.EncodePublic(&key.PublicKey)
	switch {
	case errors.Is(unshown, fs.ErrNotExist):
		return string(secret), derived, datadir.WriteFile(path+".pub", []byte(derived), 0o644)
	case unshown != nil:
		return "", "", unshown
	case !saltcrypt.Same(string(shown), derived):
		return "", "", fmt.Errorf("%s.pub is not the public half of %[1]s.pem: put the right one back, or remove it", path)
	}
	return string(secret), string(shown), nil
}

func makePair(path string, bits int) (private, public string, err error) {
	if private, public, err = saltcrypt.Generate(bits); err == nil {
		err = datadir.MkdirBesideOthers(filepath.Dir(path))
	}
	if err == nil {
		err = datadir.WriteFile(path+".pem", []byte(private), 0o400)
	}
	if err == nil {
		err = datadir.WriteFile(path+".pub", []byte(public), 0o644)
	}
	if err != nil {
		return "", "", fmt.Errorf("make the master's key pair: %w", err)
	}
	return private, public, nil
}

// signature proves the master's key to minions that set verify_master_pubkey_sign.
func signature(conf *saltconf.Master, public string, signing saltcrypt.Signing) (string, error) {
	if conf.MasterUsePubkeySignature {
		stored, err := smallfile.Read(filepath.Join(conf.PKIDir, conf.MasterPubkeySignature))
		if err != nil {
			return "", conf.Errorf("master_use_pubkey_signature", "%v; make it with Salt's `salt-key --gen-signature`", err)
		}
		return strings.TrimSpace(string(stored)), nil
	}
	private, _, err := readPair(conf, conf.MasterSignKeyName)
	if err != nil {
		return "", err
	}
	key, err := saltcrypt.ParsePrivate(private)
	if err != nil {
		return "", err
	}
	signed, err := signing.Sign(key, []byte(public))
	return base64.StdEncoding.EncodeToString(signed), err
}
