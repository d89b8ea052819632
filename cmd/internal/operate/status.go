package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/master/client"
)

// Status makes `brine status`.
func Status() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "status",
		Short:   "Show the health of masters, sites and relays",
		Long:    "Show the health of masters, sites and relays. The exit code is 1 if the masters have no leader.",
		Example: "  brine status\n  brine status --json | jq '.sites[] | select(.up | not).name'",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		status, err := s.master.Status(ctx)
		if err != nil {
			return err
		}
		status.Masters, status.Sites = orEmpty(status.Masters), orEmpty(status.Sites)
		if err := s.show(status, func(p *page) { describeStatus(p, status) }); err != nil {
			return err
		}
		if !hasLeader(status) {
			return errors.New("the masters have no leader, so they take no jobs; more than half of them must be up: see `brine doctor`")
		}
		return nil
	})
}

func hasLeader(status client.Status) bool {
	return slices.ContainsFunc(status.Masters, func(m client.Master) bool { return m.Leader })
}

func describeStatus(p *page, status client.Status) {
	p.row("MASTER", "ADDRESS", "STATE")
	for _, m := range status.Masters {
		state := upOrDown(m.Up)
		if m.Leader {
			state = "leader"
		}
		p.row(m.Name, m.Address, state)
	}
	p.row()
	switch {
	case len(status.Sites) == 0:
		p.row("There is no site yet. Add one with: brine token create relay --site NAME")
	case !hasLeader(status):
		p.row("Only a leader knows which sites are up. Sites go on serving their nodes without one.")
	default:
		describeSites(p, status.Sites)
	}
	p.row()
	p.row("Job history:", size(status.JobBytes)+" of "+size(status.MaxJobBytes))
	if status.Revision != "" {
		p.row("Revision:", status.Revision)
	}
	if status.PendingKeys > 0 {
		p.row("Pending keys:", fmt.Sprintf("%d (see salt-key -l unaccepted)", status.PendingKeys))
	}
	for _, warning := range status.Warnings {
		p.row("Warning:", warning)
	}
}

func describeSites(p *page, sites []client.Site) {
	p.row("SITE", "STATE", "NODES UP")
	for _, site := range sites {
		p.row(site.Name, upOrDown(site.Up), fmt.Sprintf("%d of %d", site.NodesUp, site.Nodes))
	}
	p.row()
	p.row("RELAY", "SITE", "STATE", "BACKLOG", "SPOOL", "LINK")
	for _, site := range sites {
		for _, r := range site.Relays {
			link := "last contact: " + remote.Moment(r.LastContact, time.Now())
			if r.Up {
				link = fmt.Sprintf("%s to %s, %.1f ms", r.Transport, strings.Join(r.Path, " > "), r.RoundTripMS)
			}
			spool := size(r.SpoolBytes)
			if r.Shed > 0 {
				spool += fmt.Sprintf(" (%d events shed)", r.Shed)
			}
			p.row(r.Name, site.Name, upOrDown(r.Up), r.Backlog, spool, link)
		}
	}
}

func size(bytes int64) string {
	amount, unit := float64(bytes), "B"
	for _, larger := range [...]string{"KiB", "MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0") + " " + unit
}

func siteList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use: "list", Short: "List the sites and their relays", Example: "  brine site list", Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		status, err := s.master.Status(ctx)
		if err != nil {
			return err
		} else if !hasLeader(status) {
			return errors.New("only a leader knows which sites are up, and there is none: see `brine doctor`")
		}
		return s.show(orEmpty(status.Sites), func(p *page) { describeSites(p, status.Sites) })
	})
}

func nodeList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List the accepted nodes, and when each was last seen",
		Example: "  brine node list\n  brine node list --json | jq -r '.[] | select(.up | not).id'",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		nodes, err := s.master.Nodes(ctx)
		if err != nil {
			return err
		}
		return s.show(orEmpty(nodes), func(p *page) {
			if len(nodes) == 0 {
				p.row("No node is accepted yet. See which are waiting with: salt-key -L")
				return
			}
			p.row("NODE", "SITE", "STATE", "RELAY", "LAST SEEN")
			for _, node := range nodes {
				seen := "now"
				if !node.Up {
					seen = remote.LastSeen(node.LastSeen, time.Now())
				}
				p.row(node.ID, node.Site, upOrDown(node.Up), cmp.Or(node.Relay, "-"), seen)
			}
		})
	})
}
