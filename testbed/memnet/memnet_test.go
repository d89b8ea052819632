package memnet_test

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/testbed/memnet"
)

func TestCutHoldsUpDataAndHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(t.Context())
		host, listener := network.Host("10.0.0.2"), network.Listen("10.0.0.1:80")
		go func() {
			client, err := host.Dial(t.Context(), "10.0.0.1:80")
			if err != nil {
				t.Error(err)
				return
			}
			host.Cut()
			_, _ = io.WriteString(client, "hello")
			client.Close()
		}()
		server, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		server.SetReadDeadline(time.Now().Add(time.Hour))
		if got, err := io.ReadAll(server); len(got) > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("during the cut: %q, %v", got, err)
		}
		server.SetReadDeadline(time.Time{})
		host.Heal()
		if got, err := io.ReadAll(server); string(got) != "hello" || err != nil || server.RemoteAddr().String() != "10.0.0.2:1024" {
			t.Errorf("after it: %q, %v from %v", got, err, server.RemoteAddr())
		}
		listener.Close()
		if _, err := host.Dial(t.Context(), "10.0.0.1:80"); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("dialling a closed port: %v", err)
		}
	})
}
