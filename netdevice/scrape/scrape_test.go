package scrape

import (
	"errors"
	"fmt"
	"testing"

	"github.com/brinemesh/brine/netdevice/driver"
)

func TestSeconds(t *testing.T) {
	for age, want := range map[string]float64{"never": -1, "1w2d": 777600, "2 day(s), 1 minute(s)": 172860, "3d 01:00:02": 262802, "1d02h03m": 93780} {
		if got := Seconds(age); got != want {
			t.Errorf("%q gives %v", age, got)
		}
	}
}

func TestMAC(t *testing.T) {
	for text, want := range map[string]string{"0000.5e00.53aa": "00:00:5E:00:53:AA", "00-00-5e-00-53-aa": "00:00:5E:00:53:AA", "192.168.100.200": "192.168.100.200"} {
		if got := MAC(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestPingCommand(t *testing.T) {
	syntax := PingSyntax{VRF: "vrf", VRFFirst: true, Count: "repeat", Source: "source"}
	if got, _, err := syntax.Command(driver.PingRequest{Destination: "r2", VRF: "red", Count: 2, Source: "Lo0"}); got != "ping vrf red r2 repeat 2 source Lo0" {
		t.Errorf("%q, %v", got, err)
	}
	if _, _, err := syntax.Command(driver.PingRequest{Destination: "r2", TTL: 3}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	for _, r := range []driver.PingRequest{{}, {Destination: "r2 ; reload"}, {Destination: "r2", VRF: "a\nb"}, {Destination: "r2", Source: "?"}, {Destination: "r2", Count: 1001}} {
		if got, _, err := syntax.Command(r); err == nil {
			t.Errorf("%+v gives %q", r, got)
		}
	}
}

func TestPingOutput(t *testing.T) {
	for output, want := range map[Text]string{
		"Sending 2, 100-byte ICMP Echos to 192.0.2.2, timeout is 2 seconds:\n.!\nSuccess rate is 50 percent (1/2), round-trip min/avg/max = 1/2/4 ms":         "{2 1 1 4 2 0 [{192.0.2.2 0}]} <nil>",
		"64 bytes from r2 (2001:db8::2): icmp_seq=1 ttl=64 time=0.5 ms\n1 packets transmitted, 1 received, 0% packet loss\nrtt min/avg/max/mdev = 1/2/3/4 ms": "{1 0 1 3 2 4 [{2001:db8::2 0.5}]} <nil>",
		"3 packets transmitted, 0 packets received, 100.00% packet loss":                                                                                      "{3 3 0 0 0 0 []} <nil>",
		"ping: unknown host": "{0 0 0 0 0 0 []} the device refused `ping`: ping: unknown host",
	} {
		if p, err := output.Ping("ping"); fmt.Sprintf("%v %v", p, err) != want {
			t.Errorf("%q gives %v, %v", output, p, err)
		}
	}
}
