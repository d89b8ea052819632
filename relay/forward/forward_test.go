package forward

import (
	"strings"
	"testing"
)

func TestAForwarderSaysWhyItWillNot(t *testing.T) {
	for want, way := range map[string]*Way{
		"b has no way to a master itself":         nil,
		"forwarding loop: a > b > c > a > master": {Path: []string{"c", "a", "master"}},
		"more than 4 relays":                      {Path: []string{"c", "d", "e", "f", "master"}},
	} {
		s := &Server{Name: "b", Way: func() *Way { return way }}
		if err := s.forward(t.Context(), "a", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
