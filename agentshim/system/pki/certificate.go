package pki

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const defaultDays = 365

// order is what a certificate or a request is to say, and who signs it. It is
// bound from a dict, since a signing policy may add to the arguments.
type order struct {
	Digest         string     `arg:"digest" default:"sha256" help:"One of sha256, sha384 and sha512."`
	Algorithm      string     `arg:"algorithm" help:"An older name for digest."`
	SigningKey     any        `arg:"signing_private_key" help:"The issuer's key."`
	SigningPhrase  string     `arg:"signing_private_key_passphrase" help:"Its passphrase."`
	SigningCert    any        `arg:"signing_cert" help:"The issuer's certificate; without it, the certificate is self-signed."`
	PublicKey      any        `arg:"public_key" help:"The key to certify."`
	PrivateKey     any        `arg:"private_key" help:"Or its private key."`
	PrivatePhrase  string     `arg:"private_key_passphrase" help:"The passphrase of that."`
	Request        any        `arg:"csr" help:"Or a request, whose extensions are taken too."`
	Subject        any        `arg:"subject" help:"The whole name, in place of CN and its kin."`
	Serial         any        `arg:"serial_number" help:"A number, or bytes in hex; random unless given."`
	NotBefore      string     `arg:"not_before" help:"As 2030-01-31 23:59:00, in UTC; now unless given."`
	NotAfter       string     `arg:"not_after" help:"Likewise; it wins over days_valid."`
	DaysValid      int        `arg:"days_valid" help:"365 unless given."`
	CopyPath       string     `arg:"copypath" help:"A folder that gets a copy of what is signed."`
	PrependCN      bool       `arg:"prepend_cn" help:"Begin the copy's name with the common name."`
	NamesAndExtras *value.Map `arg:"kwargs,kwargs" help:"C, ST, L, O, OU, CN and their kin, and extensions such as subjectAltName."`
}

// idleOptions are those that Salt takes and makes no use of.
const idleOptions = "text version serial_bits replace minions"

func bindOrder(options *value.Map) (o order, err error) {
	if err = funcs.Bind(&o, funcs.ParamsOf(reflect.TypeFor[order]()), nil, options); err != nil {
		return o, err
	}
	o.Digest = cmp.Or(o.Algorithm, o.Digest)
	for key, v := range o.NamesAndExtras.Clone().All() {
		name := value.Str(key)
		if a, known := findAttribute(name); known {
			o.NamesAndExtras.Set(a.name, v)
		} else if v != nil && !slices.Contains(strings.Fields(idleOptions), name) && !slices.ContainsFunc(extensions(), func(e extension) bool { return e.name == name }) {
			return o, fmt.Errorf("the argument '%s' is not supported; docs/reference/system.md lists those that are", name)
		}
	}
	_, err = signatureOf(nil, o.Digest)
	return o, err
}

func (o order) name() ([]byte, error) {
	if value.Truthy(o.Subject) {
		return encodeName(o.Subject)
	}
	return encodeName(o.NamesAndExtras)
}

// draft is a certificate that is ready to be signed.
type draft struct {
	x509.Certificate
	issuer *x509.Certificate // nil if it signs itself
	signer crypto.PublicKey
}

// draft needs the signing key only for a self-signed certificate.
func (o order) draft() (d draft, err error) {
	var request *x509.CertificateRequest
	if o.Request != nil {
		if request, err = loadRequest(o.Request); err != nil {
			return d, err
		}
	}
	if err = o.findKeys(&d, request); err != nil {
		return d, err
	}
	var faults [6]error
	d.RawSubject, faults[0] = o.name()
	d.SerialNumber, faults[1] = parseSerial(o.Serial)
	d.NotBefore, faults[2] = parseTime(o.NotBefore, time.Now())
	d.NotAfter, faults[3] = parseTime(o.NotAfter, time.Now().UTC().AddDate(0, 0, cmp.Or(o.DaysValid, defaultDays)))
	d.SignatureAlgorithm, faults[4] = signatureOf(d.signer, o.Digest)
	d.ExtraExtensions, faults[5] = encodeExtensions(o.NamesAndExtras, parties{d.PublicKey, d.issuer})
	if d.RawIssuer = d.RawSubject; d.issuer != nil {
		d.RawIssuer = d.issuer.RawSubject
	}
	if request != nil {
		d.adopt(request.Extensions)
	}
	return d, errors.Join(faults[:]...)
}

