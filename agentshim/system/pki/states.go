package pki

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type keyArgs struct {
	fileArgs
	keyKind
	New       bool `arg:"new" help:"Always make a new key; for use with prereq."`
	Overwrite bool `arg:"overwrite" help:"Replace a file that is no key, or that the passphrase does not open."`
}

func planKey(c *state.Call, a keyArgs) (state.Plan, error) {
	if a.Mode == nil {
		a.Mode = "0400"
	}
	var kept crypto.Signer
	return a.plan(c, "private key", func() (changes *value.Map, err error) {
		changes, kept, err = a.compare()
		return changes, err
	}, func() (string, error) {
		if kept != nil {
			return a.encode(kept)
		}
		return a.generate()
	})
}

// compare also returns the file's key, if that can stay.
func (a keyArgs) compare() (*value.Map, crypto.Signer, error) {
	if a.New {
		return value.MapOf("replaced", a.Name), nil, nil
	}
	changes := &value.Map{}
	key, err := loadKey(a.Name, a.Passphrase)
	switch {
	case errors.Is(err, errNeverLocked):
		changes.Set("passphrase", true)
	case err == nil:
	case !a.Overwrite:
		return nil, nil, state.Failf("%s cannot be used: %w. Pass overwrite: true to make a new key", a.Name, err)
	case errors.Is(err, errLocked):
		return value.MapOf("passphrase", true, "created", a.Name), nil, nil
	default:
		return value.MapOf("created", a.Name), nil, nil
	}
	switch algo, size := kindOf(key.Public()); {
	case algo != a.Algo:
		changes.Set("algo", a.Algo)
	case size != a.size():
		changes.Set("keysize", int64(a.size()))
	default:
		return changes, key, nil
	}
	return changes, nil, nil
}

type certificateArgs struct {
	fileArgs
	Remaining int `arg:"days_remaining" default:"90" help:"Renew it when it has fewer days left."`
	issueArgs
}

func planCertificate(c *state.Call, a certificateArgs) (state.Plan, error) {
	kept := ""
	return a.plan(c, "certificate", func() (*value.Map, error) {
		have, err := loadChain(a.Name)
		if err != nil {
			return value.MapOf("replaced", a.Name), nil
		}
		changes, err := a.compare(c, have[0])
		if changes.Len() == 0 {
			kept = chainPEM(have[:1])
		}
		chain, unread := a.chain()
		if err == nil && chainPEM(chain) != chainPEM(have[1:]) {
			changes.Set("additional_certs", true)
		}
		return changes, errors.Join(err, unread)
	}, func() (string, error) {
		chain, err := a.chain()
		if kept == "" && err == nil {
			kept, err = a.issue(c.Call)
		}
		return kept + chainPEM(chain), err
	})
}

func (a certificateArgs) compare(c *state.Call, have *x509.Certificate) (*value.Map, error) {
	o, err := a.order(c.Call)
	if err != nil {
		return nil, err
	}
	want, err := o.draft()
	if err != nil {
		return nil, err
	}
	changes := differences{&value.Map{}}
	changes.note(expires(have, a.Remaining), "expiration", true)
	sameSigner := (&x509.Certificate{PublicKey: want.signer}).CheckSignature(have.SignatureAlgorithm, have.RawTBSCertificate, have.Signature) == nil
	changes.note(sameSigner && have.SignatureAlgorithm != want.SignatureAlgorithm, "digest", o.Digest)
	changes.note(want.issuer != nil && !sameSigner, "signing_private_key", true)
	changes.note(o.Serial != nil && have.SerialNumber.Cmp(want.SerialNumber) != 0, "serial_number", o.Serial)
	changes.note(!sameKey(have.PublicKey, want.PublicKey), "private_key", true)
	changes.name("subject_name", have.RawSubject, want.RawSubject)
	changes.name("issuer_name", have.RawIssuer, want.RawIssuer)
	changes.extensions(have.Extensions, want.ExtraExtensions)
	return changes.Map, nil
}

type requestStateArgs struct {
	fileArgs
	requestArgs
}

func planRequest(c *state.Call, a requestStateArgs) (state.Plan, error) {
	want, unmade := a.request() // a preview may come before its key
	return a.plan(c, "certificate signing request", func() (*value.Map, error) {
		have, err := loadRequest(a.Name)
		if err != nil || unmade != nil {
			return value.MapOf("replaced", a.Name), unmade
		}
		changes, same := differences{&value.Map{}}, sameKey(have.PublicKey, want.PublicKey)
		changes.note(!same, "private_key", true)
		changes.note(same && have.SignatureAlgorithm != want.SignatureAlgorithm, "digest", a.Options.Get("digest"))
		changes.name("subject_name", have.RawSubject, want.RawSubject)
		changes.extensions(have.Extensions, want.Extensions)
		return changes.Map, nil
	}, func() (string, error) {
		if unmade != nil {
			return "", unmade
		}
		return encodePEM("CERTIFICATE REQUEST", want.Raw), nil
	})
}

// differences are a state's changes.
type differences struct{ *value.Map }

func (d differences) note(differs bool, key string, v any) {
	if differs {
		d.Set(key, v)
	}
}

func (d differences) name(key string, have, want []byte) {
	d.note(nameText(have) != nameText(want), key, nameText(want))
}

func (d differences) extensions(have, want []pkix.Extension) {
	added, changed, removed := []string{}, []string{}, []string{}
	for _, e := range want {
		if old := findExtension(have, e); old == nil {
			added = append(added, extensionName(e.Id))
		} else if old.Critical != e.Critical || !bytes.Equal(old.Value, e.Value) {
			changed = append(changed, extensionName(e.Id))
		}
	}
	for _, e := range have {
		if findExtension(want, e) == nil {
			removed = append(removed, extensionName(e.Id))
		}
	}
	d.note(len(slices.Concat(added, changed, removed)) > 0, "extensions", value.MapOf("added", added, "changed", changed, "removed", removed))
}
