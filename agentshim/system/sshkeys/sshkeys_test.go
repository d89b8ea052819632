package sshkeys

import (
	"strings"
	"testing"
)

func TestLinesOfAuthorizedKeys(t *testing.T) {
	for line, want := range map[string]key{
		"ssh-rsa QQ==": {"", "ssh-rsa", "QQ==", ""},
		`command="run ssh-rsa \"x\"",no-pty	sk-ssh-ed25519@openssh.com QQ== a  b`: {`command="run ssh-rsa \"x\"",no-pty`, "sk-ssh-ed25519@openssh.com", "QQ==", "a b"},
		"ssh-rsa QQ== ssh-key for ann":                                            {"", "ssh-rsa", "QQ==", "ssh-key for ann"},
		"# ssh-rsa QQ==":                                                          {},
	} {
		if got := parseKey(line); got != want {
			t.Errorf("%s: got %#v", line, got)
		}
	}
}

func FuzzAKeyIsOneLine(f *testing.F) {
	f.Add("QQ==", "a\nssh-rsa Qg==", "no-pty")
	f.Add("QQ==", "", "ssh-rsa Qg==")
	f.Fuzz(func(t *testing.T, name, comment, options string) {
		k, err := keyOptions{Enc: "rsa", Comment: comment, Options: options, hashArgs: hashArgs{"md5"}}.key(name)
		if keys := keysIn(strings.Split(k.String(), "\n")); err == nil && (len(keys) != 1 || keys[0].blob != k.blob) {
			t.Errorf("%q is read as %q", k, keys)
		}
	})
}
