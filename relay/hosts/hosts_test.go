package hosts

import (
	"errors"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/agentshim/bridge"
)

func TestTheReturnPortIsNeededOnUDPToo(t *testing.T) {
	ports, err := Listen(bridge.Config{Interface: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	defer ports.Close()
	_, ret := ports.Numbers()
	ports.bound.minions.Close()
	if _, err := Listen(bridge.Config{Interface: "127.0.0.1", ReturnPort: ret}); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("with only the UDP port taken: %v", err)
	}
}
