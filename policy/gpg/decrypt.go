// Package gpg is Salt's gpg renderer, without the gpg program.
//
// [ReadKeyring] reads the secret keys of a GnuPG home folder, and [Renderer]
// replaces the armoured messages in pillar data by their plain text. Keys with
// a passphrase are of no use to an unattended master, and are passed over.
package gpg

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/brinemesh/brine/internal/value"
)

// MaxPlaintext is the size of the largest secret.
const MaxPlaintext = 16 << 20

const (
	begin = "-----BEGIN PGP MESSAGE-----"
	end   = "-----END PGP MESSAGE-----"
)

// Renderer returns a function that decrypts, in place, every message in a
// string or in the values of lists and maps. It calls keys only on finding a
// message. Unless opts turns gpg_decrypt_must_succeed off, a message that
// cannot be decrypted is an error; otherwise it stays.
func Renderer(opts *value.Map, keys func() (*Keyring, error)) func(data any) (any, error) {
	setting, ok := opts.Lookup("gpg_decrypt_must_succeed")
	mustSucceed := !ok || value.Truthy(setting)
	return func(data any) (any, error) {
		w := walker{keys: keys, mustSucceed: mustSucceed, seen: map[any]bool{}}
		return w.walk(data), w.err
	}
}

type walker struct {
	keys        func() (*Keyring, error)
	mustSucceed bool
	seen        map[any]bool
	err         error
}

func (w *walker) walk(data any) any {
	switch data := data.(type) {
	case string:
		return w.text(data)
	case []byte:
		return w.text(string(data))
	case *value.List:
		if w.first(data) {
			for i, item := range data.Items {
				data.Items[i] = w.walk(item)
			}
		}
	case *value.Map:
		if w.first(data) {
			for key, item := range data.All() {
				data.Set(key, w.walk(item))
			}
		}
	}
	return data
}

func (w *walker) first(container any) bool {
	seen := w.seen[container]
	w.seen[container] = true
	return !seen
}

// text replaces each message. As in Salt, a value that held one loses its final
// newlines, and is bytes if it is not UTF-8.
func (w *walker) text(s string) any {
	var done strings.Builder
	found := false
	for w.err == nil {
		before, rest, _ := strings.Cut(s, begin)
		body, after, ok := strings.Cut(rest, end)
		if !ok {
			break
		}
		done.WriteString(before + w.message(strings.ReplaceAll(body, `\n`, "\n")))
		s, found = after, true
	}
	if found {
		s = strings.TrimRight(done.String()+s, "\n")
	}
	if !utf8.ValidString(s) {
		return []byte(s)
	}
	return s
}

func (w *walker) message(body string) string {
	keys, err := w.keys()
	if err == nil {
		var plain string
		if plain, err = keys.open(body); err == nil {
			return plain
		}
	}
	if w.mustSucceed {
		w.err = fmt.Errorf("could not decrypt a PGP message: %w", err)
	}
	return begin + body + end
}

// open decrypts what stands between a message's first and last lines.
func (k *Keyring) open(body string) (string, error) {
	sum := sha256.Sum256([]byte(body))
	if plain, ok := k.opened.Get(sum); ok {
		return plain, nil
	}
	raw, err := dearmor(body)
	if err != nil {
		return "", err
	}
	message, err := openpgp.ReadMessage(bytes.NewReader(raw), k.keys, nil, nil)
	if errors.Is(err, pgperrors.ErrKeyIncorrect) {
		return "", k.noKeyFor(raw)
	} else if err != nil {
		return "", err
	}
	plain, err := io.ReadAll(io.LimitReader(message.UnverifiedBody, MaxPlaintext+1))
	if err != nil {
		return "", err
	} else if len(plain) > MaxPlaintext {
		return "", fmt.Errorf("it is larger than %d MiB", MaxPlaintext>>20)
	}
	k.opened.Put(sum, string(plain), len(plain)+128)
	return string(plain), nil
}

// dearmor drops indentation, headers and the checksum, whose job the message's
// own integrity check does.
func dearmor(body string) ([]byte, error) {
	var encoded strings.Builder
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		if isChecksum := len(line) == 5 && line[0] == '='; !isChecksum && !strings.Contains(line, ":") {
			encoded.WriteString(line)
		}
	}
	raw, err := base64.StdEncoding.DecodeString(encoded.String())
	if err != nil || len(raw) == 0 {
		return nil, errors.New("its armour is damaged; in YAML, write it as a block after '|'")
	}
	return raw, nil
}

func (k *Keyring) noKeyFor(raw []byte) error {
	recipient := "a passphrase"
	if p, err := packet.Read(bytes.NewReader(raw)); err == nil {
		if session, ok := p.(*packet.EncryptedKey); ok {
			recipient = fmt.Sprintf("key %016X", session.KeyId)
		}
	}
	if k.unusable > 0 {
		return fmt.Errorf("it is encrypted to %s, and %d of the secret keys in gpg_keydir cannot be used: "+
			"each must have no passphrase, and its public key in pubring.kbx or pubring.gpg", recipient, k.unusable)
	}
	return fmt.Errorf("it is encrypted to %s, which is not among the secret keys in gpg_keydir", recipient)
}
