package uplink

import (
	"context"
	"crypto/x509"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/link"
)

// As when a whole site starts at once, and asks for its pillar.
func TestCallsBeyondWhatAMasterTakesWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := link.Pipe(nil, nil)
		slow := link.Handle(func(_ context.Context, _ *x509.Certificate, n int) (int, error) {
			time.Sleep(time.Second)
			return n, nil
		})
		go func() { _ = link.Mux{"slow": slow}.Serve(t.Context(), theirs) }()
		u := New(Config{})
		u.use(ours)
		var calls errgroup.Group
		for i := range 2 * link.DefaultMaxStreams {
			calls.Go(func() error {
				return []func(context.Context, string, any, any) error{u.Call, u.CallOnce}[i%2](t.Context(), "slow", i, nil)
			})
		}
		if err := calls.Wait(); err != nil {
			t.Error(err)
		}
		ours.Close()
		time.Sleep(2 * link.MaxTimeout) // yamux's timers run out
	})
}
