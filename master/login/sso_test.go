package login_test

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/must"
)

// provider simulates an issuer that logs everybody in at once. Its code is the query that it was sent.
func provider(t *testing.T, changes func() map[string]any) *httptest.Server {
	public, private, _ := ed25519.GenerateKey(nil)
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: public, KeyID: "k", Algorithm: oidc.EdDSA}}, Algorithms: []string{oidc.EdDSA}}
	mux := http.NewServeMux()
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	discovery.SetIssuer(server.URL)
	mux.Handle("/", discovery)
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"state": {r.FormValue("state")}, "code": {r.URL.RawQuery}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		asked := must.Get(url.ParseQuery(r.FormValue("code")))
		if _, secret, _ := r.BasicAuth(); secret != "hush" || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "invalid_grant", http.StatusBadRequest)
			return
		}
		claims := map[string]any{
			"iss": server.URL, "aud": "brine", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce"),
			"email": "one@example.com", "groups": []string{"ops"},
		}
		maps.Copy(claims, changes())
		key := private
		if claims["forged"] == true {
			_, key, _ = ed25519.GenerateKey(nil)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "a", "token_type": "Bearer", "id_token": %q}`, oidctest.SignIDToken(key, "k", oidc.EdDSA, string(must.Get(json.Marshal(claims)))))
	})
	return server
}

// The master serves the provider's certificate as its own, so one client trusts both.
func TestLoginThroughASimulatedProvider(t *testing.T) {
	changes := make(chan map[string]any, 1)
	issuer := provider(t, func() map[string]any { return <-changes })
	certFile, keyFile, ca := certificate(t)
	m, root := start(t, "brine_api_cert: "+certFile+"\nbrine_api_cert_key: "+keyFile)
	must.Get(root.Save(t.Context(), client.Ref{Kind: "oidc-login", Name: "corp"}, client.OIDCLoginSpec{
		Issuer: issuer.URL, CA: ca, ClientID: "brine", ClientSecret: "hush", Roles: map[string]string{"ops": "operator"},
	}))
	base := "https://" + m.HTTPS.String() + "/api/v1/session"
	visit := func(path string) string {
		browser := &http.Client{Transport: issuer.Client().Transport, Jar: must.Get(cookiejar.New(nil))}
		landed, err := browser.Get(base + path)
		if err != nil {
			t.Fatal(err)
		}
		landed.Body.Close()
		me, err := browser.Get(base)
		if err != nil {
			t.Fatal(err)
		}
		defer me.Body.Close()
		return must.Get(url.QueryUnescape(landed.Request.URL.EscapedFragment())) + fmt.Sprint(" ", me.StatusCode, " ") + string(must.Get(io.ReadAll(me.Body)))
	}
	for want, changed := range map[string]map[string]any{
		`200 {"user":"one@example.com","rights":["read","run","operate"]`: nil,
		"failed to verify signature":                                      {"forged": true},
		"expected audience":                                               {"aud": "another"},
		"token is expired":                                                {"exp": 1},
		"belongs to another login":                                        {"nonce": "old"},
		"has not verified the address":                                    {"email_verified": false},
		"has no role":                                                     {"groups": "sales"},
		"root is disabled":                                                {"email": "root"},
	} {
		changes <- changed
		if got := visit("/oidc/corp"); !strings.Contains(got, want) || changed != nil && !strings.Contains(got, " 401 ") {
			t.Fatalf("with %v: got %s", changed, got)
		}
	}
	if got := visit("/oidc/corp/callback?code=a&state=b"); !strings.Contains(got, "did not begin that login") {
		t.Errorf("a stranger's callback: got %s", got)
	}
}
