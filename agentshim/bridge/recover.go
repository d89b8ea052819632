package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// A minion gives up on a return after half a minute. So jobs name one of Salt's
// own returners, which keeps a copy of the result in the minion's cache folder.
const copier = "local_cache"

// worthFollowing reports whether a job's start and result are worth the minion's
// extra work. Pillar is left out so as to keep it off the minion's disk.
func worthFollowing(functions []string) bool {
	trivial := true
	for _, name := range functions {
		if strings.HasPrefix(name, "pillar.") {
			return false
		}
		trivial = trivial && (name == "test.ping" || name == "saltutil.find_job" || name == "saltutil.running")
	}
	return !trivial
}

// withCopy adds the copier to the returners that the user named.
func withCopy(returners string) string {
	switch {
	case returners == "":
		return copier
	case slices.Contains(strings.Split(returners, ","), copier):
		return returners
	}
	return returners + "," + copier
}

// Recover implements [endpoint.Node]. A minion writes its copy only once it has
// given up on the return, so one may still appear half a minute after the job ends.
func (n *node) Recover(ctx context.Context, jid string) (*endpoint.Result, error) {
	if !endpoint.ValidJID(jid) {
		return nil, fmt.Errorf("%.40q is not a job id", jid)
	}
	// As a keyword the jid stays text; the minion would make a number of an argument.
	answer, err := n.ask(ctx, "ret.get_jid", value.MapOf("__kwarg__", true, "returner", copier, "jid", jid))
	if err != nil {
		return nil, err
	}
	copies, err := answer.Map(n.minion.id)
	if err != nil {
		return nil, fmt.Errorf("%s's copy of job %s: %w", n.minion.id, jid, err)
	}
	packed, ok := copies.Get(n.minion.id).(value.Packed)
	if !ok {
		return nil, nil
	}
	load, err := packed.Map("return")
	if err != nil {
		return nil, fmt.Errorf("%s's copy of job %s: %w", n.minion.id, jid, err)
	}
	result := resultOf(load)
	result.JID = jid
	return &result, nil
}
