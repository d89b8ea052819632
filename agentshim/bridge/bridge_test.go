package bridge_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/must"
)

func TestPortInUseIsNamed(t *testing.T) {
	first := must.Get(bridge.Listen(bridge.Config{Interface: "127.0.0.1"}))
	defer first.Close()
	_, err := bridge.Listen(bridge.Config{Interface: "127.0.0.1", ReturnPort: first.ReturnAddr().Port})
	if !errors.Is(err, syscall.EADDRINUSE) || !strings.Contains(err.Error(), "ret_port") {
		t.Errorf("got %v", err)
	}
}

func TestBadSecretsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*endpoint.Secrets){
		"private key": func(s *endpoint.Secrets) { s.PrivateKey = "" },
		"master.pub":  func(s *endpoint.Secrets) { s.PublicKey = identity().Public },
		"seed":        func(s *endpoint.Secrets) { s.Seed = nil },
	} {
		spoilt := secrets()
		spoil(&spoilt)
		err := must.Get(bridge.Listen(bridge.Config{Interface: "127.0.0.1"})).Run(t.Context(), fakesite.New(), spoilt)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
