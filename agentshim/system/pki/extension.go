package pki

import (
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// parties are those whom an extension may speak of.
type parties struct {
	subject crypto.PublicKey
	issuer  *x509.Certificate // nil if the subject signs for itself
}

// extension is one kind of X.509 extension.
type extension struct {
	name, oid string
	// encode gives what [asn1.Marshal] takes, from the items of the argument.
	encode func(items []string, p parties) (any, error)
}

func extensions() []extension {
	return []extension{
		{"basicConstraints", "2.5.29.19", basicConstraints},
		{"keyUsage", "2.5.29.15", keyUsage},
		{"extendedKeyUsage", "2.5.29.37", extendedKeyUsage},
		{"subjectKeyIdentifier", "2.5.29.14", subjectKeyIdentifier},
		{"authorityKeyIdentifier", "2.5.29.35", authorityKeyIdentifier},
		{"authorityInfoAccess", "1.3.6.1.5.5.7.1.1", authorityInfoAccess},
		{"subjectAltName", "2.5.29.17", func(items []string, _ parties) (any, error) { return generalNames(items) }},
		{"crlDistributionPoints", "2.5.29.31", distributionPoints},
	}
}

func extensionName(oid asn1.ObjectIdentifier) string {
	for _, e := range extensions() {
		if e.oid == oid.String() {
			return e.name
		}
	}
	return oid.String()
}

// encodeExtensions makes those that options name.
func encodeExtensions(options *value.Map, p parties) (all []pkix.Extension, _ error) {
	for _, e := range extensions() {
		if options.Get(e.name) == nil {
			continue
		}
		items, critical := itemsOf(options.Get(e.name))
		content, err := e.encode(items, p)
		var der []byte
		if err == nil {
			der, err = asn1.Marshal(content)
		}
		if err != nil {
			return nil, fmt.Errorf("in %s, %w", e.name, err)
		}
		oid, _ := parseOID(e.oid)
		all = append(all, pkix.Extension{Id: oid, Critical: critical, Value: der})
	}
	return all, nil
}

// itemsOf reads OpenSSL's text, a list or a dict as items of the form KEY or KEY:VALUE.
func itemsOf(v any) (items []string, critical bool) {
	if m, ok := v.(*value.Map); ok {
		for key, item := range m.All() {
			if key == "critical" {
				critical = value.Truthy(item)
			} else if item != nil {
				items = append(items, value.Str(key)+":"+value.Str(item))
			}
		}
		return items, critical
	}
	if list, ok := value.Items(v); ok {
		for _, item := range list {
			more, marked := itemsOf(item)
			items, critical = append(items, more...), critical || marked
		}
		return items, critical
	}
	text, critical := strings.CutPrefix(value.Str(v), "critical")
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, critical
}

// cut splits an item into its key, in lower case, and its value.
func cut(item string) (key, text string) {
	key, text, _ = strings.Cut(item, ":")
	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(text)
}

func unknownItem(item string) error { return fmt.Errorf("'%s' is not supported", item) }

func basicConstraints(items []string, _ parties) (_ any, err error) {
	constraints := struct {
		CA      bool `asn1:"optional"`
		PathLen int  `asn1:"optional,default:-1"`
	}{PathLen: -1}
	for _, item := range items {
		switch key, text := cut(item); key {
		case "ca":
			constraints.CA, err = strconv.ParseBool(text)
		case "pathlen":
			constraints.PathLen, err = strconv.Atoi(text)
		default:
			return nil, unknownItem(item)
		}
		if err != nil {
			return nil, unknownItem(item)
		}
	}
	return constraints, nil
}

// usages are in the order of their bits.
func usages() []string {
	return strings.Fields("digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign cRLSign encipherOnly decipherOnly")
}

func keyUsage(items []string, _ parties) (any, error) {
	bits := asn1.BitString{Bytes: make([]byte, 2)}
	for _, item := range strings.Fields(strings.Join(items, " ")) {
		bit := slices.Index(usages(), item)
		if bit < 0 {
			return nil, unknownItem(item)
		}
		bits.Bytes[bit/8] |= 0x80 >> (bit % 8)
		bits.BitLength = max(bits.BitLength, bit+1)
	}
	bits.Bytes = bits.Bytes[:(bits.BitLength+7)/8]
	return bits, nil
}

// purposes gives the OID of each extended usage.
func purposes() map[string]string {
	const prefix = "1.3.6.1.5.5.7.3."
	return map[string]string{"serverAuth": prefix + "1", "clientAuth": prefix + "2", "codeSigning": prefix + "3",
		"emailProtection": prefix + "4", "timeStamping": prefix + "8", "OCSPSigning": prefix + "9", "ipsecIKE": prefix + "17"}
}

func extendedKeyUsage(items []string, _ parties) (any, error) {
	var oids []asn1.ObjectIdentifier
	for _, item := range items {
		if dotted, ok := purposes()[item]; ok {
			item = dotted
		}
		oid, err := parseOID(item)
		if err != nil {
			return nil, err
		}
		oids = append(oids, oid)
	}
	return oids, nil
}

// keyID is the first method of RFC 5280, section 4.2.1.2.
func keyID(key crypto.PublicKey) []byte {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	der, _ := x509.MarshalPKIXPublicKey(key) // it was parsed by the same package
	_, _ = asn1.Unmarshal(der, &info)
	sum := sha1.Sum(info.Key.Bytes)
	return sum[:]
}

func subjectKeyIdentifier(items []string, p parties) (any, error) {
	if slices.Equal(items, []string{"hash"}) {
		return keyID(p.subject), nil
	}
	return hex.DecodeString(strings.ReplaceAll(strings.Join(items, ""), ":", ""))
}

// tagged is a value under a context-specific tag: bytes as they are, or other values in turn.
func tagged(tag int, plain []byte, inner ...asn1.RawValue) asn1.RawValue {
	for _, v := range inner {
		der, _ := asn1.Marshal(v) // a raw value always can be
		plain = append(plain, der...)
	}
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: inner != nil, Bytes: plain}
}

