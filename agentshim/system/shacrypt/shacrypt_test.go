package shacrypt_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/system/shacrypt"
)

func TestHashesAgreeWithOpenSSL(t *testing.T) {
	for algorithm, flag := range map[string]string{"sha256": "-5", "sha512": "-6"} {
		for _, password := range []string{"x", "pässword", strings.Repeat("long ", 30)} {
			got, err := shacrypt.Hash(password, "", algorithm)
			if err != nil {
				t.Fatal(err)
			}
			want, err := exec.Command("openssl", "passwd", flag, "-salt", strings.Split(got, "$")[2], password).Output()
			if err != nil || got+"\n" != string(want) {
				t.Errorf("got %s, want %s (%v)", got, want, err)
			}
			if again, _ := shacrypt.Rehash(password, got); again != got {
				t.Errorf("%s became %s", got, again)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, bad := range [][3]string{{"x", "a:b", "sha512"}, {"x", "", "md5"}, {strings.Repeat("x", shacrypt.MaxPassword+1), "", "sha512"}} {
		if got, err := shacrypt.Hash(bad[0], bad[1], bad[2]); err == nil {
			t.Errorf("%q gave %s", bad, got)
		}
	}
}
