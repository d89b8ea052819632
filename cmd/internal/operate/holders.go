package operate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

const (
	// The pause between two looks at the relays doubles between these.
	firstLook, slowestLook = 10 * time.Millisecond, 500 * time.Millisecond
	// rejoinTime is how long a relay that drops out is still waited for, as after an election.
	rejoinTime = 10 * time.Second
)

// holder says whether a relay has a revision.
type holder struct {
	Site  string `json:"site"`
	Relay string `json:"relay"`
	Up    bool   `json:"up"`
	Holds bool   `json:"holds"`
	// BadPillars counts the nodes whose pillar does not render, such as BadPillarNode.
	BadPillars    int    `json:"bad_pillars,omitempty"`
	BadPillarNode string `json:"bad_pillar_node,omitempty"`
}

func (h holder) describe() string {
	switch {
	case h.BadPillars > 0:
		return fmt.Sprintf("%s holds it, but pillar fails to render for %d of its nodes: see brine pillar explain %s KEY", h.Relay, h.BadPillars, h.BadPillarNode)
	case h.Holds:
		return h.Relay + " holds it"
	case h.Up:
		return h.Relay + " is still fetching it"
	}
	return h.Relay + " is not connected, and will fetch it when it is"
}

// awaitRevision waits until each connected relay holds a revision, or one that has replaced it.
func awaitRevision(ctx context.Context, c *client.Client, revision string, timeout time.Duration) (holders []holder, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%v have passed", timeout))
	defer cancel()
	lastUp, behind := map[string]time.Time{}, []string{"the masters"}
	for pause := firstLook; ; pause = min(2*pause, slowestLook) {
		// An error, or an answer without a leader, says nothing of the relays.
		if status, err := c.Status(ctx); err == nil && slices.ContainsFunc(status.Masters, func(m client.Master) bool { return m.Leader }) {
			holders, behind = holdersOf(status, revision), nil
			for _, h := range holders {
				if h.Up {
					lastUp[h.Relay] = time.Now()
				}
				if !h.Holds && time.Since(lastUp[h.Relay]) < rejoinTime {
					behind = append(behind, h.Relay)
				}
			}
		}
		if len(behind) == 0 {
			return holders, nil
		}
		if !wake.Sleep(ctx, pause) {
			return holders, fmt.Errorf("the revision is published, but the wait for %s has ended (%w): see brine status", strings.Join(behind, ", "), context.Cause(ctx))
		}
	}
}

func holdersOf(status client.Status, revision string) (holders []holder) {
	for _, site := range status.Sites {
		for _, relay := range site.Relays {
			h := holder{Site: site.Name, Relay: relay.Name, Up: relay.Up, Holds: relay.Revision == revision || relay.Revision == status.Revision}
			if h.Holds {
				h.BadPillars, h.BadPillarNode = relay.BadPillars, relay.BadPillarNode
			}
			holders = append(holders, h)
		}
	}
	return holders
}
