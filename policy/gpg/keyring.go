package gpg

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/value"
)

const (
	maxKeyFile    = 64 << 20
	cachedBytes   = 4 << 20 // of plain text, which spares a private-key operation per secret and render
	exportVersion = 1
)

// OpenPGP packet tags.
const (
	tagSecretKey    = 5
	tagPublicKey    = 6
	tagSecretSubkey = 7
	tagPublicSubkey = 14
)

// Keyring holds secret keys. It is safe for concurrent use.
type Keyring struct {
	keys     secretKeys
	packets  []*packet.OpaquePacket
	unusable int
	opened   *lru.Cache[[sha256.Size]byte, string]
}

func newKeyring() *Keyring { return &Keyring{opened: lru.New[[sha256.Size]byte, string](cachedBytes)} }

// Dir returns the folder that the options name for the keyring.
func Dir(opts *value.Map) string {
	if dir := opts.Text("gpg_keydir"); dir != "" {
		return dir
	}
	if dir := opts.Text("config_dir"); dir != "" {
		return filepath.Join(dir, "gpgkeys")
	}
	return filepath.Join(filepath.Dir(opts.Text("conf_file")), "gpgkeys")
}

// ReadKeyring reads a GnuPG home folder: secring.gpg, and private-keys-v1.d
// together with pubring.kbx or pubring.gpg. A missing folder has no keys.
func ReadKeyring(home fs.FS) (*Keyring, error) {
	k := newKeyring()
	legacy, err := readFile(home, "secring.gpg")
	if err == nil {
		err = k.addAll(legacy)
	}
	if err == nil {
		err = k.addAgentKeys(home)
	}
	if err != nil {
		return nil, fmt.Errorf("read the keyring in gpg_keydir: %w", err)
	}
	return k, nil
}

// readFile returns nothing for a file that is missing.
func readFile(home fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(home, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxKeyFile:
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", name, maxKeyFile>>20)
	}
	return fs.ReadFile(home, name)
}

// Len is the number of keys that can decrypt.
func (k *Keyring) Len() int { return len(k.keys) }

// Export returns the keys, unprotected, for [Import]: a version byte, then
// OpenPGP secret-key packets. The same folder always gives the same bytes.
func (k *Keyring) Export() []byte {
	out := bytes.NewBuffer([]byte{exportVersion})
	for _, p := range k.packets {
		_ = p.Serialize(out) // a buffer takes every write
	}
	return out.Bytes()
}

// Import reads what [Keyring.Export] wrote.
func Import(exported []byte) (*Keyring, error) {
	packets, ok := bytes.CutPrefix(exported, []byte{exportVersion})
	if !ok {
		return nil, errors.New("the stored GPG keys have an unknown format; upgrade Brine")
	}
	k := newKeyring()
	if err := k.addAll(packets); err != nil {
		return nil, fmt.Errorf("read the stored GPG keys: %w", err)
	}
	return k, nil
}

// readPackets returns the packets that have one of the tags.
func readPackets(data []byte, tags ...uint8) ([]*packet.OpaquePacket, error) {
	var found []*packet.OpaquePacket
	for r := packet.NewOpaqueReader(bytes.NewReader(data)); ; {
		switch p, err := r.Next(); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, err
		case slices.Contains(tags, p.Tag):
			found = append(found, p)
		}
	}
}

func (k *Keyring) addAll(data []byte) error {
	packets, err := readPackets(data, tagSecretKey, tagSecretSubkey)
	for _, p := range packets {
		k.add(p)
	}
	return err
}

func (k *Keyring) add(raw *packet.OpaquePacket) {
	parsed, err := raw.Parse()
	key, ok := parsed.(*packet.PrivateKey)
	switch {
	case err != nil || !ok || key.Encrypted || key.Dummy():
		k.unusable++
	case key.PubKeyAlgo.CanEncrypt() && k.keys.KeysById(key.KeyId) == nil:
		k.keys = append(k.keys, openpgp.Key{PublicKey: &key.PublicKey, PrivateKey: key})
		k.packets = append(k.packets, raw)
	}
}

// secretKeys is an [openpgp.KeyRing] that, like gpg, decrypts with keys that
// have expired, and that checks no signatures.
type secretKeys []openpgp.Key

func (s secretKeys) KeysById(id uint64) []openpgp.Key { //nolint:revive // the library's name
	if i := slices.IndexFunc(s, func(k openpgp.Key) bool { return k.PublicKey.KeyId == id }); i >= 0 {
		return s[i : i+1]
	}
	return nil
}

func (secretKeys) KeysByIdUsage(uint64, byte) []openpgp.Key { return nil } //nolint:revive // the library's name

func (s secretKeys) DecryptionKeys() []openpgp.Key { return s }
