package status

import (
	"context"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/client"
)

// Ready says why this master cannot take a job, or gives nil.
func (r *Reporter) Ready() error { return r.Cluster.Group.Check() }

// Collect adds this master's metrics to a page. Only the leader has those of sites.
func (r *Reporter) Collect(ctx context.Context, p *monitor.Page) {
	r.collectMasters(p)
	r.collectJobs(ctx, p)
	p.Gauge("brine_keys_pending", "Keys that wait for a decision.").Add(float64(r.Fleet.PendingKeys()))
	if r.Cluster.Group.IsLeader() {
		for _, site := range r.sites() {
			collectSite(p, site)
		}
	}
}

func (r *Reporter) collectMasters(p *monitor.Page) {
	group, hasLeader := r.Cluster.Group, false
	for _, m := range r.Cluster.Masters() {
		hasLeader = hasLeader || m.Leader
		p.Gauge("brine_master_up", "Whether this master has a link to that one.").AddBool(m.Reachable, "master", m.Name)
		if _, roundTrip, ok := group.Link(m.Name); ok {
			p.Gauge("brine_master_round_trip_seconds", "The round trip from this master to that one.").Add(roundTrip.Seconds(), "master", m.Name)
		}
	}
	p.Gauge("brine_raft_leader", "Whether this master leads.").AddBool(group.IsLeader())
	p.Gauge("brine_raft_has_leader", "Whether this master can reach a leader.").AddBool(hasLeader)
	term, committed, applied := group.Progress()
	p.Gauge("brine_raft_term", "Raft's term, which rises with each election.").Add(float64(term))
	p.Gauge("brine_raft_commit_index", "The last entry that is known to be committed.").Add(float64(committed))
	p.Gauge("brine_raft_applied_index", "The last entry that was handed to this master's state.").Add(float64(applied))
	if free, ok := datadir.Free(r.Cluster.Dir.Path); ok {
		p.Gauge("brine_disk_free_bytes", "Free space on the disk of the data folder.").Add(float64(free))
	}
}

func (r *Reporter) collectJobs(ctx context.Context, p *monitor.Page) {
	tally := r.Jobs.Tally()
	p.Counter("brine_jobs_total", "Jobs recorded since this master started.").Add(float64(tally.Jobs))
	p.Gauge("brine_jobs_open", "Jobs with a target that has not ended.").Add(float64(tally.OpenJobs))
	for _, state := range []sitewire.State{sitewire.Queued, sitewire.Sent, sitewire.Running, sitewire.Unknown} {
		p.Gauge("brine_targets_open", "Targets that have not ended.").Add(float64(tally.OpenTargets[state]), "state", string(state))
	}
	for _, state := range []sitewire.State{sitewire.Succeeded, sitewire.Failed, sitewire.Unreachable, sitewire.Expired, sitewire.Cancelled, sitewire.Unknown} {
		p.Counter("brine_targets_ended_total", "Targets that have ended.").Add(float64(tally.Ended[state]), "state", string(state))
	}
	p.Counter("brine_returns_total", "Results that have been stored.").Add(float64(tally.Ended[sitewire.Succeeded] + tally.Ended[sitewire.Failed]))
	p.Gauge("brine_history_bytes", "The size of the job history.").Add(float64(r.Jobs.Bytes()))
	if keep, err := r.Retention(ctx); err == nil {
		p.Gauge("brine_history_limit_bytes", "The size at which the oldest jobs go.").Add(float64(keep.Bytes))
	}
}

func collectSite(p *monitor.Page, site client.Site) {
	p.Gauge("brine_site_up", "Whether a relay of the site is linked.").AddBool(site.Up, "site", site.Name)
	p.Gauge("brine_site_nodes", "The site's accepted nodes.").Add(float64(site.Nodes), "site", site.Name)
	p.Gauge("brine_site_nodes_up", "The site's nodes that are in reach.").Add(float64(site.NodesUp), "site", site.Name)
	for _, relay := range site.Relays {
		labels := []string{"site", site.Name, "relay", relay.Name}
		p.Gauge("brine_site_relay_up", "Whether the relay is linked.").AddBool(relay.Up, labels...)
		if !relay.LastContact.IsZero() {
			p.Gauge("brine_site_relay_last_contact_timestamp_seconds", "When the relay was last heard from.").Add(float64(relay.LastContact.Unix()), labels...)
		}
		if relay.Up {
			p.Gauge("brine_site_relay_round_trip_seconds", "The relay's round trip to its master.").Add(relay.RoundTripMS/1000, labels...)
			p.Gauge("brine_site_relay_backlog", "Reports that the masters lack.").Add(float64(relay.Backlog), labels...)
			p.Gauge("brine_site_relay_spool_bytes", "The size of the relay's spool.").Add(float64(relay.SpoolBytes), labels...)
			p.Counter("brine_site_relay_shed_total", "Events dropped because the spool was filling.").Add(float64(relay.Shed), labels...)
		}
	}
}
