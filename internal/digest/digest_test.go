package digest

import (
	"strings"
	"testing"
)

func TestHex(t *testing.T) {
	for name, prefix := range map[string]string{
		"md5": "90015098", "sha1": "a9993e36", "sha224": "23097d22", "sha256": "ba7816bf",
		"sha384": "cb00753f", "sha512": "ddaf35a1", "sha3_256": "3a985da7", "sha3_512": "b751850b",
	} {
		if got, err := Hex(name, strings.NewReader("abc")); err != nil || !strings.HasPrefix(got, prefix) {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	if _, err := Hex("crc32", strings.NewReader("")); err == nil || !strings.Contains(err.Error(), "crc32") {
		t.Errorf("an unknown hash gave %v", err)
	}
}
