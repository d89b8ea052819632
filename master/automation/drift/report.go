package drift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/drift"
)

// previews gives those of a node that still count.
func (s *Store) previews(id string) []drift.Preview {
	var record drift.Record
	s.config.Group.View(func(tx *consensus.Tx) { record, _ = records.Get(tx, id) })
	now := s.config.Jobs.Now().Std()
	return slices.DeleteFunc(record.Previews, func(p drift.Preview) bool { return now.Sub(p.Checked) >= drift.MaxAge })
}

// Report serves [client.Client.Drift]. Without details it leaves out what may hold secrets.
func (s *Store) Report(ctx context.Context, details bool) (client.DriftReport, error) {
	report := client.DriftReport{Nodes: []client.Drift{}}
	if err := s.catchUp(ctx); err != nil {
		return report, err
	}
	for _, id := range s.config.Fleet.IDs() {
		if previews := s.previews(id); len(previews) == 0 {
			report.Unchecked = append(report.Unchecked, id)
		} else {
			report.Nodes = append(report.Nodes, present(client.Drift{ID: id, Site: s.config.Fleet.SiteOf(id)}, previews, details))
		}
	}
	return report, nil
}

func present(d client.Drift, previews []drift.Preview, details bool) client.Drift {
	listed := map[string]bool{}
	for _, p := range slices.Backward(previews) {
		if d.Omitted += p.Omitted; p.Checked.After(d.Checked) {
			d.Checked = p.Checked
		}
		for _, s := range p.States {
			if listed[s.Tag] && s.Tag != "" {
				continue
			}
			listed[s.Tag] = true
			shown := client.DriftedState{Preview: p.Call.String(), JID: p.JID, SLS: s.SLS, Failed: s.Failed, Since: s.Since}
			if shown.State, shown.Function, shown.Name = s.Parts(); details {
				shown.Comment, shown.Changes = s.Comment, s.Changes
			} else {
				shown.Name = ""
			}
			if d.Differences = append(d.Differences, shown); d.Since.IsZero() || s.Since.Before(d.Since) {
				d.Since = s.Since
			}
		}
	}
	return d
}

// Enforce serves [client.Client.EnforceDrift], for the caller that ctx carries.
func (s *Store) Enforce(ctx context.Context, request client.EnforceRequest) ([]client.Rollout, error) {
	picked, err := s.config.Gate.Preview(ctx, request.Selector)
	if err == nil && len(picked.Matched) == 0 {
		err = apierr.NoMatch("%s", picked.Reason)
	} else if err == nil {
		err = s.catchUp(ctx)
	}
	if err != nil {
		return nil, err
	}
	started := []client.Rollout{}
	for _, cure := range s.cures(picked.Matched) {
		r, err := s.config.Rollouts.Start(ctx, client.RolloutRequest{Plan: request.Plan, JobRequest: client.JobRequest{
			Selector: client.Selector{Target: strings.Join(cure.ids, ","), TargetType: "list"},
			Call:     client.Call{Function: cure.call.Fun, PackedArgs: cure.call.Queued()},
		}})
		if err != nil && len(started) > 0 {
			return nil, apierr.Conflict("%s was not started, but %d other rollouts were; see `brine rollout list`: %v", cure.call, len(started), err)
		} else if err != nil {
			return nil, fmt.Errorf("enforce %s: %w", cure.call, err)
		}
		started = append(started, r)
	}
	return started, nil
}

// cure is a call, and the nodes on which its preview found something.
type cure struct {
	call drift.Call
	ids  []string
}

func (s *Store) cures(ids []string) (cures []cure) {
	for _, id := range ids {
		for _, p := range s.previews(id) {
			if len(p.States) == 0 {
				continue
			}
			i := slices.IndexFunc(cures, func(c cure) bool { return c.call.Equal(p.Call) })
			if i < 0 {
				i, cures = len(cures), append(cures, cure{call: p.Call})
			}
			cures[i].ids = append(cures[i].ids, id)
		}
	}
	return cures
}
