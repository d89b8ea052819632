package bridge_test

import (
	"context"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
)

func TestTheDevicesOfADeltaproxyShareItsConnection(t *testing.T) {
	simulate(t, func(r *rig) {
		early, late, unlisted := r.caller("early"), r.caller("late"), r.caller("unlisted")
		answer := func(device *simminion.Minion, job *value.Map) {
			_, _ = device.Request(r.Context(), "cmd", "_return", "jid", job.Text("jid"), "return", false) // it may be revoked
		}
		probed := func(_ context.Context, call simminion.Call) (any, error) {
			if call.Arg(0, "key") == "proxy:ids" {
				return []string{"early", "late", "stranger"}, nil
			}
			answer(early, call.Job)
			answer(unlisted, call.Job)
			time.AfterFunc(time.Second, func() { answer(late, call.Job) })
			return false, nil
		}
		_, stop := r.run(simminion.Config{ID: "deltaproxy", Functions: map[string]simminion.Function{"config.get": probed}})
		r.awaitAttached(3)

		r.outage(time.Second)
		r.awaitAttached(3)

		_, key := r.site.KeyState("late")
		r.site.SetKey("late", key, endpoint.Rejected)
		r.awaitAttached(2)
		r.ask(r.caller("stranger"), "_return", "jid", "00123456789012345678", "return", false)
		time.Sleep(time.Minute)
		expect(r, "attached", []any{r.site.Node("early") != nil, r.site.Attached()}, "[True, 2]")
		stop()
		r.awaitAttached(0)
	})
}
