package services_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/relay/uplink"
	"github.com/brinemesh/brine/testbed/sim"
)

// silence stands in for a server that never answers. It dials nothing.
type silence struct{}

func (silence) RoundTrip(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestStalledRendersDelayNoFileSignInOrResult(t *testing.T) {
	http.DefaultClient.Transport = silence{}
	defer func() { http.DefaultClient.Transport = nil }()
	run(t, func(s site) {
		m := s.Masters[0]
		opts := m.Salt.Opts.Clone()
		opts.Set("ext_pillar", value.NewList(value.MapOf("netbox", value.MapOf("api_url", "https://127.0.0.1/api/", "api_token", "t"))))
		var err error
		m.Salt, err = saltconf.MasterOf(opts)
		s.Must(errors.Join(err, m.Kill(), m.Start()))
		s.AwaitPresence("web1", true)

		ctx, giveUp := context.WithCancel(s.Context())
		var stalled sync.WaitGroup
		defer stalled.Wait()
		defer giveUp()
		for range uplink.CallsAtOnce + 1 {
			stalled.Go(func() {
				if _, err := s.web1.Site().Pillar(ctx, "web1", endpoint.PillarRequest{Grains: s.pack("id", "web1")}); ctx.Err() == nil {
					s.Errorf("a render did not stall: %v", err)
				}
			})
		}
		time.Sleep(time.Second)
		began := time.Now()
		s.write("salt/motd", "second")
		s.motdIs("second")
		s.web1.Site().SignIn(s.Context(), "new1", sim.KeyOf("new1"), nil)
		s.Await(s.Submit("web1", "test.ping"), "web1", "succeeded")
		if state := m.Parts.Fleet.KeyState("new1"); state != endpoint.Pending || time.Since(began) > 100*time.Millisecond {
			s.Errorf("after %v the new key is %q", time.Since(began), state)
		}
	})
}
