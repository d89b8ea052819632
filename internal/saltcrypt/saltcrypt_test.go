package saltcrypt_test

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func newPair(t testing.TB, bits int) (key *rsa.PrivateKey, private, public string) {
	t.Helper()
	private, public, err := saltcrypt.Generate(bits)
	if err == nil {
		key, err = saltcrypt.ParsePrivate(private)
	}
	if err != nil {
		t.Fatal(err)
	}
	return key, private, public
}

func encodePEM(heading string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: heading, Bytes: der}))
}

func TestX931MatchesSalt(t *testing.T) {
	key, private, _ := newPair(t, 2048)
	var messages [][]byte
	for i := range 24 { // enough for both of s and n-s to come up
		messages = append(messages, rapid.SliceOfN(rapid.Byte(), 1, 64).Example(i))
	}
	ours := func(message []byte) (any, error) { return saltcrypt.SignX931(key, message) }
	oracle.Compare(t, ours, "salt.utils.rsax931.RSAX931Signer("+value.Repr(private)+").sign(x)", messages, "salt.utils.rsax931")
}

func TestX931RefusesWhatItDidNotSign(t *testing.T) {
	key, _, _ := newPair(t, 1024)
	signature, err := saltcrypt.SignX931(key, []byte("salt"))
	if err != nil || saltcrypt.VerifyX931(&key.PublicKey, []byte("salt"), signature) != nil {
		t.Fatalf("a good signature fails: %v", err)
	}
	if saltcrypt.VerifyX931(&key.PublicKey, []byte("malt"), signature) == nil {
		t.Error("the signature holds for another message")
	}
	shifted := new(big.Int).Add(new(big.Int).SetBytes(signature), key.N).Bytes()
	if saltcrypt.VerifyX931(&key.PublicKey, []byte("salt"), shifted) == nil {
		t.Error("the signature plus the modulus holds")
	}
	if _, err := saltcrypt.SignX931(key, make([]byte, key.Size())); !errors.Is(err, rsa.ErrMessageTooLong) {
		t.Errorf("a message as long as the key: %v", err)
	}
}

func TestSaltOpensWhatIsSealed(t *testing.T) {
	key := saltcrypt.NewKey()
	var sealed [][]byte
	for size := range 34 { // every length of padding
		sealed = append(sealed, key.Seal("", bytes.Repeat([]byte{'m'}, size)))
	}
	ours := func(data []byte) (any, error) {
		message, err := key.Open("", data)
		return append([]byte("pickle::"), message...), err
	}
	oracle.Compare(t, ours, "salt.crypt.Crypticle({}, '"+string(key.Text())+"').decrypt(x)", sealed, "salt.crypt")
}

func TestSealedMessagesOpenOnlyIntact(t *testing.T) {
	key, nonce := saltcrypt.NewKey(), strings.Repeat("n", 32)
	rapid.Check(t, func(t *rapid.T) {
		message := rapid.SliceOf(rapid.Byte()).Draw(t, "message")
		sealed := key.Seal(nonce, message)
		if got, err := key.Open(nonce, sealed); err != nil || !bytes.Equal(got, message) {
			t.Fatalf("opened as %x, %v", got, err)
		}
		if _, err := key.Open(strings.Repeat("o", 32), sealed); err == nil {
			t.Fatal("opened with another nonce")
		}
		if _, err := saltcrypt.NewKey().Open(nonce, sealed); !errors.Is(err, saltcrypt.ErrWrongKey) {
			t.Fatalf("under another key: %v", err)
		}
		at := rapid.IntRange(0, len(sealed)-1).Draw(t, "at")
		sealed[at] ^= 1
		for _, damaged := range [][]byte{sealed, sealed[:at]} {
			if _, err := key.Open(nonce, damaged); !errors.Is(err, saltcrypt.ErrWrongKey) {
				t.Fatalf("damaged at byte %d: %v", at, err)
			}
		}
	})
}

