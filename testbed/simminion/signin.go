package simminion

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
)

// The ways in which a sign-in is turned down.
var (
	ErrPending  = errors.New("the key is pending")
	ErrRejected = errors.New("the key is rejected")
)

// Salt's default algorithms.
const (
	encryption = saltcrypt.OAEPSHA1
	signing    = saltcrypt.PKCS1SHA1
)

func newNonce() string {
	var random [16]byte
	rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

// authenticate signs in until the key is accepted or rejected.
func (m *Minion) authenticate(ctx context.Context) error {
	for {
		err := m.SignIn(ctx)
		if err == nil || errors.Is(err, ErrRejected) || !wake.Sleep(ctx, m.Pause) {
			return err
		}
	}
}

// SignIn signs in once, on a connection of its own, and checks all that a real
// minion checks.
func (m *Minion) SignIn(ctx context.Context) error {
	if err := m.signingIn.acquire(ctx); err != nil {
		return err
	}
	defer m.signingIn.release()
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	nonce, master := newNonce(), m.masterKey()
	load := value.MapOf("cmd", "_auth", "id", m.ID, "nonce", nonce, "pub", m.Identity.Public,
		"enc_algo", string(encryption), "sig_algo", string(signing))
	var token []byte
	if master != nil {
		token = saltcrypt.NewKey().Text()
		wrapped, err := encryption.Encrypt(master, token)
		if err != nil {
			return err
		}
		load.Set("token", wrapped)
	}
	once := newChannel()
	defer once.close()
	reply, err := m.exchange(ctx, once, value.MapOf("enc", "clear", "load", load, "version", 3))
	if err != nil {
		return err
	}
	envelope, _ := reply.(*value.Map)
	signed := bytesOf(envelope.Get("load"))
	answer, err := value.Packed(signed).Map()
	if err != nil || answer.Text("nonce") != nonce {
		return fmt.Errorf("the sign-in was answered with %.100s", value.Repr(reply))
	}
	if master == nil && answer.Has("pub_key") {
		if master, err = saltcrypt.ParsePublic(answer.Text("pub_key")); err != nil {
			return err
		}
	}
	if master != nil {
		if err := signing.Verify(master, signed, bytesOf(envelope.Get("sig"))); err != nil {
			return fmt.Errorf("the sign-in reply's signature: %w", err)
		}
	}
	switch {
	case answer.Has("ret") && value.Truthy(answer.Get("ret")):
		return ErrPending
	case answer.Has("ret"):
		return ErrRejected
	case master == nil:
		return errors.New("the sign-in reply lacks the master's key")
	}
	return m.takeKeys(answer, master, token)
}

func (m *Minion) takeKeys(answer *value.Map, master *rsa.PublicKey, token []byte) error {
	publish, errPublish := m.unwrapKey(answer.Get("aes"))
	session, errSession := m.unwrapKey(answer.Get("session"))
	if err := errors.Join(errPublish, errSession); err != nil {
		return err
	}
	sum := sha256.Sum256(publish.Text())
	if err := saltcrypt.VerifyX931(master, hex.AppendEncode(nil, sum[:]), bytesOf(answer.Get("sig"))); err != nil {
		return fmt.Errorf("the publish key's signature: %w", err)
	}
	if token != nil {
		echo, err := encryption.Decrypt(m.Identity.private, bytesOf(answer.Get("token")))
		if err != nil || !bytes.Equal(echo, token) {
			return errors.New("the master did not return the token")
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.keys.Publish == nil || *m.keys.Publish != *publish || *m.keys.Session != *session {
		m.serial = 0
	}
	m.master, m.keys = master, Keys{Publish: publish, Session: session}
	m.signIns.Add(1)
	return nil
}

func (m *Minion) unwrapKey(wrapped any) (*saltcrypt.Key, error) {
	text, err := encryption.Decrypt(m.Identity.private, bytesOf(wrapped))
	if err != nil {
		return nil, err
	}
	return saltcrypt.ParseKey(text)
}

func (m *Minion) masterKey() *rsa.PublicKey {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.master
}

func bytesOf(v any) []byte {
	if text, ok := v.(string); ok {
		return []byte(text)
	}
	data, _ := v.([]byte)
	return data
}