func (o order) findKeys(d *draft, request *x509.CertificateRequest) (err error) {
	if o.SigningCert == nil {
		if o.SigningKey == nil {
			return errors.New("a certificate needs a signing_private_key, or a ca_server with a signing_policy")
		}
		d.PublicKey, err = loadPublicKey(o.SigningKey, o.SigningPhrase)
		d.signer = d.PublicKey
		return err
	}
	if d.issuer, err = loadCertificate(o.SigningCert); err != nil {
		return err
	}
	switch d.signer = d.issuer.PublicKey; {
	case o.PrivateKey != nil:
		d.PublicKey, err = loadPublicKey(o.PrivateKey, o.PrivatePhrase)
	case o.PublicKey != nil:
		d.PublicKey, err = loadPublicKey(o.PublicKey, "")
	case request != nil:
		d.PublicKey = request.PublicKey
	default:
		err = errors.New("a certificate with a signing_cert needs a public_key, a private_key or a csr")
	}
	return err
}

// adopt takes those of a request's extensions that are a subject's to ask for, and not yet set.
func (d *draft) adopt(asked []pkix.Extension) {
	for _, e := range asked {
		theirs := []string{"basicConstraints", "keyUsage", "extendedKeyUsage", "subjectKeyIdentifier", "subjectAltName"}
		if slices.Contains(theirs, extensionName(e.Id)) && findExtension(d.ExtraExtensions, e) == nil {
			d.ExtraExtensions = append(d.ExtraExtensions, e)
		}
	}
}

func findExtension(all []pkix.Extension, like pkix.Extension) *pkix.Extension {
	if i := slices.IndexFunc(all, func(e pkix.Extension) bool { return e.Id.Equal(like.Id) }); i >= 0 {
		return &all[i]
	}
	return nil
}

func parseSerial(v any) (*big.Int, error) {
	base := 10
	if _, isHex := v.(string); isHex {
		base = 16
	}
	if serial, ok := new(big.Int).SetString(strings.ReplaceAll(value.Str(v), ":", ""), base); ok || v == nil {
		return serial, nil
	}
	return nil, fmt.Errorf("the serial_number '%s' is neither a number nor hex", value.Str(v))
}

func parseTime(text string, fallback time.Time) (time.Time, error) {
	if text == "" {
		return fallback, nil
	}
	return time.Parse(time.DateTime, text)
}

// sign returns the certificate as PEM.
func (o order) sign() (string, error) {
	d, err := o.draft()
	if err != nil {
		return "", err
	}
	key, err := loadKey(o.SigningKey, o.SigningPhrase)
	if err != nil {
		return "", err
	}
	if !sameKey(key.Public(), d.signer) {
		return "", errors.New("the signing_private_key is not that of the signing_cert")
	}
	// A parent that is only a name keeps Go from adding extensions of its own.
	der, err := x509.CreateCertificate(rand.Reader, &d.Certificate, &x509.Certificate{RawSubject: d.RawIssuer}, d.PublicKey, key)
	if err != nil {
		return "", err
	}
	cert, err := x509.ParseCertificate(der)
	if err == nil && o.CopyPath != "" {
		name := cert.SerialNumber.Text(16) + ".crt"
		if o.PrependCN && cert.Subject.CommonName != "" {
			name = strings.NewReplacer("/", "_", `\`, "_").Replace(cert.Subject.CommonName) + "-" + name
		}
		_, err = output{filepath.Join(o.CopyPath, name)}.deliver(encodePEM("CERTIFICATE", der), nil)
	}
	return encodePEM("CERTIFICATE", der), err
}

// request returns the signing request that the order describes.
func (o order) request() (*x509.CertificateRequest, error) {
	key, err := loadKey(o.PrivateKey, o.PrivatePhrase)
	if err != nil {
		return nil, err
	}
	var template x509.CertificateRequest
	var faults [3]error
	template.RawSubject, faults[0] = o.name()
	template.SignatureAlgorithm, faults[1] = signatureOf(key.Public(), o.Digest)
	template.ExtraExtensions, faults[2] = encodeExtensions(o.NamesAndExtras, parties{subject: key.Public()})
	if err := errors.Join(faults[:]...); err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &template, key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificateRequest(der)
}

type requestArgs struct {
	Key any `arg:"private_key,required" help:"The key to certify: a file, or the key itself."`
	onlyPEM
	Options *value.Map `arg:"kwargs,kwargs" help:"private_key_passphrase, digest, the subject (subject, or CN and its kin) and extensions."`
}

// Check implements [state.Checker].
func (a requestArgs) Check() error {
	_, err := bindOrder(a.Options)
	return errors.Join(err, a.check())
}

func (a requestArgs) request() (*x509.CertificateRequest, error) {
	o, err := bindOrder(a.Options)
	if o.PrivateKey = a.Key; err != nil || a.check() != nil {
		return nil, a.Check()
	}
	return o.request()
}

type createRequestArgs struct {
	requestArgs
	output
}

func createRequest(_ *funcs.Call, a createRequestArgs) (any, error) {
	request, err := a.request()
	if err != nil {
		return nil, err
	}
	return a.deliver(encodePEM("CERTIFICATE REQUEST", request.Raw), nil)
}
