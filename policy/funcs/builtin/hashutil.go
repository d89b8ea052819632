package builtin

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/policy/funcs"
)

type instrArgs struct {
	Text string `arg:"instr,required" help:"Text to work on."`
}

type digestArgs struct {
	instrArgs
	Checksum string `arg:"checksum" default:"md5" help:"Type of hash."`
}

type hmacArgs struct {
	Text   string `arg:"string,required" help:"The message."`
	Secret string `arg:"shared_secret,required" help:"The key."`
}

type challengeArgs struct {
	hmacArgs
	Challenge string `arg:"challenge_hmac,required" help:"Signature to check."`
}

func hashFuncs() []*funcs.Func {
	hexOf := func(kind string) *funcs.Func {
		return funcs.Define("hashutil."+kind+"_digest", "Return the "+kind+" hash of a text, in hex.", func(_ *funcs.Call, a instrArgs) (any, error) {
			return digest.Hex(kind, strings.NewReader(a.Text))
		})
	}
	decode := funcs.Define("hashutil.base64_b64decode", "Decode base64.", decodeBase64)
	return []*funcs.Func{
		hexOf("md5"), hexOf("sha256"), hexOf("sha512"), decode, decode.Alias("hashutil.base64_decodestring"),
		funcs.Define("hashutil.digest", "Return the hash of a text, in hex.", func(_ *funcs.Call, a digestArgs) (any, error) {
			return digest.Hex(a.Checksum, strings.NewReader(a.Text))
		}),
		funcs.Define("hashutil.base64_b64encode", "Encode a text in base64.", func(_ *funcs.Call, a instrArgs) (any, error) {
			return base64.StdEncoding.EncodeToString([]byte(a.Text)), nil
		}),
		funcs.Define("hashutil.base64_encodestring", "Encode a text in base64, in lines of 76 characters.", func(_ *funcs.Call, a instrArgs) (any, error) {
			var lines strings.Builder
			for chunk := range slices.Chunk([]byte(a.Text), 76/4*3) {
				lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
			}
			return lines.String(), nil
		}),
		funcs.Define("hashutil.hmac_compute", "Return the HMAC-SHA256 of a message, in hex.", func(_ *funcs.Call, a hmacArgs) (any, error) {
			return a.sign("sha256", hex.EncodeToString)
		}),
		funcs.Define("hashutil.hmac_signature", "Check an HMAC-SHA256 given in base64.", func(_ *funcs.Call, a challengeArgs) (any, error) {
			want, err := a.sign("sha256", base64.StdEncoding.EncodeToString)
			return hmac.Equal([]byte(want), []byte(a.Challenge)), err
		}),
		funcs.Define("hashutil.github_signature", "Check an HMAC given as TYPE=HEX.", func(_ *funcs.Call, a challengeArgs) (any, error) {
			kind, got, _ := strings.Cut(a.Challenge, "=")
			want, err := a.sign(kind, hex.EncodeToString)
			return hmac.Equal([]byte(want), []byte(got)), err
		}),
	}
}

func (a hmacArgs) sign(kind string, encode func([]byte) string) (string, error) {
	newHash, err := digest.Named(kind)
	if err != nil {
		return "", err
	}
	mac := hmac.New(newHash, []byte(a.Secret))
	mac.Write([]byte(a.Text))
	return encode(mac.Sum(nil)), nil
}

func decodeBase64(_ *funcs.Call, a instrArgs) (any, error) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Text), ""))
	switch {
	case err != nil:
		return nil, fmt.Errorf("decode base64: %w", err)
	case utf8.Valid(data):
		return string(data), nil
	}
	return data, nil
}
