package agentwire_test

import (
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/testbed/memnet"
)

func TestAnIdleAgentsLinkOutlastsALoadBalancer(t *testing.T) {
	private, _, err := saltcrypt.Generate(2048)
	certificate, failed := agentwire.Certificate(private)
	if err := errors.Join(err, failed); err != nil {
		t.Fatal(err)
	}
	// yamux pools timers, which belong to one bubble. Two collections empty a pool.
	defer runtime.GC()
	defer runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(t.Context())
		listener := network.Listen("10.0.0.1:4506")
		go func() {
			if nc, err := listener.Accept(); err == nil {
				_, _ = link.Server(t.Context(), nc, agentwire.TLS(certificate), agentwire.LinkOptions()) // the agent notices a failure
			}
		}()
		nc, err := network.Host("10.0.0.2").Dial(t.Context(), "10.0.0.1:4506")
		if err != nil {
			t.Fatal(err)
		}
		conn, err := link.Client(t.Context(), memnet.CloseWhenIdle(nc, time.Minute), agentwire.TLS(certificate), agentwire.LinkOptions())
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-conn.Done():
			t.Error("the link has ended")
		case <-time.After(time.Hour):
		}
		conn.Close()
		time.Sleep(time.Minute) // the other side ends
	})
}
