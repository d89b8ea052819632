package sso

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
)

func TestAProvidersAnswerIsBounded(t *testing.T) {
	for padding, fits := range map[int]bool{maxAnswer - 100: true, maxAnswer: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `%s{"issuer": "http://%s"}`, strings.Repeat(" ", padding), r.Host)
		}))
		if _, err := oidc.NewProvider(Provider{}.context(t.Context()), server.URL); (err == nil) != fits {
			t.Errorf("with %d spaces: %v", padding, err)
		}
		server.Close()
	}
}
