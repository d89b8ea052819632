package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	lasting      = time.Minute // how long a backlog may grow, or a revision be on its way
	recentShed   = time.Hour
	farOff       = 30 * time.Second
	fillingShare = 40 // percent of a spool; beacons are shed from 50

	askTheRelay = "run `brine doctor --relay DIR` on its machine"
)

func (r *report) site(f Facts, site client.Site, strays map[string]bool) {
	if len(site.Relays) == 0 {
		r.add(client.SeverityError, "site_without_relay", site.Name, fmt.Sprintf("site %s has nodes and no relay", site.Name),
			fmt.Sprintf("join one with a token from `brine token create relay --site %s`, or move its nodes", site.Name))
		return
	}
	if !site.Up {
		r.siteDown(f, site)
		return
	}
	for _, relay := range site.Relays {
		if relay.Up {
			r.relay(f.Relays[relay.Name], f.Now)
		} else {
			r.add(client.SeverityWarning, "relay_down", relay.Name, fmt.Sprintf("%s is out of reach, %s", relay.Name, lastHeard(relay.LastContact, f.Now)),
				fmt.Sprintf("%s; if it is gone for good, run `brine relay revoke %s`", askTheRelay, relay.Name))
		}
	}
	var away []string
	for _, n := range f.Nodes {
		if n.Site == site.Name && !n.Up && !strays[n.ID] {
			away = append(away, n.ID)
		}
	}
	if len(away) > 0 {
		r.add(client.SeverityWarning, "nodes_away", site.Name, fmt.Sprintf("%d of %d nodes in site %s are away: %s", len(away), site.Nodes, site.Name, some(away)),
			"start the minion or agent there, or see `brine trace ID`; drop a retired node with `salt-key -d ID`, or a device with `brine device remove ID`")
	}
}

// siteDown reports a site, unless it is only cut off behind another, whose finding then names it.
func (r *report) siteDown(f Facts, site client.Site) {
	if behind(f, site) != "" {
		return
	}
	last := slices.MaxFunc(site.Relays, func(a, b client.Relay) int { return a.LastContact.Compare(b.LastContact) })
	cause := fmt.Sprintf("site %s is out of reach, %s", site.Name, lastHeard(last.LastContact, f.Now))
	var beyond []string
	for _, other := range f.Status.Sites {
		if behind(f, other) == site.Name {
			beyond = append(beyond, other.Name)
		}
	}
	if len(beyond) > 0 {
		cause += "; the sites that it forwards for are too: " + some(beyond)
	}
	r.add(client.SeverityError, "site_down", site.Name, cause, fmt.Sprintf("check the site's link and its relay %s: %s", last.Name, askTheRelay))
}

// behind names the site whose loss explains that of this one, or gives "".
func behind(f Facts, site client.Site) string {
	root := nextLost(f, site)
	if root.Name == "" || nextLost(f, root).Name != "" {
		return "" // ways of different ages may form a ring, and no site may go unreported
	}
	return root.Name
}

// nextLost gives the other site, itself out of reach, through which a lost site last went.
func nextLost(f Facts, site client.Site) client.Site {
	for _, relay := range site.Relays {
		through := f.Relays[lostForwarder(f, relay)].Site
		i := slices.IndexFunc(f.Status.Sites, func(s client.Site) bool { return s.Name == through })
		if !site.Up && i >= 0 && through != site.Name && !f.Status.Sites[i].Up {
			return f.Status.Sites[i]
		}
	}
	return client.Site{}
}

// lostForwarder names the relay nearest to the masters, on a relay's last way up, that is out of reach.
func lostForwarder(f Facts, relay client.Relay) string {
	for _, name := range slices.Backward(relay.Path) {
		if state, isRelay := f.Relays[name]; isRelay && !state.Up {
			return name
		}
	}
	return ""
}

