package bridge

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
)

const (
	maxSignIn     = 64 << 10
	nonceLength   = 32
	signInTimeout = 30 * time.Second
)

// algorithms are the RSA paddings that a minion asks for.
type algorithms struct {
	encryption saltcrypt.Encryption
	signing    saltcrypt.Signing
}

func algorithmsOf(fields *value.Map) algorithms {
	return algorithms{
		encryption: cmp.Or(saltcrypt.Encryption(fields.Text("enc_algo")), saltcrypt.OAEPSHA1),
		signing:    cmp.Or(saltcrypt.Signing(fields.Text("sig_algo")), saltcrypt.PKCS1SHA1),
	}
}

// signIn is a request for keys. It proves nothing, since anyone may know a
// public key; but only the private key opens the reply.
type signIn struct {
	algorithms
	id, nonce string
	shown     endpoint.Shown
	public    *rsa.PublicKey
	token     []byte // a secret for us to decrypt, by which we prove who we are
}

func parseSignIn(load *value.Map) (*signIn, error) {
	in := &signIn{algorithms: algorithmsOf(load), id: load.Text("id"), nonce: load.Text("nonce"), token: bytesOf(load.Get("token"))}
	grains := load.Map("autosign_grains")
	in.shown = endpoint.Show(grains, grains.Names())
	if err := endpoint.CheckID(in.id); err != nil {
		return nil, err
	}
	// The nonce is signed along with the reply, so it gets no room for more.
	if len(in.nonce) != nonceLength {
		return nil, fmt.Errorf("%s sent no valid nonce", in.id)
	}
	_, badEncryption := in.encryption.Hash()
	_, badSigning := in.signing.Hash()
	var badKey error
	in.public, badKey = saltcrypt.ParsePublic(load.Text("pub"))
	if err := errors.Join(badEncryption, badSigning, badKey); err != nil {
		return nil, fmt.Errorf("%s: %w", in.id, err)
	}
	return in, nil
}

// signIn answers a sign-in, or returns nil if the peer stopped waiting.
func (r *requester) signIn(load *value.Map) (reply any, err error) {
	in, err := parseSignIn(load)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.ctx, signInTimeout)
	defer cancel()
	state := r.site.SignIn(ctx, in.id, saltcrypt.EncodePublic(in.public), in.shown)
	var m *minion
	if state == endpoint.Accepted {
		m = r.holder(in)
	}
	r.turns.take(m != nil, r.peer.Done(), func() {
		// False makes a minion exit; true makes it wait and ask again.
		answer := value.MapOf("ret", state != endpoint.Rejected && state != endpoint.Denied)
		if m != nil && r.config.MaxMinions > 0 && !r.binder.hasRoom(m, r.config.MaxMinions) {
			r.complaints.warn("turned a minion away, since max_minions are connected", "node", m.id)
			answer.Set("ret", "full")
		} else if m != nil {
			answer, err = r.welcome(in, m)
		}
		if err == nil {
			answer.Set("nonce", in.nonce)
			reply, err = r.signed(in.signing, answer)
		}
	})
	return reply, err
}

// holder returns the accepted minion whose key in presents. The site has just
// said that there is one, but its keys may have changed since.
func (s *server) holder(in *signIn) *minion {
	m := s.accepted(in.id)
	if m == nil {
		return nil
	}
	if public, err := saltcrypt.ParsePublic(m.pem); err != nil || !public.Equal(in.public) {
		return nil
	}
	return m
}

// welcome hands an accepted minion its keys.
func (r *requester) welcome(in *signIn, m *minion) (*value.Map, error) {
	secrets := map[string][]byte{"session": m.session.Text()}
	if in.token != nil {
		token, err := in.encryption.Decrypt(r.key, in.token)
		if err == nil {
			secrets["token"] = token
		} else { // answered all the same, so that the minion's log names the cause too
			r.complaints.warn("a minion knows another master's key: give Brine that key pair, or delete the minion's minion_master.pub", "node", in.id)
		}
	}
	publish := r.binder.signedIn(m, r.peer.Addr())
	secrets["aes"] = publish.Text()
	proof, err := r.prove(publish)
	if err != nil {
		return nil, err
	}
	answer := value.MapOf("enc", "pub", "pub_key", r.secrets.PublicKey, "publish_port", r.publishPort, "sig", proof)
	if in.signing == saltcrypt.PKCS1SHA224 && r.secrets.KeySignature224 != "" {
		answer.Set("pub_sig", r.secrets.KeySignature224)
	} else if r.secrets.KeySignature != "" {
		answer.Set("pub_sig", r.secrets.KeySignature)
	}
	for name, secret := range secrets {
		wrapped, err := in.encryption.Encrypt(in.public, secret)
		if err != nil {
			return nil, fmt.Errorf("encrypt %s for %s: %w", name, in.id, err)
		}
		answer.Set(name, wrapped)
	}
	return answer, nil
}

func (s *server) signed(signing saltcrypt.Signing, answer *value.Map) (any, error) {
	load, err := value.Pack(answer)
	if err != nil {
		return nil, err
	}
	signature, err := signing.Sign(s.key, load)
	if err != nil {
		return nil, err
	}
	return value.MapOf("enc", "clear", "load", []byte(load), "sig", signature), nil
}
