// Package pki makes private keys, certificates and signing requests: Salt's x509
// module in its second version, which 3008 made the default. A certificate is
// signed on the node itself, or by a peer that holds a signing policy. [Funcs] and
// [States] list them.
package pki

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("x509.private_key_managed", "Keep a private key in a file.", planKey),
		state.Define("x509.certificate_managed", "Keep a certificate in a file, and renew it in time.", planCertificate),
		state.Define("x509.csr_managed", "Keep a signing request in a file.", planRequest),
		state.Define("x509.pem_managed", "Keep one PEM entry in a file.", planPEM),
	}
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("x509.create_private_key", "Make a private key.", func(_ *funcs.Call, a createKeyArgs) (any, error) {
			return a.deliver(a.generate())
		}),
		funcs.Define("x509.create_certificate", "Make a certificate.", createCertificate),
		funcs.Define("x509.create_csr", "Make a signing request.", createRequest),
		funcs.Define("x509.sign_remote_certificate", "Sign a peer's certificate under a signing policy.", signForPeer),
		funcs.Define("x509.get_signing_policy", "Return a signing policy of this node or of a peer.", func(c *funcs.Call, a policyArgs) (any, error) {
			return a.policy(c)
		}),
		funcs.Define("x509.read_certificate", "Describe a certificate.", func(_ *funcs.Call, a certificateArg) (any, error) {
			return a.with(describe)
		}),
		funcs.Define("x509.expires", "Tell whether a certificate expires within some days.", func(_ *funcs.Call, a expiryArgs) (any, error) {
			return a.with(func(cert *x509.Certificate) any { return expires(cert, a.Days) })
		}),
		funcs.Define("x509.will_expire", "Tell the same, with the certificate's name.", func(_ *funcs.Call, a expiryArgs) (any, error) {
			return a.with(a.outlook)
		}),
		funcs.Define("x509.get_public_key", "Return the public key of a key, certificate or request.", getPublicKey),
		funcs.Define("x509.verify_private_key", "Tell whether a private key belongs to a public one.", verifyPrivateKey),
		funcs.Define("x509.get_pem_entry", "Return a PEM entry, tidied.", func(_ *funcs.Call, a pemArgs) (any, error) { return a.entry() }),
		funcs.Define("x509.get_pem_entries", "Return the first PEM entry of each file that matches.", getEntries),
		funcs.Define("x509.write_pem", "Write a PEM entry to a file that only its owner can read.", func(_ *funcs.Call, a writeArgs) (any, error) {
			return a.deliver(a.entry())
		}),
	}
}

type output struct {
	Path string `arg:"path,keyword" help:"A file to write it to; it is returned unless given."`
}

func (o output) deliver(text string, err error) (any, error) {
	if err != nil || o.Path == "" {
		return text, err
	}
	var perms hostfs.Perms
	if !hostfs.Exists(o.Path) {
		perms.Mode = "0600"
	}
	return "PEM written to " + o.Path, hostfs.Write(o.Path, strings.NewReader(text), perms)
}

type createKeyArgs struct {
	keyKind
	output
}

type writeArgs struct {
	pemArgs
	output
}

type certificateArg struct {
	Certificate any `arg:"certificate,required" help:"A file, or the certificate itself."`
}

func (a certificateArg) with(tell func(*x509.Certificate) any) (any, error) {
	cert, err := loadCertificate(a.Certificate)
	if err != nil {
		return nil, err
	}
	return tell(cert), nil
}

type expiryArgs struct {
	certificateArg
	Days int `arg:"days" help:"How far to look ahead."`
}

func expires(cert *x509.Certificate, days int) bool {
	return !cert.NotAfter.After(time.Now().AddDate(0, 0, days))
}

func (a expiryArgs) outlook(cert *x509.Certificate) any {
	outlook := value.MapOf("check_days", a.Days, "will_expire", expires(cert, a.Days))
	if hostfs.IsFile(value.Str(a.Certificate)) {
		outlook.Set("path", a.Certificate)
	}
	if cert.Subject.CommonName != "" {
		outlook.Set("cn", cert.Subject.CommonName)
	}
	return outlook
}

type publicArgs struct {
	Key        any    `arg:"key,required" help:"A file, or the thing itself."`
	Passphrase string `arg:"passphrase" help:"That of a private key."`
}

func getPublicKey(_ *funcs.Call, a publicArgs) (any, error) {
	public, err := loadPublicKey(a.Key, a.Passphrase)
	if err != nil {
		return nil, err
	}
	return publicPEM(public), nil
}

type pairArgs struct {
	Private    any    `arg:"private_key,required" help:"A file, or the key itself."`
	Public     any    `arg:"public_key,required" help:"A public key, certificate or request."`
	Passphrase string `arg:"passphrase" help:"That of the private key."`
}

func verifyPrivateKey(_ *funcs.Call, a pairArgs) (any, error) {
	private, err := loadKey(a.Private, a.Passphrase)
	if err != nil {
		return nil, err
	}
	public, err := loadPublicKey(a.Public, "")
	return err == nil && sameKey(private.Public(), public), err
}

type pemArgs struct {
	Text any    `arg:"text,required" help:"A file, or the text itself, which may have lost its line breaks."`
	Type string `arg:"pem_type,keyword" help:"The kind of entry, such as CERTIFICATE; the first unless given."`
}

func (a pemArgs) entry() (string, error) {
	blocks, err := loadBlocks(a.Text)
	for _, block := range blocks {
		if block.Type != "" && (a.Type == "" || block.Type == a.Type) {
			return string(pem.EncodeToMemory(block)), nil
		}
	}
	if err == nil {
		err = fmt.Errorf("the text has no %s", strings.TrimSpace("PEM entry "+a.Type))
	}
	return "", err
}

type globArgs struct {
	Pattern string `arg:"glob_path,required" help:"A path, or a glob of paths."`
}

func getEntries(_ *funcs.Call, a globArgs) (any, error) {
	paths, err := filepath.Glob(a.Pattern)
	entries := &value.Map{}
	for _, path := range paths {
		if entry, err := (pemArgs{Text: path}).entry(); err == nil {
			entries.Set(path, entry)
		}
	}
	return entries, err
}
