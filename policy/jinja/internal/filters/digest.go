package filters

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// uuidNamespace is the one under which Salt's uuid filter names things.
const uuidNamespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"

func digestFilters() []*py.Builtin {
	return []*py.Builtin{
		hexDigest("md5"), hexDigest("sha1"), hexDigest("sha256"), hexDigest("sha512"),
		py.Def("base64_encode(instr)", func(c py.Call) any { return c.Made(base64.StdEncoding.EncodeToString(bytesOf(c, 0))) }),
		py.Def("base64_decode(instr)", decodeBase64),
		py.Def("hmac_compute(string, shared_secret)", func(c py.Call) any { return hex.EncodeToString(signature(c)) }),
		py.Def("hmac(string, shared_secret, challenge_hmac)", func(c py.Call) any {
			return hmac.Equal(base64.StdEncoding.AppendEncode(nil, signature(c)), bytesOf(c, 2))
		}),
		py.Def("uuid(val)", func(c py.Call) any {
			id := sha1.Sum(append([]byte(uuidNamespace), bytesOf(c, 0)...))
			id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80 // version 5 of RFC 9562
			return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
		}),
	}
}

// bytesOf returns an argument that must be bytes or a string.
func bytesOf(c py.Call, i int) []byte {
	data, ok := c.Args[i].([]byte)
	if !ok {
		data = []byte(c.Text(i))
	}
	c.Reserve(len(data))
	return data
}

func hexDigest(name string) *py.Builtin {
	return py.Def(name+"(instr)", func(c py.Call) any { return py.Must(digest.Hex(name, bytes.NewReader(bytesOf(c, 0)))) })
}

func signature(c py.Call) []byte {
	mac := hmac.New(sha256.New, bytesOf(c, 1))
	mac.Write(bytesOf(c, 0))
	return mac.Sum(nil)
}

// decodeBase64 passes over foreign characters and surplus padding, as Python does.
func decodeBase64(c py.Call) any {
	encoded := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && r != '_' && (inWord(r) || strings.ContainsRune("+/=", r)) {
			return r
		}
		return -1
	}, string(bytesOf(c, 0)))
	digits, _, _ := strings.Cut(encoded, "=")
	data, err := base64.StdEncoding.DecodeString(encoded[:min(len(encoded), (len(digits)+3)/4*4)])
	if err != nil {
		panic(py.Errorf("base64_decode(): %w", err))
	} else if utf8.Valid(data) {
		return string(data)
	}
	return data
}
