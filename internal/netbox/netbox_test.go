package netbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// standIn has five switches, two to a page, and names another host for the next. `make netbox` asks a real one.
func standIn(t *testing.T) Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		switch {
		case r.URL.Path != "/api/dcim/devices/" || r.FormValue("role") != "switch":
			fmt.Fprint(w, "<html>Log in</html>")
		case r.Header.Get("Authorization") != "Token good":
			http.Error(w, `{"detail": "Invalid token"}`, http.StatusForbidden)
		case offset < 4:
			fmt.Fprintf(w, `{"next": "http://192.0.2.1/", "results": [{"name": "s%d"}, {"name": "s%d"}]}`, offset, offset+1)
		default:
			fmt.Fprint(w, `{"next": null, "results": [{"name": "s4"}]}`)
		}
	}))
	t.Cleanup(server.Close)
	return Client{URL: server.URL + "/api/", Token: "good", Do: server.Client().Do}
}

func TestEveryPageIsReadAndFaultsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*Client){
		"s0s1s2s3s4":               func(*Client) {},
		"Invalid token":            func(c *Client) { c.Token = "bad" },
		"the address ends in /api": func(c *Client) { c.URL = strings.TrimSuffix(c.URL, "api/") },
	} {
		c, got := standIn(t), ""
		change(&c)
		devices, err := c.List(t.Context(), "dcim/devices", url.Values{"role": {"switch"}})
		for _, device := range devices {
			got += device.Text("name")
		}
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
