package login_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

const entries = `dn: dc=example
objectClass: domain

dn: ou=People,dc=example
objectClass: organizationalUnit

dn: ou=Groups,dc=example
objectClass: organizationalUnit

dn: uid=one,ou=People,dc=example
objectClass: account
objectClass: simpleSecurityObject
userPassword: first

dn: uid=two,ou=People,dc=example
objectClass: account
objectClass: simpleSecurityObject
userPassword: second

dn: cn=ops,ou=Groups,dc=example
objectClass: posixGroup
gidNumber: 1000
memberUid: one

dn: cn=leads,ou=Groups,dc=example
objectClass: groupOfNames
member: uid=one,ou=People,dc=example
`

// certificate writes the pair for 127.0.0.1 that package httptest has.
func certificate(t *testing.T) (certFile, keyFile, certPEM string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair, dir := server.TLS.Certificates[0], t.TempDir()
	certPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})
	return write(t, filepath.Join(dir, "cert.pem"), certPEM), write(t, filepath.Join(dir, "key.pem"), string(keyPEM)), certPEM
}

// slapd runs OpenLDAP's server at 127.0.0.1, on its usual ports, and gives its certificate.
func slapd(t *testing.T) string {
	dir, program := t.TempDir(), need.Program(t, "slapd")
	certFile, keyFile, certPEM := certificate(t)
	conf := write(t, filepath.Join(dir, "slapd.conf"), fmt.Sprintf(`include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
moduleload back_mdb
allow bind_anon_dn
TLSCertificateFile %s
TLSCertificateKeyFile %s
database mdb
directory %s
suffix dc=example
rootdn cn=search,dc=example
rootpw searching
`, certFile, keyFile, dir))
	if out, err := exec.Command(program, "-T", "add", "-f", conf, "-l", write(t, filepath.Join(dir, "entries"), entries)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	server := exec.CommandContext(t.Context(), program, "-d", "0", "-f", conf, "-h", "ldap://127.0.0.1 ldaps://127.0.0.1")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	stock.Await(t, "slapd listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:636")
		return err == nil && conn.Close() == nil
	})
	return certPEM
}

func TestLoginsAgainstSlapd(t *testing.T) {
	if need.Program(t, "slapd"); !need.OwnNetwork(t) {
		return
	}
	ca := slapd(t)
	_, root := start(t, `
auth.ldap.server: 127.0.0.1
auth.ldap.basedn: dc=example
auth.ldap.binddn: cn=search,dc=example
auth.ldap.bindpw: searching
auth.ldap.filter: uid={{ username }}
external_auth: {ldap: {ops%: [test.ping]}}`)
	search := client.LDAPLoginSpec{URL: "ldaps://127.0.0.1", CA: ca, BindDN: "cn=search,dc=example", BindPassword: "searching", BaseDN: "dc=example", Roles: map[string]string{"ops": "operator"}}
	untrusted, locked := search, search
	untrusted.CA, locked.BindPassword = "", "outdated"
	direct := client.LDAPLoginSpec{
		URL: "ldap://127.0.0.1", StartTLS: true, CA: ca, BindDN: "uid={{ username }},ou=People,dc=example", BaseDN: "dc=example",
		Roles: map[string]string{"leads": "admin", "*": "viewer"},
	}
	for name, spec := range map[string]client.LDAPLoginSpec{"search": search, "direct": direct, "untrusted": untrusted, "locked": locked} {
		must.Get(root.Save(t.Context(), client.Ref{Kind: "ldap-login", Name: name}, spec))
	}
	// This account is not the directory's user of that name.
	must.Get(root.Save(t.Context(), client.Ref{Kind: "user", Name: "two"}, client.UserSpec{Roles: []string{"admin"}}))
	try(t, root,
		attempt{"ldap:search", "ONE", "first", "one: read run operate"},
		attempt{"ldap:search", "one", "second", wrong},
		attempt{"ldap:search", "o*", "first", wrong},
		attempt{"ldap:search", "two", "second", "two has no role"},
		attempt{"ldap:direct", "one", "first", "one: read run operate configure admin"},
		attempt{"ldap:direct", "two", "second", "two: read"},
		attempt{"ldap:direct", "two", "", wrong},
		attempt{"ldap:direct", "absent", "first", wrong},
		attempt{"ldap:untrusted", "one", "first", "could not be checked"},
		attempt{"ldap:locked", "one", "first", "could not be checked"},
		attempt{"salt:ldap", "one", "first", "one: read run"},
		attempt{"salt:ldap", "two", "second", "two: "},
		attempt{"salt:ldap", "one", "", wrong},
	)
	must.Get(root.Save(t.Context(), client.Ref{Kind: "user", Name: "two"}, client.UserSpec{Roles: []string{"operator"}, Login: "ldap:search"}))
	try(t, root, attempt{"ldap:search", "two", "second", "two: read run operate"})
}
