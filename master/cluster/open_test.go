package cluster_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/testbed/must"
)

const anyPort = "127.0.0.1:0"

func TestOpenRefusesByName(t *testing.T) {
	t.Parallel()
	masters := clustertest.Start(t, 1, nil)
	token := masters.Token(identity.RoleMaster, "")
	without := func(name string) string {
		dir := t.TempDir()
		must.Get(cluster.Open(t.Context(), cluster.Config{Dir: dir, Listen: anyPort})).Close()
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	dir := t.TempDir()
	for want, config := range map[string]cluster.Config{
		"locked by another process":   {Dir: masters.Dir(0), Listen: anyPort},
		"stop what holds the port":    {Dir: dir, Listen: masters.Master(0).Addresses()[0], Join: token},
		`cannot listen on "eth0"`:     {Dir: dir, Listen: "eth0"},
		`cannot advertise "0.0.0.0"`:  {Dir: dir, Listen: anyPort, Advertise: []string{"0.0.0.0"}},
		`cannot advertise "https://m`: {Dir: dir, Listen: anyPort, Advertise: []string{"https://m"}},
		"is for a relay":              {Dir: dir, Listen: anyPort, Join: masters.Token(identity.RoleRelay, "lab")},
		"belongs to another cluster":  {Dir: without("nothing"), Listen: anyPort, Join: token},
		"raft has been lost":          {Dir: without("raft"), Listen: anyPort},
		"identity.json has been lost": {Dir: without(identity.File), Listen: anyPort},
	} {
		_, err := cluster.Open(t.Context(), config)
		wantError(t, err, want)
	}
	// None of that has spent the token, or spoilt the folder.
	must.Get(cluster.Open(t.Context(), cluster.Config{Dir: dir, Listen: anyPort, Join: token})).Close()
}

func TestHTTPSCertificatesNameTheMasterAndAreRenewed(t *testing.T) {
	t.Parallel()
	c := must.Get(cluster.Open(t.Context(), cluster.Config{Dir: t.TempDir(), Listen: anyPort, Advertise: []string{"m1.test:9", "[2001:db8::1]:9"}}))
	defer c.Close()
	if want := []string{"m1.test:9", "[2001:db8::1]:9"}; !slices.Equal(c.Addresses(), want) {
		t.Errorf("it advertises %v", c.Addresses())
	}
	roots, config := x509.NewCertPool(), c.ServerTLS("api.test")
	roots.AppendCertsFromPEM(c.CAPEM())
	synctest.Test(t, func(t *testing.T) {
		for range 2 {
			leaf := must.Get(config.GetCertificate(&tls.ClientHelloInfo{})).Leaf
			for _, host := range []string{"m1.test", "2001:db8::1", "api.test", "localhost", "127.0.0.1"} {
				if _, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil {
					t.Error(err)
				}
			}
			time.Sleep(100 * 24 * time.Hour)
		}
	})
}

func TestMembersCertificatesAreRenewed(t *testing.T) {
	t.Parallel()
	masters, relayDir := clustertest.Start(t, 1, nil), t.TempDir()
	must.Get(masters.Master(0).EnrolLocal(t.Context(), relayDir, "lab"))
	masters.Stop(0)
	ca := must.Get(cluster.AuthorityOf(must.Get(identity.Load(masters.Dir(0)))))
	for _, dir := range []string{masters.Dir(0), relayDir} {
		synctest.Test(t, func(t *testing.T) { // in which it is the year 2000
			id := must.Get(identity.Load(dir))
			if err := id.Take(identity.Grant{Cert: must.Get(ca.Issue(id.Member, identity.KeyOf(id.Cert()))).Raw}); err != nil {
				t.Fatal(err)
			}
		})
	}
	relay := must.Get(identity.Load(relayDir))
	if time.Now().Before(relay.Cert().NotAfter) {
		t.Fatal("the certificate has not expired")
	}
	conn := dial(t, masters.Restart(0), relay)
	go func() { _ = relay.Refresh(t.Context(), conn) }()
	masters.Eventually("both are renewed", func() bool {
		return !identity.Due(must.Get(identity.Load(relayDir)).Cert()) && !identity.Due(must.Get(identity.Load(masters.Dir(0))).Cert())
	})
}