func TestFingerprintMatchesSalt(t *testing.T) {
	_, _, public := newPair(t, 1024)
	var files [][]string
	for _, text := range []string{public, strings.TrimSpace(public), strings.ReplaceAll(public, "\n", "\r\n"), "\n" + public + "\n"} {
		path := filepath.Join(t.TempDir(), "minion.pub")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, hash := range []string{"md5", "sha1", "sha224", "sha256", "sha384", "sha512", "crc"} {
			files = append(files, []string{path, hash, text})
		}
	}
	ours := func(x []string) (any, error) { return saltcrypt.Fingerprint(x[2], x[1]) }
	oracle.Compare(t, ours, "salt.utils.crypt.pem_finger(x[0], sum_type=x[1])", files, "salt.utils.crypt")
}

func TestKeysAreReadInEveryForm(t *testing.T) {
	key, private, public := newPair(t, 1024)
	pkcs1 := x509.MarshalPKCS1PublicKey(&key.PublicKey)
	for name, text := range map[string]string{
		"as Salt writes it":     strings.TrimSpace(public),
		"with a BOM and CRLF":   "\ufeff" + strings.ReplaceAll(public, "\n", "\r\n"),
		"PKCS #1":               encodePEM("RSA PUBLIC KEY", pkcs1),
		"under a wrong heading": encodePEM("PUBLIC KEY", pkcs1),
	} {
		if got, err := saltcrypt.Canonical(text); got != public {
			t.Errorf("a public key %s: %q, %v", name, got, err)
		}
	}
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{encodePEM("PRIVATE KEY", pkcs8), "\ufeff" + strings.ReplaceAll(private, "\n", "\r\n")} {
		if got, err := saltcrypt.ParsePrivate(text); err != nil || !got.Equal(key) {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}

func TestBadKeysAreRefusedByCause(t *testing.T) {
	_, private, public := newPair(t, 1024)
	odd := func(bits uint) *big.Int { return new(big.Int).SetBit(big.NewInt(1), int(bits-1), 1) }
	for want, text := range map[string]string{
		"not in PEM form":       "ssh-rsa AAAA",
		"not an RSA public key": private,
		"512 bits":              saltcrypt.EncodePublic(&rsa.PublicKey{N: odd(512), E: 65537}),
		"16384 bits":            saltcrypt.EncodePublic(&rsa.PublicKey{N: odd(16384), E: 65537}),
		"impossible":            saltcrypt.EncodePublic(&rsa.PublicKey{N: odd(2048), E: 1}),
		"longer than":           strings.Repeat(public, 100),
	} {
		if _, err := saltcrypt.ParsePublic(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for want, text := range map[string]string{"passphrase": encodePEM("ENCRYPTED PRIVATE KEY", nil), "not an RSA private key": public} {
		if _, err := saltcrypt.ParsePrivate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzParsePublic(f *testing.F) {
	key, _, public := newPair(f, 1024)
	block, _ := pem.Decode([]byte(public))
	f.Add(block.Bytes)
	f.Add(x509.MarshalPKCS1PublicKey(&key.PublicKey))
	f.Fuzz(func(t *testing.T, der []byte) {
		key, err := saltcrypt.ParsePublic(encodePEM("PUBLIC KEY", der))
		if err != nil {
			return
		}
		if back, err := saltcrypt.ParsePublic(saltcrypt.EncodePublic(key)); err != nil || !back.Equal(key) {
			t.Fatalf("the key does not survive encoding: %v", err)
		}
		if _, err := saltcrypt.OAEPSHA1.Encrypt(key, saltcrypt.NewKey().Text()); err != nil {
			t.Fatalf("a key that was let in cannot be used: %v", err)
		}
	})
}

func FuzzOpen(f *testing.F) {
	var key saltcrypt.Key
	f.Add(key.Seal("", []byte("message")))
	f.Fuzz(func(t *testing.T, sealed []byte) {
		if message, err := key.Open("", sealed); err == nil && len(key.Seal("", message)) != len(sealed) {
			t.Fatalf("%d bytes opened as %d", len(sealed), len(message))
		}
	})
}

func BenchmarkPrivateOperations(b *testing.B) {
	key, _, _ := newPair(b, saltcrypt.DefaultBits)
	for name, sign := range map[string]func(*rsa.PrivateKey, []byte) ([]byte, error){"X9.31": saltcrypt.SignX931, "PKCS1": saltcrypt.PKCS1SHA1.Sign} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := sign(key, []byte("salt")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
