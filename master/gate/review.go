package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/control"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/effect"
	"github.com/brinemesh/brine/policy/risk"
)

// review is one request on its way through the gate.
type review struct {
	*Gate
	who     caller.Caller
	request client.JobRequest
	permit  *jobs.Bound

	job      jobs.Job
	args     []any
	revision revision.Revision
	picked   client.Preview
	effect   effect.Effect
	holds    []client.Hold
	notices  []string
}

// examine takes a request through every step. With an error, the review has what was found until then.
func (g *Gate) examine(ctx context.Context, request client.JobRequest) (*review, error) {
	r := &review{Gate: g, who: caller.Of(ctx), request: request, picked: client.Preview{Matched: []string{}}}
	return r, r.take(ctx, r.read, r.renew, r.pick, r.meetBlacklist, r.authorise, r.rate, r.weigh, r.meetHolds)
}

func (r *review) take(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *review) read(context.Context) (err error) {
	if r.who.User == "" {
		return apierr.Unauthorized("a job needs a caller")
	}
	if r.job, err = check(r.request); err != nil {
		return err
	}
	r.job.User, r.job.Origin, r.args = r.who.User, r.who.Origin, listOf(r.job.Args)
	r.effect = effect.Of(r.job.Fun, r.args)
	return nil
}

// renew finds the present rights of a caller whose rollout or runner may have begun long ago.
func (r *review) renew(ctx context.Context) (err error) {
	if permitOf(ctx) != "" || len(r.who.Loans) > 0 {
		r.who, err = r.Renew(ctx, r.who)
	}
	return err
}

// listOf unpacks arguments that have been checked.
func listOf(args value.Packed) []any {
	list, _ := args.Unpack()
	items, _ := value.Items(list)
	return items
}

// pick fixes the job's revision and its nodes.
func (r *review) pick(ctx context.Context) (err error) {
	if id := permitOf(ctx); id != "" {
		permit, err := r.Jobs.Bound(ctx, id)
		if err != nil {
			return err
		}
		r.permit, ctx = &permit, Pinned(ctx, permit.Revision)
	}
	if r.revision, err = r.Gate.revision(ctx); err != nil {
		return err
	}
	if r.picked, err = r.resolve(ctx, r.revision, r.job.Selector); err != nil {
		return err
	}
	if len(r.picked.Matched) == 0 {
		return r.noMatch(r.job.Selector, r.picked)
	}
	r.job.Revision, r.job.IDs = r.revision.ForRelay(), slices.Concat(r.picked.Matched, r.picked.Strangers)
	return nil
}

// meetBlacklist applies publisher_acl_blacklist, which as in Salt holds for root too.
func (r *review) meetBlacklist(ctx context.Context) error {
	settings, err := r.Revisions.Settings(ctx, r.revision)
	if err != nil {
		return err
	}
	user := r.who.User
	if r.who.Unattended {
		user = ""
	}
	return r.who.Explain(access.Blacklisted(settings.PublisherACLBlacklist, user, r.job.Fun))
}

// authorise checks the caller's rights on every node that matched, and only then draws a subset.
func (r *review) authorise(ctx context.Context) (err error) {
	if r.permit != nil {
		r.job.Permit, r.job.Override = r.permit.ID, r.permit.Override
		if err := r.permit.Covers(r.job); err != nil {
			return err
		}
	}
	switch {
	case r.job.Override != "" && r.who.Unattended:
		err = apierr.Forbidden("only a person can override locks and windows, and %s is none", r.who.User)
	case r.job.Override != "" && !r.who.Rights.Has(access.Admin):
		err = r.who.Need(access.Admin, "override locks and windows")
	default:
		err = r.who.MayRun(r.job.Fun, r.args, r.job.IDs, r.among(ctx))
	}
	if r.request.Subset > 0 {
		r.job.IDs = r.subset(r.picked.Matched, r.request.Subset)
	}
	return err
}

// among tells which nodes a rule of a role or an ACL is for.
func (g *Gate) among(ctx context.Context) access.Among {
	return func(selected access.Nodes, ids []string) ([]string, error) {
		members, _, err := g.Groups.Select(ctx, client.Selector{Target: selected.Target, TargetType: selected.Type}, ids)
		return members, err
	}
}

// subset picks n nodes at random, those that are in reach first.
func (g *Gate) subset(ids []string, n int) []string {
	var up, away []string
	for _, i := range rand.Perm(len(ids)) {
		if g.Fleet.Presence.Find(ids[i]).Up() {
			up = append(up, ids[i])
		} else {
			away = append(away, ids[i])
		}
	}
	return append(up, away...)[:min(n, len(ids))]
}

// weigh draws the consequences of the job's rating.
func (r *review) weigh(context.Context) error {
	rating := r.job.Rating
	if r.effect == effect.Preview && rating.Level == risk.Red {
		r.effect = effect.Change // test=True does not prevent it
	}
	r.job.Terms = sitewire.Terms{
		Holdable: r.holdable() && r.job.Override == "", Red: rating.Level == risk.Red, Preview: r.effect == effect.Preview,
	}
	if !r.job.Terms.Red {
		return nil
	}
	why := fmt.Sprintf("%s is red (%s)", r.job.Fun, rating.Findings[0])
	switch settings := r.Control.Settings(); {
	case r.who.Unattended:
		return apierr.Forbidden("%s, and schedules and rules never apply red: have a person run it", why)
	case !settings.SecondPerson:
		r.notices = append(r.notices, why+"; "+control.NoSecondPerson)
	case r.permit == nil:
		r.job.Ask = &jobs.Ask{Persons: r.who.Persons(), Within: settings.ApprovalExpiry}
	case r.permit.DecidedBy == "":
		return apierr.Forbidden("%s, and no second person has approved %s: start that again", why, r.permit.Subject)
	}
	return nil
}
