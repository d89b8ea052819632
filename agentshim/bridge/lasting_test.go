package bridge_test

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/memnet"
	"github.com/brinemesh/brine/testbed/simminion"
)

func TestAnIdleMinionBehindALoadBalancerGetsItsNextJob(t *testing.T) {
	simulate(t, func(r *rig) {
		var dials atomic.Int32
		m, _ := r.run(simminion.Config{ID: "web1", Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := r.network.Host(natAddr).Dial(ctx, addr)
			if addr == publishAddr {
				dials.Add(1)
			}
			if err != nil {
				return nil, err
			}
			return memnet.CloseWhenIdle(conn, time.Minute), nil
		}})
		time.Sleep(time.Hour)
		r.expectAnswers(m)
		expect(r, "connections for jobs, and sign-ins", []any{int(dials.Load()), m.SignIns()}, "[1, 1]")
	})
}

func TestRotationsLeaveNoMinionOutside(t *testing.T) {
	simulate(t, func(r *rig) {
		fleet := simminion.NewFleet(3, r.complete(simminion.Config{ID: "web"}))
		background(r, fleet.Run)
		r.awaitAttached(len(fleet))
		for rotation := range 5 {
			r.secrets.Seed = fmt.Append(nil, "another seed, number ", rotation)
			r.restart()
			r.within(45*time.Second, "all are back", func() bool { return r.site.Attached() == len(fleet) })
			before := fleet.SignIns()
			time.Sleep(10 * time.Minute)
			r.expectAnswers(fleet...)
			expect(r, "later sign-ins", fleet.SignIns()-before, "0")
		}
	})
}
