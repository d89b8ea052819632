package fleet

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/events"
)

const sites consensus.Table[site] = "sites"

type site struct {
	PublicKey string `cbor:"1,keyasint"`
	Sealed    []byte `cbor:"2,keyasint"` // its endpoint.Secrets
}

type newSite struct {
	Name    string        `cbor:"1,keyasint"`
	Site    site          `cbor:"2,keyasint"`
	Replace bool          `cbor:"3,keyasint,omitempty"`
	User    string        `cbor:"4,keyasint,omitempty"`
	Time    sitewire.Time `cbor:"5,keyasint"`
}

func purpose(site string) string { return "secrets of site " + site }

// Sites gives each site's public key.
func (f *Fleet) Sites() map[string]string {
	keys := map[string]string{}
	f.group.View(func(tx *consensus.Tx) {
		for name, s := range sites.Scan(tx, "", "") {
			keys[name] = s.PublicKey
		}
	})
	return keys
}

// StoredSecrets gives a site's secrets, and whether it has any yet.
func (f *Fleet) StoredSecrets(name string) (secrets endpoint.Secrets, ok bool, err error) {
	var stored site
	if f.group.View(func(tx *consensus.Tx) { stored, ok = sites.Get(tx, name) }); !ok {
		return secrets, false, nil
	}
	plain, err := f.sealer.Unseal(purpose(name), stored.Sealed)
	if err != nil {
		return secrets, false, fmt.Errorf("unseal the secrets of site %s: %w", name, err)
	}
	return secrets, true, codec.Unmarshal(plain, &secrets)
}

// Secrets gives a site's secrets, and makes them if it has none.
func (f *Fleet) Secrets(ctx context.Context, name string) (endpoint.Secrets, error) {
	unlock, err := f.founding.Lock(ctx, name)
	if err != nil {
		return endpoint.Secrets{}, err
	}
	defer unlock()
	secrets, ok, err := f.StoredSecrets(name)
	if ok || err != nil {
		return secrets, err
	}
	if secrets.PrivateKey, secrets.PublicKey, err = saltcrypt.Generate(saltcrypt.DefaultBits); err != nil {
		return secrets, err
	}
	if err := f.storeSite(ctx, newSite{Name: name}, secrets); err != nil {
		return secrets, err
	}
	secrets, _, err = f.StoredSecrets(name) // another master's may have come first
	return secrets, err
}

// SetSecrets replaces a site's secrets. Without a seed they get a new one, which
// gives every node of the site new keys and makes it sign in again.
func (f *Fleet) SetSecrets(ctx context.Context, user, name string, secrets endpoint.Secrets) error {
	return f.storeSite(ctx, newSite{Name: name, Replace: true, User: user}, secrets)
}

func (f *Fleet) storeSite(ctx context.Context, in newSite, secrets endpoint.Secrets) error {
	if secrets.Seed == nil {
		secrets.Seed = make([]byte, 32)
		_, _ = rand.Read(secrets.Seed) // never fails
	}
	plain, err := codec.Marshal(secrets)
	if err != nil {
		return err
	}
	in.Site, in.Time = site{PublicKey: secrets.PublicKey, Sealed: f.sealer.Seal(purpose(in.Name), plain)}, sitewire.At(time.Now())
	_, err = f.putSite.Submit(ctx, in)
	return err
}

func (f *Fleet) applySite(tx *consensus.Tx, in newSite) (none struct{}, _ error) {
	_, known := sites.Get(tx, in.Name)
	if known && !in.Replace {
		return none, nil
	}
	sites.Put(tx, in.Name, in.Site)
	if known {
		audit.Append(tx, audit.Actor{Time: in.Time, User: in.User}.Did("site.rekey", in.Name))
		f.events.Append(tx, events.New("brine/site/"+in.Name+"/rekeyed", in.Time, "site", in.Name, "user", in.User))
		tx.After(func() { f.Rekeyed.Publish(in.Name, "") })
	}
	return none, nil
}
