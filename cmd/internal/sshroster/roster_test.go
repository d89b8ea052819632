package sshroster

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

const sample = "web1:\n  host: 192.0.2.1\n  user: ops\n  port: 2222\n  passwd: '007'\n  sudo: True\n"

func login(text string, defaults *value.Map, siteKey string) (client.HostLogin, error) {
	roster, err := Parse([]byte(text))
	if err != nil {
		return client.HostLogin{}, err
	}
	spec, err := roster.Spec(roster.IDs()[0], defaults, siteKey)
	return *spec.SSH, err
}

func TestRostersAsPeopleSaveThem(t *testing.T) {
	want := client.HostLogin{Host: "192.0.2.1", User: "ops", Port: 2222, Password: "007", Sudo: true}
	for name, text := range map[string]string{
		"plain":    sample,
		"BOM":      "\ufeff" + sample,
		"CRLF":     strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":   "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00",
		"a title":  "#!yaml\n# Our {{ hosts }}\n---\n" + sample,
		"capitals": strings.NewReplacer("host", "Host", "user", "USER", "2222", "'2222'").Replace(sample),
		"JSON":     `{"web1": {"host": "192.0.2.1", "user": "ops", "port": 2222, "passwd": "007", "sudo": true}}`,
	} {
		if got, err := login(text, nil, ""); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnAddressAloneTakesTheDefaults(t *testing.T) {
	const key = "-----BEGIN OPENSSH PRIVATE KEY-----\n"
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := login("web1: web1.example.com", value.MapOf("host", "other", "user", "ops"), path)
	if want := (client.HostLogin{Host: "web1.example.com", User: "ops", PrivateKey: key}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadRostersAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "lists no host",
		"id,host\nweb1,192.0.2.1":          "a roster is YAML",
		"[web]\nweb1 ansible_host=a":       "line",
		"a: b\na: c":                       "line 2",
		"#!jinja|yaml|gpg\na: b":           "renderers",
		"{% for n in [1] %}\n{% endfor %}": "Jinja",
		"a: {passwd: '{{ secret }}'}":      "Jinja",
		"a: [b]":                           "a: expected an address",
		"a: {hots: b}":                     "a: hots: a roster has no such field",
		"a: {passwd: 007}":                 "a: passwd: expected text",
		"a: {passwd: 'sdb://vault/a'}":     "sdb is not supported",
		"a: {port: 70000}":                 "a: port: expected a whole number",
		"a: {sudo: maybe}":                 "a: sudo: expected True or False",
		"a: {ssh_options: [ProxyJump=b]}":  "a: ssh_options: no options",
		"a: {tty: true}":                   "a: tty: ",
		"a: {priv: agent-forwarding}":      "name a key file",
		"a: {priv: roster_test.go/none}":   "set priv or passwd",
	} {
		if _, err := login(text, nil, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// checkParse holds for any text: it is refused, or each host has a secret or an error that names it.
func checkParse(t *testing.T, data []byte) {
	roster, err := Parse(data)
	if (err == nil) == (len(roster) == 0) {
		t.Fatalf("%q: %d hosts, and the error %v", data, len(roster), err)
	}
	for _, id := range roster.IDs() {
		if strings.Contains(strings.ToLower(value.Repr(roster[id])), "priv") {
			continue // it would name a file of this machine
		}
		if spec, err := roster.Spec(id, nil, ""); err == nil && spec.SSH.Password == "" || err != nil && !strings.HasPrefix(err.Error(), id+": ") {
			t.Fatalf("%q: host %q has the error %v", data, id, err)
		}
	}
}

func TestDamagedRosters(t *testing.T) {
	const marks = " \n\t:-[]{}'#&*!0"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data := []byte(sample)
		for range 1 + random.IntN(3) {
			data[random.IntN(len(data))] = marks[random.IntN(len(marks))]
		}
		checkParse(t, data)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(checkParse)
}
