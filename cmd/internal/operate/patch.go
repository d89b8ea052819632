package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/waves"
)

// Patch makes `brine patch` and its commands.
func Patch() *cobra.Command {
	return group("patch", "List and install the pending updates of nodes", patchList(), patchApply())
}

// pendingUpdates are one node's, or why they are not known.
type pendingUpdates struct {
	Updates map[string]string `json:"updates"` // the new version, by package
	Error   string            `json:"error,omitempty"`
}

func pendingOf(o remote.Outcome) pendingUpdates {
	data, _ := o.Value()
	if o.Return != nil {
		data, _ = pyjson.Load(string(o.Return)) // the masters wrote it
	}
	listed, isMap := data.(*value.Map)
	p := pendingUpdates{Updates: map[string]string{}}
	if !isMap || o.Code() != 0 {
		p.Error = value.Str(data)
		return p
	}
	for name, version := range listed.All() {
		p.Updates[value.Str(name)] = value.Str(version)
	}
	return p
}

func patchList() *cobra.Command {
	var a aim
	var cached bool
	c := onMaster(&cobra.Command{
		Use:     "list [TARGET]",
		Short:   "List the updates that `brine patch apply` would install",
		Example: "  brine patch list 'web*'",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		call := waves.Pending(!cached)
		job, err := s.master.SubmitJob(ctx, client.JobRequest{Selector: a.selector(append(args, "*")[0]), Call: client.Call{Function: call.Fun, PackedArgs: call.Args}})
		if err != nil {
			return err
		}
		pending, unknown := map[string]pendingUpdates{}, 0
		for o, err := range remote.Outcomes(ctx, s.master.Client, job.JID, s.master.Patience(0)) {
			if err != nil {
				return err
			}
			if pending[o.ID] = pendingOf(o); pending[o.ID].Error != "" {
				unknown++
			}
		}
		if err := s.show(pending, func(p *page) { describePending(p, pending) }); err != nil || unknown == 0 {
			return err
		}
		return fmt.Errorf("the updates of %d nodes are not known: mend what is listed for them, or leave them out of the target", unknown)
	})
	a.declare(c)
	c.Flags().BoolVar(&cached, "cached", false, "Do not fetch the package indexes first.")
	return c
}

func describePending(p *page, pending map[string]pendingUpdates) {
	p.row("NODE", "PACKAGE", "VERSION")
	for _, id := range slices.Sorted(maps.Keys(pending)) {
		switch node := pending[id]; {
		case node.Error != "":
			p.row(id, "?", clip(node.Error, 200))
		case len(node.Updates) == 0:
			p.row(id, "-", "up to date")
		}
		for _, name := range slices.Sorted(maps.Keys(pending[id].Updates)) {
			p.row(id, name, pending[id].Updates[name])
		}
	}
}

func patchApply() *cobra.Command {
	var w spread
	var patch client.PatchPlan
	c := onMaster(&cobra.Command{
		Use:     "apply TARGET",
		Short:   "Upgrade in waves, reboot where needed, and verify each node",
		Example: "  brine patch apply 'web*' --canary 1 --per-site 1 --health 'service.status nginx'",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		return w.start(ctx, s, client.RolloutRequest{JobRequest: client.JobRequest{Selector: w.selector(args[0])}, Patch: &patch})
	})
	w.declare(c)
	w.declareChecks(c)
	c.Flags().StringVar(&patch.Reboot, "reboot", waves.RebootAuto, "`WHEN` to reboot: auto (if the system asks for it), always or never.")
	secondsFlag(c, &patch.RebootSeconds, "reboot-timeout", "Fail a node that is not back within this `DURATION` (default 15m).")
	return c
}
