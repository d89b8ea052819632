package siteclient

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/testbed/must"
)

func TestWhichRelayIsTrusted(t *testing.T) {
	private, public, err := saltcrypt.Generate(2048)
	otherPrivate, other, otherErr := saltcrypt.Generate(2048)
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	peer := must.Get(x509.ParseCertificate(must.Get(agentwire.Certificate(private)).Certificate[0]))
	signature := base64.StdEncoding.EncodeToString(must.Get(saltcrypt.PKCS1SHA1.Sign(must.Get(saltcrypt.ParsePrivate(otherPrivate)), []byte(public))))
	verify := saltconf.Setting{Key: "verify_master_pubkey_sign", Value: true}
	finger := func(key string) saltconf.Setting {
		return saltconf.Setting{Key: "master_finger", Value: must.Get(saltcrypt.Fingerprint(key, "sha256"))}
	}
	accepted := agentwire.Welcome{State: endpoint.Accepted, PublicKey: public}
	for name, c := range map[string]struct {
		setting       saltconf.Setting
		welcome       agentwire.Welcome
		before, after string // the key on file
		refusal       string
	}{
		"the first to accept":  {welcome: accepted, after: public},
		"one that has not yet": {welcome: agentwire.Welcome{State: endpoint.Pending, PublicKey: public}},
		"the known one":        {welcome: accepted, before: public, after: public},
		"another":              {welcome: accepted, before: other, after: other, refusal: "is not the one in"},
		"a false claim":        {welcome: agentwire.Welcome{State: endpoint.Accepted, PublicKey: other}, refusal: "does not hold the key"},
		"right fingerprint":    {setting: finger(public), welcome: accepted, after: public},
		"wrong fingerprint":    {setting: finger(other), welcome: accepted, refusal: "is not master_finger"},
		"unsigned":             {setting: verify, welcome: accepted, refusal: "is not signed by"},
		"a signed new key":     {setting: verify, welcome: agentwire.Welcome{State: endpoint.Accepted, PublicKey: public, KeySignature: signature}, before: other, after: public},
	} {
		conf := must.Get(saltconf.ReadMinion("", saltconf.Setting{Key: "pki_dir", Value: t.TempDir()}, c.setting))
		pinned := filepath.Join(conf.PKIDir, SiteKeyFile)
		err := os.WriteFile(filepath.Join(conf.PKIDir, "master_sign.pub"), []byte(other), 0o600)
		if c.before != "" {
			err = errors.Join(err, os.WriteFile(pinned, []byte(c.before), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
		err = trust(conf, peer, c.welcome)
		if after, _ := os.ReadFile(pinned); string(after) != c.after || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %v, with %.40q on file", name, err, after)
		}
	}
}

func TestAKeyIsMadeOnceAndADamagedOneIsNeverReplaced(t *testing.T) {
	conf := must.Get(saltconf.ReadMinion("", saltconf.Setting{Key: "root_dir", Value: t.TempDir()}))
	name := filepath.Join(conf.PKIDir, PrivateKeyFile)
	must.Get(loadKey(conf))
	made := string(must.Get(os.ReadFile(name)))
	must.Get(loadKey(conf))
	if string(must.Get(os.ReadFile(name))) != made || must.Get(os.Stat(name)).Mode().Perm() != 0o400 {
		t.Error("the key was replaced, or others can read it")
	}
	if err := errors.Join(os.Remove(name), os.WriteFile(name, []byte(made[:100]), 0o400)); err != nil {
		t.Fatal(err)
	}
	if _, err := loadKey(conf); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("a damaged key: %v", err)
	}
}
