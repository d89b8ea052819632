package fleet

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

const (
	maxPrivateKeyText = 16 << 10
	forgetMasterKey   = "delete minion_master.pub in its pki_dir and restart it"
)

func (f *Fleet) noSuchSite(name string) error {
	hint := suggest.Hint(name, slices.Sorted(maps.Keys(f.Sites())))
	return apierr.NotFound("no relay has joined a site %.80q: `brine status` lists the sites%s", name, hint)
}

// MoveNode is [Fleet.Move] for an operator, who is told what is left to do.
func (f *Fleet) MoveNode(ctx context.Context, user string, request client.MoveRequest) (client.MoveResult, error) {
	moved, keys := client.MoveResult{MoveRequest: request, From: f.SiteOf(request.Node)}, f.Sites()
	switch {
	case keys[request.Site] == "":
		return moved, f.noSuchSite(request.Site)
	case moved.From == request.Site:
		return moved, nil
	case !saltcrypt.Same(keys[moved.From], keys[request.Site]):
		moved.Warnings = []string{fmt.Sprintf("%s and %s have different key pairs, so if the node has cached that of %[1]s, %[3]s",
			moved.From, request.Site, forgetMasterKey)}
	}
	return moved, f.Move(ctx, user, request.Node, request.Site)
}

// Rekey gives a site a new seed, and the key pair that the request asks for.
func (f *Fleet) Rekey(ctx context.Context, user string, request client.RekeyRequest) (done client.RekeyResult, _ error) {
	old, known, err := f.StoredSecrets(request.Site)
	if err != nil {
		return done, err
	} else if !known {
		return done, f.noSuchSite(request.Site)
	}
	next, err := pairFor(request, old)
	if err != nil {
		return done, apierr.Invalid("%v", err)
	}
	done.Site, done.PairChanged = request.Site, !saltcrypt.Same(old.PublicKey, next.PublicKey)
	if done.Fingerprint, err = saltcrypt.Fingerprint(next.PublicKey, ""); err != nil {
		return done, err
	}
	relays := slices.DeleteFunc(f.Presence.Relays(), func(r RelayState) bool { return r.Site != request.Site })
	if done.PairChanged && slices.ContainsFunc(relays, func(r RelayState) bool { return r.Transport == link.Memory }) {
		return done, apierr.Invalid("site %s takes its key pair from salt-master's pki_dir: replace master.pem and master.pub there, and restart it", request.Site)
	}
	if done.PairChanged {
		done.Warnings = append(done.Warnings, "a node that has cached the site's old key refuses this one: "+forgetMasterKey)
	}
	if old.KeySignature != "" && next.KeySignature == "" {
		done.Warnings = append(done.Warnings, "the key is no longer signed, so minions that set verify_master_pubkey_sign refuse it: import its signature too")
	}
	if len(relays) == 0 || slices.ContainsFunc(relays, func(r RelayState) bool { return !r.Up }) {
		done.Warnings = append(done.Warnings, "a relay of the site is out of reach, and uses the old keys until it is back")
	}
	if others := f.sitesWith(next.PublicKey, request.Site); len(others) > 0 {
		done.Warnings = append(done.Warnings, fmt.Sprintf("%s shares its key pair with %s, so a relay of any of them can pose as the master to the nodes of all",
			request.Site, strings.Join(others, ", ")))
	}
	return done, f.SetSecrets(ctx, user, request.Site, next)
}

// sitesWith lists the sites that have a public key, but for one.
func (f *Fleet) sitesWith(public, except string) []string {
	keys := f.Sites()
	maps.DeleteFunc(keys, func(name, key string) bool { return name == except || !saltcrypt.Same(key, public) })
	return slices.Sorted(maps.Keys(keys))
}

// pairFor gives the secrets that a request asks for, without a seed.
func pairFor(r client.RekeyRequest, old endpoint.Secrets) (next endpoint.Secrets, err error) {
	switch {
	case len(r.PrivateKey) > maxPrivateKeyText || len(r.PublicKey) > maxKeyText || len(r.Signature) > maxKeyText:
		return next, fmt.Errorf("a private key may have %d bytes, and a public key or a signature %d", maxPrivateKeyText, maxKeyText)
	case r.PrivateKey != "" && r.NewPair:
		return next, errors.New("a site has one key pair: import one, or ask for a new one")
	case r.PrivateKey != "":
		return importedPair(r)
	case r.PublicKey != "" || r.Signature != "":
		return next, errors.New("a public key or a signature needs its private key")
	case r.NewPair:
		next.PrivateKey, next.PublicKey, err = saltcrypt.Generate(saltcrypt.DefaultBits)
		return next, err
	}
	old.Seed = nil
	return old, nil
}

func importedPair(r client.RekeyRequest) (pair endpoint.Secrets, _ error) {
	key, err := saltcrypt.ParsePrivate(r.PrivateKey)
	if err != nil {
		return pair, fmt.Errorf("the private key cannot be used: %w; give a salt-master's master.pem", err)
	}
	derived := saltcrypt.EncodePublic(&key.PublicKey)
	pair = endpoint.Secrets{PrivateKey: r.PrivateKey, PublicKey: cmp.Or(r.PublicKey, derived), KeySignature: strings.TrimSpace(r.Signature)}
	if !saltcrypt.Same(pair.PublicKey, derived) {
		return pair, errors.New("the public key is not that of the private key: put the right .pub file beside it, or none")
	}
	if _, err := base64.StdEncoding.DecodeString(pair.KeySignature); err != nil {
		return pair, fmt.Errorf("the signature cannot be used: %w; give the file that `salt-key --gen-signature` wrote", err)
	}
	return pair, nil
}
