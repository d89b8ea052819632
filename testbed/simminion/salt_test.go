//go:build unix

package simminion_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
)

// The simulation is worth something only if Salt itself takes it for minions.
func TestRealMasterTakesThemForMinions(t *testing.T) {
	if testing.Short() {
		t.Skip("starts real Salt")
	}
	if !need.OwnNetwork(t) {
		return
	}
	env, root := need.Salt(t, "3008"), stock.NewRoot(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(root.ConfigureMaster("auto_accept", true))
	check(root.Write("pillar/top.sls", "base: {'*': [own]}"))
	check(root.Write("pillar/own.sls", "owner: {{ grains.id }}"))
	root.Run(t, stock.Salt(env, "salt-master"))

	identity, err := simminion.NewIdentity(saltcrypt.DefaultBits)
	check(err)
	fleet := simminion.NewFleet(2, simminion.Config{
		ID: "sim", Identity: identity, ReturnAddr: stock.ReturnAddr, PublishAddr: stock.PublishAddr, Timeout: time.Minute, DemandSigned: true,
	})
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- fleet.Run(ctx) }()
	defer func() { stop(); check(<-ended) }()
	stock.Await(t, "the minions have started", func() bool {
		return !slices.ContainsFunc(fleet, func(m *simminion.Minion) bool { return !m.Started() })
	})

	pillar, err := fleet[1].Pillar(ctx, fleet[1].Grains)
	if check(err); pillar.Text("owner") != "sim00001" {
		t.Errorf("the pillar is %s", value.Repr(pillar))
	}
	returns, _, err := root.JSON(ctx, stock.Salt(env, "salt"), "--static", "--timeout=60", "*", "config.get", "id")
	if check(err); !value.Equal(returns, value.MapOf("sim00000", "sim00000", "sim00001", "sim00001")) {
		t.Errorf("salt printed %s", value.Repr(returns))
	}
}
