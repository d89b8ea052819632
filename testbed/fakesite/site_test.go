package fakesite_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/testbed/fakesite"
)

func TestFirstKeyHoldsAnID(t *testing.T) {
	site := fakesite.New()
	signIn := func(key string, want endpoint.KeyState) {
		t.Helper()
		if got := site.SignIn(t.Context(), "web1", key, nil); got != want {
			t.Errorf("the %s key is %s, want %s", key, got, want)
		}
	}
	signIn("first", endpoint.Pending)
	site.AutoAccept = true
	signIn("second", endpoint.Denied)
	site.DeleteKey("web1")
	signIn("second", endpoint.Accepted)
}
