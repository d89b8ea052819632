package endpoint

import (
	"strings"
	"testing"
)

func TestCheckID(t *testing.T) {
	for _, id := range []string{"web1", "web1.example.com", "nœud 1", "2001:db8::1", strings.Repeat("a", MaxID)} {
		if err := CheckID(id); err != nil {
			t.Error(err)
		}
	}
	for _, id := range []string{"", ".", "..", "a/b", `a\b`, "a\n", "a\x00", "\x1b[0m", "a\u202e", "caf\xe9", strings.Repeat("a", MaxID+1)} {
		if CheckID(id) == nil {
			t.Errorf("%q passed", id)
		}
	}
}

func TestValidJID(t *testing.T) {
	for jid, want := range map[string]bool{
		"20260102030405123456": true, "2026010203040512345": false, "20260102030405123456_7": false, "../60102030405123456": false, "req": false,
	} {
		if got := ValidJID(jid); got != want {
			t.Errorf("ValidJID(%q) = %v", jid, got)
		}
	}
}
