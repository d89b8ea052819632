package devices

import (
	"maps"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/sitewire"
)

// The tests of a whole cluster with devices are in testbed/sim.

func TestReadHostKey(t *testing.T) {
	key := "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + strings.Repeat("A", 43)
	sum := "SHA256:" + strings.Repeat("A", 43)
	for text, want := range map[string]string{
		key + " root@r1\n": key, "[192.0.2.1]:22 " + key: key, "# a scan\n" + key: key, sum + "=": sum,
		key + "\n" + key: "", sum[:20]: "", "MD5:00:11": "", "ssh-ed25519": "",
	} {
		if got, err := readHostKey("r1", text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestARelayAddsKeysAndNeverReplacesOne(t *testing.T) {
	r := row{Device: sitewire.Device{Pins: sitewire.Pins{Round: 1, Keys: map[string]string{"": "given"}}}}
	r.pin(sitewire.Pins{Round: 0, Keys: map[string]string{"old:22": "forgotten"}})
	r.pin(sitewire.Pins{Round: 1, Keys: map[string]string{"": "other", "jump:22": "met"}})
	if got := r.Device.Pins.Keys; !maps.Equal(got, map[string]string{"": "given", "jump:22": "met"}) {
		t.Errorf("got %v", got)
	}
}

func TestDevicesGoToTheRelayWithTheFewest(t *testing.T) {
	relays, got := loads{"lab": {"a": 2, "b": 0}}, ""
	for range 5 {
		got += relays.take("lab")
	}
	if got += relays.take("oslo"); got != "bbaba" {
		t.Errorf("got %q", got)
	}
}
