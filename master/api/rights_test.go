package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// admitted lists the roles, and the scopes of their keys, that each right lets in.
// It is written out, so that it does not share a mistake with package access.
var admitted = map[string]struct{ roles, scopes string }{
	"anyone":    {"viewer custom operator admin", "none read operate configure admin"},
	"read":      {"viewer custom operator admin", "none read operate configure admin"},
	"run":       {"custom operator admin", "none operate admin"},
	"operate":   {"operator admin", "none operate admin"},
	"configure": {"admin", "none configure admin"},
	"admin":     {"admin", "none admin"},
}

type holder struct {
	role, scope string
	header      http.Header
}

func (h holder) has(right string) bool {
	return slices.Contains(strings.Fields(admitted[right].roles), h.role) && slices.Contains(strings.Fields(admitted[right].scopes), h.scope)
}

// holders gives a key of each scope, and a browser's session, for each role.
// The keys are made while their users are admins, and must shrink with them.
func holders(w *sim.World, web *browser) (all []holder) {
	root := w.Leader().Client
	w.Save("role", "custom", client.RoleSpec{Functions: []string{"test.*"}})
	for _, role := range strings.Fields(admitted["read"].roles) {
		w.Save("user", role, client.UserSpec{Roles: []string{"admin"}})
		for _, scope := range strings.Fields(admitted["read"].scopes) {
			key, err := root.CreateAPIKey(w.Context(), client.APIKeyRequest{User: role, Scope: strings.TrimPrefix(scope, "none")})
			w.Must(err)
			all = append(all, holder{role, scope, http.Header{"Authorization": {"Bearer " + key.Token}}})
		}
		w.Save("user", role, client.UserSpec{Roles: []string{role}})
		all = append(all, holder{role, "none", web.logIn(role)})
	}
	return all
}

// reviewed reads testdata/rights.txt, by what each line says before the colon.
func reviewed(t *testing.T) map[string]string {
	text, err := os.ReadFile("testdata/rights.txt")
	if err != nil {
		t.Fatal(err)
	}
	rights := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if what, right, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && line[0] != '#' {
			rights[what] = right
		}
	}
	return rights
}

// declared gives the right of each route, and that to change each kind of resource.
func declared(w *sim.World, web *browser) map[string]string {
	var document struct {
		Paths map[string]map[string]struct {
			Right string `json:"x-brine-right"`
		}
	}
	w.Must(json.Unmarshal([]byte(web.call("GET", "/openapi.json", "", nil).body), &document))
	rights := map[string]string{}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			rights[strings.ToUpper(method)+" "+path] = operation.Right
		}
	}
	kinds, err := w.Leader().Client.Kinds(w.Context())
	w.Must(err)
	for _, kind := range kinds {
		rights["change "+kind.Name] = kind.Write
	}
	return rights
}

func TestEveryRouteAgainstEveryRoleAndScope(t *testing.T) {
	table := reviewed(t)
	sim.Run(t, 1, func(w *sim.World) {
		web := browse(w, w.Leader())
		defer web.close()
		all := holders(w, web)
		for what, right := range declared(w, web) {
			if table[what] == "" {
				w.Errorf("is this right? If so, add the line to testdata/rights.txt:\n%s: %s", what, right)
			}
		}
		for _, what := range slices.Sorted(maps.Keys(table)) {
			time.Sleep(2 * time.Second) // within the limits on rate
			checkRight(w, web, what, table[what], all)
		}
	})
}

// checkRight sends what can have no effect: names of nothing, and a body that is not JSON.
func checkRight(w *sim.World, web *browser, what, right string, all []holder) {
	method, path, _ := strings.Cut(regexp.MustCompile(`\{.*?\}`).ReplaceAllString(what, "absent"), " ")
	body, refusal := "!", "may not call"
	if method == "change" {
		method, path, body, refusal = "POST", "/resources/delete", fmt.Sprintf(`[{"kind": %q, "name": "absent"}]`, path), "may not change"
	}
	got := web.call(method, path, body, nil)
	if strings.Contains(got.body, "there is no route") {
		w.Errorf("%s is gone: take it out of testdata/rights.txt", what)
		return
	}
	if strings.Contains(got.body, "has no token") == (right == "anyone") {
		w.Errorf("%s without a token: got %v", what, got)
	}
	for _, h := range all {
		if h.header.Get("Cookie") != "" && method != "GET" && right != "anyone" {
			if got := web.call(method, path, body, http.Header{"Cookie": h.header["Cookie"]}); got.status != http.StatusForbidden || !strings.Contains(got.body, "CSRF") {
				w.Errorf("%s by a cookie alone: got %v", what, got)
			}
		}
		if what == "DELETE /session" && h.header.Get("Cookie") != "" {
			continue
		}
		got := web.call(method, path, body, h.header)
		refused := got.status == http.StatusForbidden && strings.Contains(got.body, refusal)
		if refused == h.has(right) || got.status == http.StatusUnauthorized && right != "anyone" || got.status == http.StatusInternalServerError {
			w.Errorf("%s as %s with the scope %s: got %.200v", what, h.role, h.scope, got)
		}
	}
}
