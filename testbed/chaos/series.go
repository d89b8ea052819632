//go:build linux

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
)

// seriesInRun is how many rollouts and orchestrations a run has.
const seriesInRun = 4

// partName is in the arguments of each job of a series.
var partName = regexp.MustCompile(`series\d\.\d`)

// series gives steps that start rollouts and orchestrations, each just before one of the faults.
func (s *simulated) series() (steps []step) {
	random := rand.New(rand.NewPCG(s.Seed, seriesInRun))
	for n := range min(seriesInRun, len(s.faults)) {
		at, draw := max(0, pick(random, s.faults...).at-2*time.Second), random.Uint64()
		steps = append(steps, step{at, func() {
			c := s.client(s.anyMaster(draw))
			s.background.Go(func() { s.startSeries(c, n) })
		}})
	}
	return steps
}

func (s *simulated) startSeries(c *client.Client, n int) {
	ctx, cancel := context.WithTimeout(s.Context(), callTimeout)
	defer cancel()
	noted := history.Series{Nodes: s.nodesOf(""), Answer: history.Accepted}
	part := func() *value.List {
		noted.Parts = append(noted.Parts, fmt.Sprintf("series%d.%d", n, len(noted.Parts)))
		return value.NewList(noted.Parts[len(noted.Parts)-1], int64(time.Second), int64(8))
	}
	var err error
	if target := strings.Join(noted.Nodes, ","); n%2 == 0 {
		_, err = c.StartRollout(ctx, client.RolloutRequest{
			JobRequest: client.JobRequest{Selector: client.Selector{Target: target, TargetType: "list"}, Call: client.Call{Function: "test.work", PackedArgs: pack(part())}},
			Plan:       client.RolloutPlan{Size: "2", WaitSeconds: 0.5, TimeoutSeconds: 5},
		})
	} else {
		steps := &value.Map{}
		for i := range 4 {
			args := value.NewList(value.MapOf("name", "test.work", "tgt", target, "tgt_type", "list", "arg", part(), "timeout", int64(5)))
			steps.Set(fmt.Sprint("step", i), value.MapOf("salt.function", args))
		}
		_, err = c.CallRunner(ctx, client.RunnerRequest{Call: client.Call{Function: "state.orchestrate_high", PackedArgs: pack(value.NewList(steps))}, Async: true})
	}
	if err != nil {
		noted.Answer = history.Uncertain
	}
	s.note(func(h *history.History) { h.Series = append(h.Series, noted) })
}

// seriesEnded complains of a rollout or an orchestration that is under way.
func (r *run) seriesEnded(c *client.Client) error {
	rollouts, err := c.Rollouts(r.Context())
	if err != nil {
		return err
	}
	calls, err := c.Jobs(r.Context(), client.JobQuery{State: client.Running, Function: "runner.state.*", Calls: true})
	if err == nil && (len(calls) > 0 || slices.ContainsFunc(rollouts, func(r client.Rollout) bool { return r.Ended.IsZero() })) {
		return fmt.Errorf("%d orchestrations are open, and the rollouts are %+v", len(calls), rollouts)
	}
	return err
}

// readParts adds the jobs of the series to the history.
func (r *run) readParts(c *client.Client, list []client.Job) error {
	r.history.Parts = nil
	for _, summary := range list {
		if name := partName.Find(summary.PackedArgs); name != nil {
			whole, err := c.Job(r.Context(), summary.JID)
			if err != nil {
				return err
			}
			r.history.Parts = append(r.history.Parts, history.Part{Name: string(name), Record: history.Record{JID: whole.JID, Targets: outcomes(whole)}})
		}
	}
	return nil
}
