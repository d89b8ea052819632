package suggest_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/suggest"
)

func TestClosest(t *testing.T) {
	known := []string{"web1", "web2", "db1", "x", "mail.example.test", "state.apply"}
	for word, want := range map[string]string{
		"wbe1":       "web1",
		"web3":       "web1",
		"WEB2":       "web2",
		"db":         "db1",
		"mail":       "mail.example.test",
		"stat.aply":  "state.apply",
		"y":          "",
		"cache":      "",
		"":           "",
		"state.show": "",
	} {
		if got := suggest.Closest(word, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	known := []string{"grain"}
	if got := suggest.Hint("grains", known) + suggest.Hint("pcre", known); got != "; did you mean 'grain'?" {
		t.Errorf("got %q", got)
	}
}
