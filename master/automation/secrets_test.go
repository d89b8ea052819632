package automation_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/master/client"
)

const secretOptions = `
sharedsecret: secret-shared
auth.ldap.bindpw: secret-bind
gitfs_password: secret-git
`

// clusterKeys gives the key that seals, and the CA's.
func (l lab) clusterKeys() (keys map[int]any) {
	id, err := identity.Load(l.Masters[0].Dir)
	l.Must(err)
	l.Must(codec.Unmarshal(id.Secrets(), &keys))
	return keys
}

// wantHidden searches a data folder, but for its identity file. Nobody else may read any of it.
func (l lab) wantHidden(dir string, secrets map[string][]byte) {
	l.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
			l.Errorf("%s is not its owner's alone: %v, %v", path, info, err)
		}
		data, err := os.ReadFile(path)
		if expanded, err := squeeze.Expand(data, 1<<20); err == nil {
			data = expanded
		}
		for name, secret := range secrets {
			if entry.Name() != identity.File && bytes.Contains(data, secret) {
				l.Errorf("%s holds %s in the clear", path, name)
			}
		}
		return err
	}))
}

func TestNoFileHoldsASecretInTheClear(t *testing.T) {
	inLab(t, 2, files{"master": secretOptions}, func(l lab) {
		key, err := l.client().CreateAPIKey(l.Context(), client.APIKeyRequest{})
		l.Must(err)
		l.save("user", "ops", client.UserSpec{Roles: []string{"viewer"}})
		l.Must(l.client().SetPassword(l.Context(), "ops", client.PasswordRequest{Password: "secret-password"}))
		l.Await(l.Submit("web1", "test.ping"), "web1", client.Succeeded)
		site, _, err := l.Leader().Parts.Fleet.StoredSecrets("lab")
		l.Must(err)

		joined := l.Masters[1].Parts.Revisions
		before := joined.Current()
		settings, err := joined.Settings(l.Context(), before)
		if l.Must(err); settings.Opts.Text("sharedsecret") != "secret-shared" {
			l.Error("a master that has joined lacks the options")
		}
		l.Must(l.Masters[0].Kill())
		l.Must(l.Masters[0].Start())
		if time.Sleep(10 * time.Second); joined.Current().ID != before.ID {
			l.Error("a restart made a new revision")
		}

		keys := l.clusterKeys()
		secrets := map[string][]byte{
			"an option or a password": []byte("secret-"), "an API key": []byte(key.Token), "the cluster's key": keys[2].([]byte), "the CA's key": keys[3].([]byte),
		}
		l.Must(l.relay.Kill())
		l.wantHidden(l.relay.Dir, secrets)
		secrets["the site's key"] = []byte(site.PrivateKey[40:80])
		for _, m := range l.Masters {
			l.Must(m.Kill())
			l.wantHidden(m.Dir, secrets)
		}
	})
}
