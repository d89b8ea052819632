package pki

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

func colons(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", data), " ", ":") }

func describe(cert *x509.Certificate) any {
	algo, size := kindOf(cert.PublicKey)
	md, short, long := md5.Sum(cert.Raw), sha1.Sum(cert.Raw), sha256.Sum256(cert.Raw)
	about := value.MapOf("version", cert.Version, "key_size", nil, "key_type", algo, "serial_number", colons(cert.SerialNumber.Bytes()),
		"fingerprints", value.MapOf("sha1", colons(short[:]), "sha256", colons(long[:]), "md5", colons(md[:])),
		"not_before", cert.NotBefore.Format(time.DateTime), "not_after", cert.NotAfter.Format(time.DateTime),
		"public_key", publicPEM(cert.PublicKey), "signature_algorithm", signatureName(cert.SignatureAlgorithm), "extensions", &value.Map{})
	if size > 0 {
		about.Set("key_size", int64(size))
	}
	for i, name := range [][]byte{cert.RawSubject, cert.RawIssuer} {
		role, sum := []string{"subject", "issuer"}[i], sha1.Sum(name)
		about.Update(value.MapOf(role, nameFields(name), role+"_hash", colons([]byte{sum[3], sum[2], sum[1], sum[0]}), role+"_str", nameText(name)))
	}
	for _, e := range cert.Extensions {
		fields := describeExtension(cert, e)
		fields.Set("critical", e.Critical)
		about.Map("extensions").Set(extensionName(e.Id), fields)
	}
	return about
}

// signatureName is OpenSSL's.
func signatureName(algorithm x509.SignatureAlgorithm) string {
	name := algorithm.String()
	if digest, ok := strings.CutSuffix(name, "-RSA"); ok {
		return strings.ToLower(digest) + "WithRSAEncryption"
	}
	if digest, ok := strings.CutPrefix(name, "ECDSA-"); ok {
		return "ecdsa-with-" + digest
	}
	return strings.ToLower(name)
}

// describeExtension gives the rarer kinds in hex.
func describeExtension(cert *x509.Certificate, e pkix.Extension) *value.Map {
	fields := &value.Map{}
	var parts []asn1.RawValue
	_, _ = asn1.Unmarshal(e.Value, &parts) // only some kinds are a sequence
	switch extensionName(e.Id) {
	case "basicConstraints":
		if fields = value.MapOf("ca", cert.IsCA, "pathlen", nil); cert.MaxPathLen >= 0 {
			fields.Set("pathlen", int64(cert.MaxPathLen))
		}
	case "keyUsage":
		for bit, usage := range usages() {
			fields.Set(usage, cert.KeyUsage>>bit&1 == 1)
		}
	case "extendedKeyUsage":
		fields.Set("value", value.From(purposeNames(e.Value)))
	case "subjectKeyIdentifier":
		fields.Set("value", colons(cert.SubjectKeyId))
	case "authorityKeyIdentifier":
		fields = value.MapOf("keyid", nil, "issuer", nil, "issuer_sn", nil)
		for _, part := range parts {
			var name asn1.RawValue
			switch _, _ = asn1.Unmarshal(part.Bytes, &name); part.Tag {
			case 0:
				fields.Set("keyid", colons(part.Bytes))
			case 1:
				fields.Set("issuer", value.NewList(generalText(name)))
			case 2:
				fields.Set("issuer_sn", strings.TrimPrefix(colons(part.Bytes), "00:"))
			}
		}
	case "subjectAltName":
		names := &value.List{}
		for _, part := range parts {
			names.Items = append(names.Items, generalText(part))
		}
		fields.Set("value", names)
	default:
		fields.Set("value", colons(e.Value))
	}
	return fields
}

func purposeNames(der []byte) (names []string) {
	var oids []asn1.ObjectIdentifier
	_, _ = asn1.Unmarshal(der, &oids) // the certificate was parsed
	for i, oid := range oids {
		names = append(names, oid.String())
		for name, dotted := range purposes() {
			if dotted == oid.String() {
				names[i] = name
			}
		}
	}
	return names
}

func generalText(name asn1.RawValue) string {
	switch name.Tag {
	case tagDirectory:
		return "dirName:" + nameText(name.Bytes)
	case tagIP:
		address, _ := netip.AddrFromSlice(name.Bytes)
		return "IP:" + address.StringExpanded()
	case tagMail, tagDNS, tagURI:
		return map[int]string{tagMail: "mail:", tagDNS: "DNS:", tagURI: "URI:"}[name.Tag] + string(name.Bytes)
	}
	return colons(name.FullBytes)
}