func authorityKeyIdentifier(items []string, p parties) (any, error) {
	wanted := map[string]string{}
	for _, item := range items {
		key, text := cut(item)
		if wanted[key] = text; key != "keyid" && key != "issuer" {
			return nil, unknownItem(item)
		}
	}
	var fields []asn1.RawValue
	switch _, byID := wanted["keyid"]; {
	case !byID:
	case p.issuer == nil:
		fields = append(fields, tagged(0, keyID(p.subject)))
	case p.issuer.SubjectKeyId == nil:
		fields = append(fields, tagged(0, keyID(p.issuer.PublicKey)))
	default:
		fields = append(fields, tagged(0, p.issuer.SubjectKeyId))
	}
	if wanted["issuer"] != "always" && fields != nil {
		return fields, nil
	}
	if p.issuer == nil {
		return nil, errors.New("the issuer can only be named with a signing_cert")
	}
	var serial asn1.RawValue
	der, err := asn1.Marshal(p.issuer.SerialNumber)
	if err == nil {
		_, err = asn1.Unmarshal(der, &serial)
	}
	return append(fields, tagged(1, nil, tagged(tagDirectory, nil, asn1.RawValue{FullBytes: p.issuer.RawIssuer})), tagged(2, serial.Bytes)), err
}

// The tags of a GeneralName.
const tagMail, tagDNS, tagDirectory, tagURI, tagIP = 1, 2, 4, 6, 7

func generalNames(items []string) (names []asn1.RawValue, _ error) {
	for _, item := range items {
		kind, text := cut(item)
		tag := map[string]int{"email": tagMail, "dns": tagDNS, "uri": tagURI, "ip": tagIP, "ip address": tagIP}[kind]
		content := []byte(text)
		if address, _ := netip.ParseAddr(text); tag == tagIP {
			content = address.AsSlice()
		}
		if tag == 0 || len(content) == 0 || strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
			return nil, fmt.Errorf("'%s' is not supported; write DNS:, IP:, email: or URI: and then ASCII text", item)
		}
		names = append(names, tagged(tag, content))
	}
	return names, nil
}

func distributionPoints(items []string, _ parties) (any, error) {
	names, err := generalNames(items)
	var points [][]asn1.RawValue
	for _, name := range names {
		points = append(points, []asn1.RawValue{tagged(0, nil, tagged(0, nil, name))})
	}
	return points, err
}

func authorityInfoAccess(items []string, _ parties) (any, error) {
	type access struct {
		Method   asn1.ObjectIdentifier
		Location asn1.RawValue
	}
	var all []access
	for _, item := range items {
		method, location := cut(strings.Replace(item, ";", ":", 1))
		number := map[string]int{"ocsp": 1, "caissuers": 2}[method]
		names, err := generalNames([]string{location})
		if err != nil || number == 0 {
			return nil, unknownItem(item)
		}
		all = append(all, access{asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 48, number}, names[0]})
	}
	return all, nil
}
