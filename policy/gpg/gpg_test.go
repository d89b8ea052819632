package gpg_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/gpg"
	"github.com/brinemesh/brine/testbed/need"
)

// home is a folder of the real gpg.
type home struct {
	t   *testing.T
	dir string
}

func newHome(t *testing.T, agentConfig string) home {
	t.Helper()
	need.Program(t, "gpg")
	dir, err := os.MkdirTemp("", "gpg") // the agent's socket needs a short path
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", dir, "--kill", "gpg-agent").Run()
		_ = os.RemoveAll(dir)
	})
	if err := os.WriteFile(filepath.Join(dir, "gpg-agent.conf"), []byte("s2k-count 65536\n"+agentConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	return home{t, dir}
}

func (h home) run(input string, args ...string) string {
	h.t.Helper()
	cmd := exec.Command("gpg", append([]string{"--homedir", h.dir, "--batch", "--pinentry-mode", "loopback"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("gpg %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func (h home) generate(algorithm, passphrase string) {
	h.run("", "--passphrase", passphrase, "--quick-generate-key", "pillar@example.com", algorithm, "default")
}

func (h home) seal(plain string, args ...string) string {
	return h.run(plain, append(args, "-ea", "--trust-model", "always", "-r", "pillar@example.com")...)
}

func (h home) keys() (*gpg.Keyring, error) { return gpg.ReadKeyring(os.DirFS(h.dir)) }

func TestDecryptsWhatGPGEncrypts(t *testing.T) {
	for name, c := range map[string]struct{ key, agentConfig string }{
		"rsa":       {"Key-Type: RSA\nKey-Length: 2048\n", ""},
		"canonical": {"Key-Type: RSA\nKey-Length: 2048\n", "disable-extended-key-format\n"},
		"cv25519":   {"Key-Type: EDDSA\nKey-Curve: ed25519\nSubkey-Type: ECDH\nSubkey-Curve: cv25519\n", ""},
		"nistp256":  {"Key-Type: ECDSA\nKey-Curve: nistp256\nSubkey-Type: ECDH\nSubkey-Curve: nistp256\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, c.agentConfig)
			h.run("%no-protection\n"+c.key+"Name-Email: pillar@example.com\n", "--generate-key")
			secring := h.run("", "--export-secret-keys")
			copied := newHome(t, c.agentConfig)
			copied.run(secring, "--import")
			messages := []string{h.seal("open sesame"), h.seal("open sesame", "--sign"), h.seal("open sesame", "--throw-keyids")}
			for form, keys := range map[string]func() (*gpg.Keyring, error){
				"generated": h.keys,
				"imported":  copied.keys,
				"secring": func() (*gpg.Keyring, error) {
					return gpg.ReadKeyring(fstest.MapFS{"secring.gpg": {Data: []byte(secring)}})
				},
				"exported": func() (*gpg.Keyring, error) {
					k, err := h.keys()
					if err != nil {
						return nil, err
					}
					return gpg.Import(k.Export())
				},
			} {
				for i, message := range messages {
					if got, err := gpg.Renderer(nil, keys)(message); got != "open sesame" || err != nil {
						t.Errorf("%s, message %d: got %.40q, %v", form, i, got, err)
					}
				}
			}
		})
	}
}

func TestRendererWalksData(t *testing.T) {
	h := newHome(t, "")
	h.generate("future-default", "")
	one := strings.TrimSpace(h.seal("one\n"))
	data := value.MapOf("list", []any{one, 3, "plain\n"}, "mixed", "<"+one+"|"+one+">\n", "binary", h.seal("\xff\x00"),
		"escaped", strings.ReplaceAll(one, "\n", `\n`), "indented", strings.ReplaceAll(one, "\n", "\n  "))
	const want = `{'list': ['one', 3, 'plain\n'], 'mixed': '<one\n|one\n>', 'binary': b'\xff\x00', 'escaped': 'one', 'indented': 'one'}`
	if got, err := gpg.Renderer(nil, h.keys)(data); value.Repr(got) != want || err != nil {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}

func TestFailuresNameTheCause(t *testing.T) {
	locked, open := newHome(t, ""), newHome(t, "")
	locked.generate("future-default", "a passphrase")
	open.generate("future-default", "")
	foreign := strings.TrimSpace(locked.seal("x"))
	for _, c := range []struct {
		home          home
		message, want string
	}{
		{locked, foreign, "no passphrase"},
		{open, foreign, "not among the secret keys"},
		{open, strings.ReplaceAll(open.seal("x"), "\n", " "), "armour is damaged"},
		{open, open.seal(strings.Repeat("0", gpg.MaxPlaintext+1)), "larger than"},
	} {
		if _, err := gpg.Renderer(nil, c.home.keys)(c.message); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	tolerant := gpg.Renderer(value.MapOf("gpg_decrypt_must_succeed", false), open.keys)
	if got, err := tolerant(foreign); got != foreign || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzReadKeyring(f *testing.F) {
	f.Add([]byte("Key: (private-key (ecc (q #40\n AB#)(d \"\\x01\\'\")))\n"), []byte("\x00\x00\x00\x10\x02\x01\x00\x00\x00\x00\x00\x10\x00\x00\x00\x00"))
	f.Add([]byte("(11:private-key(3:rsa(1:n1:a)))"), []byte{})
	f.Fuzz(func(t *testing.T, key, box []byte) {
		k, err := gpg.ReadKeyring(fstest.MapFS{"private-keys-v1.d/a.key": {Data: key}, "pubring.kbx": {Data: box}})
		if err != nil {
			return
		}
		if again, err := gpg.Import(k.Export()); err != nil || again.Len() != k.Len() {
			t.Fatalf("the export does not read back: %v", err)
		}
	})
}
