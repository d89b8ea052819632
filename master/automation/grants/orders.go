package grants

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/reactor"
	"github.com/brinemesh/brine/master/automation/scheduler"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
)

const (
	// Life is how long a site goes on after it has last heard from the masters.
	Life = 7 * 24 * time.Hour
	// renewEvery is how often a grant that has not changed is rated again, and lengthened.
	renewEvery = time.Hour
)

// order is a schedule or a rule that is on, and is marked for a site.
type order struct {
	source     deeds.Source
	hash, site string
	task       deeds.Task
	slots      *sitewire.Slots
	events     *sitewire.Events
}

func (s *Issuer) orders(ctx context.Context, current revision.Revision) (all []order, _ error) {
	for _, item := range s.config.Schedules.List() {
		if spec := item.Spec; item.Enabled && spec.Site != "" {
			all = append(all, order{
				source: deeds.Source{Kind: client.KindSchedule, Name: item.Name}, hash: item.Hash, site: spec.Site, task: scheduler.TaskOf(spec),
				slots: &sitewire.Slots{Every: string(spec.Every), Cron: spec.Cron, Zone: spec.Zone, Splay: string(spec.Splay)},
			})
		}
	}
	for _, item := range s.config.Rules.List() {
		if spec := item.Spec; item.Enabled && spec.Site != "" {
			settings, err := s.config.Revisions.Settings(ctx, current)
			if err != nil {
				return nil, err
			}
			all = append(all, order{
				source: deeds.Source{Kind: client.KindEventRule, Name: item.Name}, hash: item.Hash, site: spec.Site, task: reactor.TaskOf(spec),
				events: &sitewire.Events{Tag: spec.Tag, Where: spec.Where, OnAll: spec.RunOn == "all", Once: spec.Once, Limit: cmp.Or(spec.Limit, settings.BrineReactorLimit)},
			})
		}
	}
	return all, nil
}

// rating is the gate's word on an order, and what that word was about.
type rating struct {
	hash, revision string
	nodes          []string
	period         time.Time

	grant   sitewire.Grant
	refusal string
}

// rate takes an order through the gate, unless nothing has changed since the last time.
func (s *Issuer) rate(ctx context.Context, o order, revision string, last rating) (rating, error) {
	ctx = gate.Pinned(caller.With(ctx, caller.Automation(o.source.Kind, o.source.Name)), revision)
	now := s.config.Doer.Jobs.Now()
	r := rating{hash: o.hash, revision: revision, period: now.Std().Truncate(renewEvery)}
	picked, err := s.config.Doer.Gate.Preview(ctx, cmp.Or(o.task.Selector(), client.Selector{Target: "*"}))
	r.nodes = slices.DeleteFunc(picked.Matched, func(id string) bool { return s.config.Fleet.SiteOf(id) != o.site })
	same := r.hash == last.hash && r.revision == last.revision && slices.Equal(r.nodes, last.nodes)
	if err == nil && same && r.period.Equal(last.period) {
		return last, nil
	}
	if err == nil && len(r.nodes) > 0 {
		r.grant, err = s.ask(ctx, o, r.nodes)
	}
	d, err := deeds.Judge(ctx, deeds.Deed{Source: o.source, Entry: deeds.Entry{Time: now, Function: "local." + o.task.Function}}, err)
	switch r.refusal = d.Entry.Reason; {
	case err != nil || same && r.refusal == last.refusal:
	case r.refusal != "":
		_, err = s.refuse.Submit(ctx, d)
	case len(r.nodes) > 0:
		err = s.config.Audit.Record(ctx, audit.By(ctx).Did("job.grant", o.site, "function", o.task.Function, "nodes", strconv.Itoa(len(r.nodes)), "revision", revision))
	}
	return r, err
}

func (s *Issuer) ask(ctx context.Context, o order, nodes []string) (sitewire.Grant, error) {
	action := o.task.Action()
	action.Target, action.TargetType = strings.Join(nodes, ","), "list"
	action.Args, action.Kwargs = saltargs.Parse(o.task.Args)
	request, err := deeds.RequestOf(action)
	if err != nil {
		return sitewire.Grant{}, err
	}
	request.QueueSeconds = resource.Length(o.task.Queue).Seconds()
	return s.config.Doer.Gate.Grant(ctx, request)
}

// grantOf gives an order's grant for its whole site. One without nodes lets a rule note the events of its first.
func (s *Issuer) grantOf(o order, r rating) sitewire.Grant {
	g := r.grant
	g.Kind, g.Name, g.Slots, g.Events, g.Expires = o.source.Kind, o.source.Name, o.slots, o.events, sitewire.At(r.period.Add(Life+renewEvery))
	if g.Events != nil && g.Events.Once {
		ids := s.config.Fleet.SiteIDs(o.site)
		s.group.View(func(tx *consensus.Tx) {
			g.Events.Spent = slices.DeleteFunc(ids, func(id string) bool { return !reactor.HasReacted(tx, g.Name, id) })
		})
	}
	return g
}
