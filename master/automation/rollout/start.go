package rollout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/waves"
)

const longestWait = 7 * 24 * time.Hour

func planOf(p client.RolloutPlan) (plan waves.Plan, err error) {
	plan = waves.Plan{Sliding: p.Sliding, Wait: seconds(p.WaitSeconds, 0)}
	var faults [4]error
	plan.Size, faults[0] = waves.ParseSize(p.Size)
	plan.Canary, faults[1] = waves.ParseSize(p.Canary)
	plan.PerSite, faults[2] = waves.ParseSize(p.PerSite)
	plan.Budget, faults[3] = waves.ParseBudget(p.MaxFailures)
	if err := errors.Join(faults[:]...); err != nil {
		return plan, apierr.Invalid("%v", err)
	}
	return plan, checkWaits(p.WaitSeconds, p.TimeoutSeconds, p.HealthSeconds)
}

func checkWaits(seconds ...float64) error {
	for _, n := range seconds {
		if !(n >= 0 && n <= longestWait.Seconds()) {
			return apierr.Invalid("a rollout can wait from 0 seconds to 7 days, not %g seconds", n)
		}
	}
	return nil
}

func orderOf(r client.RolloutRequest, who caller.Caller) (order, error) {
	o := order{
		Target: r.Target, TargetType: cmp.Or(r.TargetType, "glob"), Main: waves.Call{Fun: r.Function, Args: r.PackedArgs},
		Options: r.Options, Override: r.Override, Plan: r.Plan, Patch: r.Patch, Caller: who,
	}
	if r.Health != nil {
		o.Health = &waves.Call{Fun: r.Health.Function, Args: r.Health.PackedArgs}
	}
	switch {
	case r.QueueSeconds != 0:
		return o, apierr.Invalid("a rollout takes no queue: each node runs in its turn")
	case len(o.Main.Args) > MaxArgs || o.Health != nil && len(o.Health.Args) > MaxArgs:
		return o, apierr.Invalid("the arguments of a rollout may have %d MiB: put large data in a file under salt://", MaxArgs>>20)
	case r.Patch == nil:
	case r.Function != "" || len(r.PackedArgs) > 0:
		return o, apierr.Invalid("a patch chooses its own function: leave out fun and args")
	case !slices.Contains([]string{"", waves.RebootAuto, waves.RebootAlways, waves.RebootNever}, r.Patch.Reboot):
		return o, apierr.Invalid("reboot must be auto, always or never, not %.40q", r.Patch.Reboot)
	default:
		o.Main = waves.Upgrade()
		if err := checkWaits(r.Patch.RebootSeconds); err != nil {
			return o, err
		}
	}
	_, err := planOf(r.Plan)
	return o, err
}

// Start begins a rollout for the caller that ctx carries. Arguments must be in PackedArgs.
func (s *Store) Start(ctx context.Context, request client.RolloutRequest) (client.Rollout, error) {
	return s.StartOnce(ctx, "", request)
}

// StartOnce is [Store.Start], unless a rollout that is kept was started under the same key: it then gives that one.
func (s *Store) StartOnce(ctx context.Context, key string, request client.RolloutRequest) (client.Rollout, error) {
	id := ""
	if key != "" {
		s.config.Group.View(func(tx *consensus.Tx) { id = startedAs(tx, key) })
	}
	if id == "" {
		in, err := s.prepare(ctx, request)
		if err != nil {
			return client.Rollout{}, err
		}
		in.Header.Key = key
		if id, err = s.start.Submit(ctx, in); err != nil {
			return client.Rollout{}, err
		}
	}
	return s.summary(id)
}

func startedAs(tx *consensus.Tx, key string) string {
	for id, h := range headers.Scan(tx, "", "") {
		if h.Key == key {
			return id
		}
	}
	return ""
}

type starting struct {
	Header header      `cbor:"1,keyasint"`
	Order  order       `cbor:"2,keyasint"`
	Nodes  []node      `cbor:"3,keyasint"`
	By     audit.Actor `cbor:"4,keyasint"`
}

// prepare takes a rollout through the gate.
func (s *Store) prepare(ctx context.Context, request client.RolloutRequest) (in starting, err error) {
	if in.Order, err = orderOf(request, caller.Of(ctx)); err != nil {
		return in, err
	}
	families, err := s.families(ctx, request)
	if err != nil {
		return in, err
	}
	var requests []client.JobRequest
	for _, call := range in.Order.course().Calls(slices.Compact(slices.Sorted(maps.Values(families)))) {
		requests = append(requests, in.Order.request(request.Selector, call))
	}
	requests[0].Subset = request.Subset
	permit, err := s.config.Gate.Permit(ctx, "rollout", requests...)
	if err != nil {
		return in, err
	}
	in.By, in.Order.Revision = audit.By(ctx), permit.Revision
	in.Header = header{ID: permit.ID, Created: s.config.Jobs.Now(), State: client.Running, Asking: permit.State == client.AwaitingApproval}
	for _, id := range permit.Nodes {
		at := s.config.Fleet.Presence.Find(id)
		n := node{ID: id, Site: at.Site, Family: families[id], Away: at.Site == "" || !at.Up() && !at.Settling, State: client.Waiting}
		if n.Away && request.Plan.Sliding && !in.Header.Asking { // as Salt's batches do
			n = n.end(client.Unreachable, "it was away at the start", in.Header.Created)
		}
		in.Nodes = append(in.Nodes, n)
	}
	return in, nil
}

// families gives the OS family of each node of a patch.
func (s *Store) families(ctx context.Context, request client.RolloutRequest) (map[string]string, error) {
	if request.Patch == nil {
		return nil, nil
	}
	picked, err := s.config.Gate.Preview(ctx, request.Selector)
	families := map[string]string{}
	for _, id := range picked.Matched {
		grains, _ := s.config.Fleet.Grains(id) // without them, its family is ""
		families[id] = grains.Text("os_family")
	}
	return families, err
}

func (s *Store) applyStart(tx *consensus.Tx, in starting) (string, error) {
	var ended []string
	open := 0
	for id, h := range headers.Scan(tx, "", "") {
		switch {
		case h.Key == in.Header.Key && h.Key != "":
			return id, nil
		case h.Ended == 0:
			open++
		default:
			ended = append(ended, id)
		}
	}
	if open >= MaxOpen {
		return "", apierr.Invalid("%d rollouts are open, which is the limit: see `brine rollout list`, and abort some", open)
	}
	for _, id := range ended[:max(0, len(ended)-MaxKept)] {
		for _, table := range []string{string(headers), string(orders), string(nodes), string(story)} {
			for key := range tx.Scan(table, id, "") {
				tx.Delete(table, key)
			}
		}
	}
	e := &edit{store: s, tx: tx, header: in.Header, at: in.Header.Created}
	e.Counts = map[client.State]int{}
	orders.Put(tx, e.ID, in.Order)
	for _, n := range in.Nodes {
		e.set(n)
	}
	audit.Append(tx, in.By.Did("rollout.start", e.ID, "function", in.Order.Main.Fun))
	e.announce("new", "user", in.Order.Caller.User, "fun", in.Order.Main.Fun)
	e.finish()
	tx.After(s.begun.Fire)
	return e.ID, nil
}
