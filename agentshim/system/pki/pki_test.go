package pki

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

type publishArgs struct {
	Target   string `arg:"tgt" help:"-"`
	Function string `arg:"fun" help:"-"`
	Args     any    `arg:"arg" help:"-"`
	Timeout  any    `arg:"timeout" help:"-"`
}

// peerOf is a node whose publish.publish stands in for the masters, and reaches only ca.
func peerOf(ca *funcs.Node, id string, sent *string) *funcs.Node {
	publish := funcs.Define("publish.publish", "-", func(c *funcs.Call, a publishArgs) (any, error) {
		args, _ := value.Items(a.Args)
		*sent += value.Repr(a.Args)
		result, err := ca.Run(c.Ctx, funcs.Job{Function: a.Function, Args: args, Published: value.MapOf("id", id)})
		return value.MapOf(ca.ID, result.Value), err
	})
	return &funcs.Node{ID: id, Table: ca.Table.With([]*funcs.Func{publish})}
}

func TestAPeerSignsWithinItsPolicy(t *testing.T) {
	dir := t.TempDir()
	caKey, caCert, key := filepath.Join(dir, "ca.key"), filepath.Join(dir, "ca.crt"), filepath.Join(dir, "web.key")
	ca := &funcs.Node{ID: "ca", Table: funcs.NewTable(Funcs()), Pillar: value.MapOf(policiesOption, value.MapOf("web",
		value.MapOf("minions", "web*", "signing_private_key", caKey, "signing_cert", caCert, "O", "Example", "basicConstraints", "CA:false", "days_valid", 10)))}
	run := func(node *funcs.Node, line string) any {
		t.Helper()
		result, err := funcstest.Run(t, node, line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		return result.Value
	}
	run(ca, "x509.create_private_key ec path="+caKey)
	run(ca, "x509.create_private_key ed25519 path="+key)
	run(ca, "x509.create_certificate CN=Root basicConstraints=CA:true signing_private_key="+caKey+" path="+caCert)

	var sent string
	ask := "x509.create_certificate ca_server=ca signing_policy=web CN=web1 organizationName=Other basicConstraints=CA:true not_after='2999-01-01 00:00:00' private_key=" + key
	cert, err := loadCertificate(run(peerOf(ca, "web1", &sent), ask))
	root, _ := loadCertificate(caCert)
	if err != nil || cert.CheckSignatureFrom(root) != nil || cert.IsCA || !expires(cert, 10) || nameText(cert.RawSubject) != "CN=web1,O=Example" {
		t.Errorf("got %s, %v", value.Repr(describe(cert)), err)
	}
	if strings.Contains(sent, "PRIVATE") || strings.Contains(sent, key) {
		t.Errorf("the peer was sent %s", sent)
	}
	if policy := value.Repr(run(peerOf(ca, "web1", &sent), "x509.get_signing_policy web ca")); strings.Contains(policy, caKey) || !strings.Contains(policy, "BEGIN CERTIFICATE") {
		t.Errorf("the policy came as %s", policy)
	}
	for id, want := range map[string]string{"db1": "not permitted", "": "could not be identified"} {
		if _, err := funcstest.Run(t, peerOf(ca, id, &sent), ask); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", id, err, want)
		}
	}
	answer := run(peerOf(ca, "web1", &sent), `publish.publish ca x509.sign_remote_certificate '[web, {"public_key": "`+caKey+`"}]'`)
	if answer.(*value.Map).Map("ca").Get("data") != nil {
		t.Error("a peer named a file of the signing node")
	}
}

func TestANameSurvivesItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a-z é,+"\\=;<]{1,8}`)
		der, err := encodeName(value.MapOf("O", text.Draw(t, "O"), "CN", text.Draw(t, "CN"), "MAIL", "ops@example.com"))
		again, unread := encodeName(nameText(der))
		if err != nil || unread != nil || string(again) != string(der) {
			t.Fatalf("%s came back as %s: %v, %v", nameText(der), nameText(again), err, unread)
		}
	})
}

func FuzzExtensions(f *testing.F) {
	for _, seed := range []string{"critical CA:true, pathlen:1", "keyid:always, issuer", "OCSP;URI:http://a", "IP:::1, DNS:", "1.2", "hash"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range extensions() {
			if all, err := encodeExtensions(value.MapOf(e.name, text), parties{}); err == nil && len(all) != 1 {
				t.Errorf("%s: %q gave %v", e.name, text, all)
			}
		}
	})
}
