package api_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/sim"
)

func TestAMistakeIsNamedInTheRequestsOwnTerms(t *testing.T) {
	sim.Run(t, 1, func(w *sim.World) {
		web := browse(w, w.Leader())
		defer web.close()
		for _, c := range []struct{ method, path, body, want string }{
			{"POST", "/session", `{"user": 5}`, "read: user must be a string (got number)"},
			{"POST", "/session", `[]`, "the body must be an object (got array)"},
			{"POST", "/session", `{"usr": "ops"}`, "read: unknown field"},
			{"PUT", "/jobs", "", "that path takes GET or POST"},
			{"GET", "/job", "", "see /api/v1/openapi.json"},
		} {
			if got := web.call(c.method, c.path, c.body, nil); !strings.Contains(got.body, c.want) {
				w.Errorf("%s %s %s: got %v", c.method, c.path, c.body, got)
			}
		}
	})
}
