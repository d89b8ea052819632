package bridge

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// A minion gives up on a return after half a minute. So jobs name one of Salt's
// own returners, which keeps a copy of the result in the minion's cache folder.
const copier = "local_cache"

const (
	// copyBeats is how long after a reconnect a copy may still appear: the minion
	// writes it only once it has given up on the return.
	copyBeats = 7
	// Copies older than copyAge, in file.find's notation, are removed every
	// sweepBeats. The age is Salt's own default for this returner.
	copyAge    = "+1d"
	sweepBeats = 720
)

// worthFollowing reports whether a function's start and result are worth the
// minion's extra work. Pillar is left out so as to keep it off the minion's disk.
func worthFollowing(function string) bool {
	switch function {
	case "test.ping", "saltutil.find_job", "saltutil.running":
		return false
	}
	return !strings.HasPrefix(function, "pillar.")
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

// Recover implements [endpoint.Node]. Soon after a reconnect it may take half a
// minute to be sure that there is no result.
func (n *node) Recover(ctx context.Context, jid string) (*endpoint.Result, error) {
	if !endpoint.ValidJID(jid) {
		return nil, fmt.Errorf("%.40q is not a job id", jid)
	}
	beat := n.subscriber.server.config.Heartbeat
	for {
		remaining := copyBeats*beat - time.Since(n.since)
		result, err := n.fetchCopy(ctx, jid)
		if result != nil || err != nil || remaining <= 0 {
			return result, err
		}
		select {
		case <-time.After(min(beat, remaining)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (n *node) fetchCopy(ctx context.Context, jid string) (*endpoint.Result, error) {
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

// sweepIfDue has the minion remove old copies, which nothing else would. Copies
// only pile up with jobs, so a minion that has had none is left alone.
func (n *node) sweepIfDue() {
	// Shortening the interval by a hash of the id spreads a fleet's sweeps over time.
	interval := sweepBeats * n.subscriber.server.config.Heartbeat
	interval -= interval / 512 * time.Duration(byte(crc32.ChecksumIEEE([]byte(n.minion.id))))
	if time.Since(n.swept) < interval || !n.copied.Swap(false) {
		return
	}
	n.swept = time.Now()
	// A sweep that fails is made up for by the next one.
	_ = n.start(func(result endpoint.Result) {
		answer, _ := result.Return.Unpack()
		if dir, _ := answer.(string); dir != "" && result.Success {
			_ = n.start(func(endpoint.Result) {}, "file.find", value.MapOf("__kwarg__", true, "path", dir+"/jobs",
				"type", "d", "regex", "[0-9a-f]{30,}$", "mindepth", 2, "maxdepth", 2, "mtime", copyAge, "delete", "d"))
		}
	}, "config.get", "cachedir")
}
