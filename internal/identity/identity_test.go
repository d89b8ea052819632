package identity

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/testbed/must"
)

func member(ca *CA, role string) *Identity {
	m := Member{Role: role}
	if role == RoleRelay {
		m.Site = "lab"
	}
	return must.Get(ca.NewIdentity(m))
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestEveryChangeIsSaved(t *testing.T) {
	ca, dir := must.Get(NewCA()), t.TempDir()
	id := member(ca, RoleRelay)
	renewed := must.Get(ca.Issue(id.Member, KeyOf(id.Cert())))
	wantError(t, errors.Join(id.Save(dir), id.Take(Grant{Masters: []string{"a:1"}}), id.Take(Grant{Cert: renewed.Raw}), id.SetSecrets([]byte("s"))), "")
	got := must.Get(Load(dir))
	if got.Member != id.Member || !got.Cert().Equal(renewed) || !slices.Equal(got.Masters(), []string{"a:1"}) || string(got.Secrets()) != "s" {
		t.Errorf("loaded %+v", got.record)
	}
	if !bytes.Equal(got.Derive("a"), id.Derive("a")) || bytes.Equal(id.Derive("a"), id.Derive("b")) {
		t.Error("a derived secret does not follow from the key and the purpose")
	}
	if mode := must.Get(os.Stat(filepath.Join(dir, File))).Mode(); mode != 0o600 {
		t.Errorf("the file has mode %v", mode)
	}
}

func TestLoadNamesABadFile(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{`{"vers`: " is damaged", `{"version": 1}`: " is damaged", `{"version": 2}`: " is of version 2"} {
		wantError(t, os.WriteFile(filepath.Join(dir, File), []byte(text), 0o600), "")
		_, err := Load(dir)
		wantError(t, err, File+want)
	}
}

func TestARenewalChangesNeitherKeyNorMember(t *testing.T) {
	ca := must.Get(NewCA())
	id := member(ca, RoleRelay)
	key := KeyOf(id.Cert())
	wantError(t, id.Take(Grant{Cert: member(ca, RoleRelay).Cert().Raw}), "the key does not match")
	wantError(t, id.Take(Grant{Cert: must.Get(ca.Issue(Member{Name: "m", Role: RoleMaster}, key)).Raw}), "is for m, not lab-")
	wantError(t, id.Take(Grant{Cert: must.Get(must.Get(NewCA()).Issue(id.Member, key)).Raw}), ErrForeign.Error())
}

func TestWhomTLSTrusts(t *testing.T) {
	ca, other := must.Get(NewCA()), must.Get(NewCA())
	master, relay, stranger := member(ca, RoleMaster), member(ca, RoleRelay), member(other, RoleMaster)
	restored := must.Get(ca.Succeed(master))
	joiner := NewToken(ca.Cert, nil, RoleRelay, "lab").clientTLS()
	type chain = []*x509.Certificate
	for name, c := range map[string]struct {
		config *tls.Config
		peer   chain
		want   string
	}{
		"a master":                       {relay.ClientTLS(RoleMaster), chain{master.Cert()}, ""},
		"a relay in a master's place":    {relay.ClientTLS(RoleMaster), chain{relay.Cert()}, "is a relay, not a master"},
		"a master from before a restore": {restored.ClientTLS(RoleMaster), chain{master.Cert()}, "left behind"},
		"another master than was meant":  {relay.MasterTLS("m"), chain{master.Cert()}, "answers there, not m"},
		"another cluster's master":       {master.ServerTLS(), chain{stranger.Cert()}, "another cluster"},
		"the API's certificate":          {master.ServerTLS(), chain{must.Get(ca.IssueServer(nil)).Leaf}, "no member's certificate"},
		"a joiner at a master":           {master.ServerTLS(), nil, ""},
		"a joiner at a forwarder":        {relay.ServerTLS(), nil, ""},
		"the token's master":             {joiner, chain{master.Cert(), ca.Cert}, ""},
		"the token's relay":              {joiner, chain{relay.Cert(), ca.Cert}, "not a master"},
		"a stranger with the right CA":   {joiner, chain{stranger.Cert(), ca.Cert}, "another cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, c.config.VerifyConnection(tls.ConnectionState{PeerCertificates: c.peer}), c.want)
		})
	}
}

func TestAnOldCertificateIsDueButTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca := must.Get(NewCA())
		cert := member(ca, RoleRelay).Cert()
		for half, want := range []bool{false, false, true, true} {
			if Due(cert) != want {
				t.Errorf("after %d half-lives, due = %v", half, !want)
			}
			wantError(t, Verify(ca.Cert, cert), "")
			time.Sleep(memberLifetime / 2)
		}
	})
}

func TestAStoredCAIssuesForHTTPS(t *testing.T) {
	first := must.Get(NewCA())
	_, err := ParseCA(first.Cert, must.Get(must.Get(NewCA()).MarshalKey()))
	wantError(t, err, "does not match")
	server := must.Get(must.Get(ParseCA(first.Cert, must.Get(first.MarshalKey()))).IssueServer([]string{"salt.example.com", "192.0.2.1"}))
	roots := x509.NewCertPool()
	roots.AddCert(first.Cert)
	for host, want := range map[string]string{"salt.example.com": "", "192.0.2.1": "", "example.com": "not example.com"} {
		_, err := server.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		wantError(t, err, want)
	}
}

func TestCheckRole(t *testing.T) {
	wantError(t, errors.Join(CheckRole(RoleMaster, ""), CheckRole(RoleRelay, "Oslo_2.a-b")), "")
	wantError(t, CheckRole("admin", ""), "unknown role")
	wantError(t, CheckRole(RoleMaster, "lab"), "no site")
	wantError(t, CheckRole(RoleRelay, ""), "--site")
	for _, site := range []string{"..", "-a", "a/b", "a,b", "é", strings.Repeat("a", maxSite+1)} {
		wantError(t, CheckRole(RoleRelay, site), "bad site name")
	}
}
