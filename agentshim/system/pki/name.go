package pki

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// attribute is one kind of part of a distinguished name.
type attribute struct {
	name, oid string
	older     []string // names that the first x509 module took
	tag       int      // of its text, if that is not UTF8String
	dotted    bool     // RFC 4514 has no name for it
}

// attributes are in the order in which Salt puts them into a name.
func attributes() []attribute {
	return []attribute{
		{name: "C", oid: "2.5.4.6", tag: asn1.TagPrintableString},
		{name: "ST", oid: "2.5.4.8", older: []string{"stateOrProvinceName"}},
		{name: "L", oid: "2.5.4.7", older: []string{"localityName"}},
		{name: "STREET", oid: "2.5.4.9"},
		{name: "O", oid: "2.5.4.10", older: []string{"organizationName"}},
		{name: "OU", oid: "2.5.4.11", older: []string{"organizationUnitName"}},
		{name: "CN", oid: "2.5.4.3", older: []string{"commonName"}},
		{name: "MAIL", oid: "1.2.840.113549.1.9.1", older: []string{"Email", "emailAddress"}, tag: asn1.TagIA5String, dotted: true},
		{name: "SN", oid: "2.5.4.4", older: []string{"surname"}, dotted: true},
		{name: "GN", oid: "2.5.4.42", older: []string{"givenName"}, dotted: true},
		{name: "UID", oid: "0.9.2342.19200300.100.1.1"},
		{name: "SERIALNUMBER", oid: "2.5.4.5", older: []string{"serialNumber"}, tag: asn1.TagPrintableString, dotted: true},
		{name: "DC", oid: "0.9.2342.19200300.100.1.25", tag: asn1.TagIA5String},
	}
}

// findAttribute takes a name of either age, or an OID.
func findAttribute(key string) (attribute, bool) {
	for _, a := range attributes() {
		if key == a.name || key == a.oid || slices.Contains(a.older, key) {
			return a, true
		}
	}
	return attribute{oid: key, dotted: true}, false
}

func parseOID(dotted string) (oid asn1.ObjectIdentifier, _ error) {
	for part := range strings.SplitSeq(dotted, ".") {
		n, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("'%s' is neither a known name nor an OID", dotted)
		}
		oid = append(oid, int(n))
	}
	return oid, nil
}

// encodeName takes a dict of attributes, a list of KEY=VALUE, or RFC 4514's text.
func encodeName(subject any) ([]byte, error) {
	parts := value.Strings(subject)
	switch subject := subject.(type) {
	case string:
		parts = splitName(subject)
	case *value.Map:
		parts = nil
		for _, a := range attributes() {
			if v := subject.Get(a.name); v != nil {
				parts = append(parts, a.name+"="+value.Str(v))
			}
		}
	}
	name := pkix.RDNSequence{}
	for _, part := range parts {
		key, text, _ := strings.Cut(part, "=")
		a, _ := findAttribute(strings.TrimSpace(key))
		oid, err := parseOID(a.oid)
		if err != nil {
			return nil, fmt.Errorf("in the subject, %w", err)
		}
		if a.name == "C" && len(text) != 2 {
			return nil, fmt.Errorf("the country '%s' must have two letters", text)
		}
		if a.tag == 0 {
			a.tag = asn1.TagUTF8String
		}
		name = append(name, pkix.RelativeDistinguishedNameSET{{Type: oid, Value: asn1.RawValue{Tag: a.tag, Bytes: []byte(text)}}})
	}
	return asn1.Marshal(name)
}

// splitName undoes [nameText], which puts the last part first.
func splitName(text string) []string {
	parts, escaped := []string{""}, false
	for _, r := range text {
		switch {
		case r == ',' && !escaped:
			parts = slices.Insert(parts, 0, "")
		case r != '\\' || escaped:
			parts[0] += string(r)
		}
		escaped = r == '\\' && !escaped
	}
	return parts
}

func nameParts(der []byte) []pkix.AttributeTypeAndValue {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(der, &name) // it was parsed or encoded before
	return slices.Concat(name...)
}

// nameText spells a name as RFC 4514 does.
func nameText(der []byte) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "+", `\+`, ",", `\,`, ";", `\;`, "<", `\<`, ">", `\>`)
	var parts []string
	for _, part := range slices.Backward(nameParts(der)) {
		a, _ := findAttribute(part.Type.String())
		if a.dotted {
			a.name = a.oid
		}
		parts = append(parts, a.name+"="+escape.Replace(fmt.Sprint(part.Value)))
	}
	return strings.Join(parts, ",")
}

func nameFields(der []byte) *value.Map {
	fields := &value.Map{}
	for _, part := range nameParts(der) {
		if a, known := findAttribute(part.Type.String()); known && !fields.Has(a.name) {
			fields.Set(a.name, fmt.Sprint(part.Value))
		}
	}
	return fields
}
