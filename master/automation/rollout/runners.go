package rollout

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

type batchArgs struct {
	JID string `arg:"jid,required" help:"The rollout's id."`
}

// Runners returns Salt's module "batch", which shows and stops rollouts.
func (s *Store) Runners() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("batch.list_active", "List the batches and rollouts that have not ended.", func(*funcs.Call, funcs.None) (any, error) {
			active := &value.List{}
			for _, r := range slices.Backward(s.List()) {
				if r.Ended.IsZero() {
					active.Items = append(active.Items, asBatch(r))
				}
			}
			return active, nil
		}),
		funcs.Define("batch.status", "Tell how far a batch or a rollout is.", func(_ *funcs.Call, a batchArgs) (any, error) {
			r, err := s.summary(a.JID)
			return asBatch(r), err
		}),
		funcs.Define("batch.stop", "Abort a batch or a rollout; False if it has ended.", func(c *funcs.Call, a batchArgs) (any, error) {
			_, err := s.Steer(c.Ctx, a.JID, "abort")
			if client.HasCode(err, client.CodeConflict) {
				return false, nil
			}
			return true, err
		}),
	}
}

func asBatch(r client.Rollout) *value.Map {
	halted := r.Counts[client.NotRun] > 0 || r.State == client.Aborted
	var reason any
	if halted {
		reason = r.Reason
	}
	return value.MapOf("jid", r.ID, "fun", r.Function, "tgt", r.Target, "tgt_type", r.TargetType, "total", r.Size(),
		"completed", r.Counts[client.Succeeded], "active", r.Counts[client.Running], "pending", r.Counts[client.Waiting],
		"failed", r.Counts[client.Failed]+r.Counts[client.Unreachable], "halted", halted, "halted_reason", reason,
		"driver", "master", "user", r.User, "created", float64(r.Created.UnixMicro())/1e6)
}