// DiagnoseRelay judges what a relay says of itself. If it is not up, failure says why.
func DiagnoseRelay(relay fleet.RelayState, failure string, now time.Time) []client.Finding {
	var r report
	if !relay.Up {
		cure := "check that the masters have a quorum and that their port 4508 is open from here, or give the relay --via or --proxy"
		if cause, _, revoked := strings.Cut(failure, ": "+cluster.RejoinCure); revoked {
			failure, cure = cause, "stop it; "+cluster.RejoinCure
		}
		r.add(client.SeverityError, "no_way_up", relay.Name,
			fmt.Sprintf("%s has had no link to the masters for %v, and holds %d reports: %s", relay.Name, now.Sub(relay.LastContact).Round(time.Second), relay.Health.Backlog, failure),
			cure)
	}
	r.relay(relay, now)
	return r.worstFirst()
}

func (r *report) relay(relay fleet.RelayState, now time.Time) {
	r.spool(relay, now)
	name := relay.Name
	if since := relay.Trend.Behind; !since.IsZero() && now.Sub(since) > lasting {
		r.add(client.SeverityWarning, "relay_behind", name,
			fmt.Sprintf("%s has lacked the newest revision for %v, and would serve an older one if it were cut off", name, now.Sub(since).Round(time.Second)),
			"a slow link only needs time; otherwise read its log, and check its disk and --file-bytes")
	}
	if skew := relay.Health.ClockSkew; skew.Abs() > farOff {
		direction := "ahead of"
		if skew < 0 {
			direction = "behind"
		}
		r.add(client.SeverityWarning, "clock_skew", name, fmt.Sprintf("the clock of %s is %v %s the masters'", name, skew.Abs().Round(time.Second), direction),
			"set it, and run NTP there; meanwhile its jobs go by the masters' time")
	}
	switch {
	case !relay.Up:
	case len(relay.Path) > 1:
		r.add(client.SeverityNote, "relay_forwarded", name, fmt.Sprintf("%s reaches the masters through %s", name, strings.Join(relay.Path[:len(relay.Path)-1], " > ")),
			"unless that is meant, let it reach port 4508 on the masters; it then goes back by itself")
	case relay.Transport == link.TCP:
		r.add(client.SeverityNote, "relay_on_tcp", name, name+" uses TCP, on which one lost packet holds up all its streams",
			"unless that is meant, let it reach UDP port 4508 on the masters; it then goes back to QUIC by itself")
	}
}

// spool reports only the worst, since each stage follows from the one below it.
func (r *report) spool(relay fleet.RelayState, now time.Time) {
	name, h, trend := relay.Name, relay.Health, relay.Trend
	const makeRoom = "restore or widen its link, quieten its beacons, or raise --spool-bytes"
	switch {
	case h.Trouble != "":
		r.add(client.SeverityError, "spool_full", name, fmt.Sprintf("%s takes no new jobs: %s", name, h.Trouble), "check its disk; "+makeRoom)
	case h.SpoolLimit > 0 && h.SpoolBytes*100 >= h.SpoolLimit*fillingShare:
		r.add(client.SeverityWarning, "spool_filling", name,
			fmt.Sprintf("the spool of %s is %d%% full; beacon events are shed from 50%%, and jobs refused from 75%%", name, h.SpoolBytes*100/h.SpoolLimit), makeRoom)
	case !trend.Rising.IsZero() && now.Sub(trend.Rising) > lasting:
		r.add(client.SeverityWarning, "backlog_growing", name,
			fmt.Sprintf("the backlog of %s has grown from %d to %d reports in %v", name, trend.RisenFrom, h.Backlog, now.Sub(trend.Rising).Round(time.Second)),
			"its nodes send more than its link carries: raise --bandwidth, or quieten beacons and schedules")
	}
	// What was lost is news of its own, whatever the spool holds now.
	if h.SinceShed > 0 && h.SinceShed < recentShed {
		r.add(client.SeverityWarning, "events_shed", name,
			fmt.Sprintf("%s has dropped %d events for want of room, the last %v ago", name, h.Shed, h.SinceShed.Round(time.Second)), makeRoom)
	}
}
