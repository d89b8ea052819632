//go:build unix

package bridge_test

import (
	"context"
	"testing"

	"github.com/brinemesh/brine/agentshim/bridge"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
)

// These benchmarks are for profiling: their figures include the simulated minion.

func attachOverTCP(b *testing.B, site *fakesite.Site) *simminion.Minion {
	keys := secrets()
	keys.PrivateKey, keys.PublicKey, _ = saltcrypt.Generate(saltcrypt.DefaultBits)
	site.AutoAccept = true
	server := must.Get(bridge.Listen(bridge.Config{Interface: "127.0.0.1", SignPublishes: true}))
	background(b, func(ctx context.Context) error { return server.Run(ctx, site, keys) })
	m := simminion.New(simminion.Config{
		ID: "web1", Identity: identity(), PublishAddr: server.PublishAddr().String(), ReturnAddr: server.ReturnAddr().String(),
	})
	background(b, m.Run)
	stock.Await(b, "it is attached", func() bool { return site.Attached() == 1 })
	b.ReportAllocs()
	return m
}

func BenchmarkJob(b *testing.B) {
	site, returned := fakesite.New(), make(chan struct{}, 1)
	site.OnReturn = func(string, endpoint.Result) error { returned <- struct{}{}; return nil }
	node := site.Node(attachOverTCP(b, site).ID)
	for i := 0; b.Loop(); i++ {
		if err := node.Deliver(newJob(i, "test.ping")); err != nil {
			b.Fatal(err)
		}
		<-returned
	}
}

func BenchmarkSignIn(b *testing.B) {
	m := attachOverTCP(b, fakesite.New())
	for b.Loop() {
		if err := m.SignIn(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkPillar(b *testing.B) {
	m := attachOverTCP(b, fakesite.New())
	for b.Loop() {
		must.Get(m.Pillar(b.Context(), m.Grains))
	}
}
