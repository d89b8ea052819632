package local

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/agentshim/runlock"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	anyState  = "__all__"
	pausePoll = 200 * time.Millisecond
)

// pausesOf holds, by job id and then by state ID, where runs are to wait or end.
// It is a file so that salt-call can reach the agent's runs.
func pausesOf(n *funcs.Node) store {
	return store(filepath.Join(n.Opts.Text("cachedir"), "brine-pauses"))
}

type placeArgs struct {
	JID string `arg:"jid,required" help:"The job of the run."`
	ID  string `arg:"state_id" default:"__all__" help:"The state before which it applies; the next unless given."`
}

type pauseArgs struct {
	placeArgs
	Seconds int `arg:"duration" help:"Go on after this many seconds; at state.resume unless given."`
}

type pausesArgs struct {
	JID string `arg:"jid" help:"A job; all unless given."`
}

func pauseFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("state.pause", "Have a run wait before a state.", func(c *funcs.Call, a pauseArgs) (any, error) {
			if a.Seconds > 0 {
				return nil, a.put(c, value.MapOf("duration", a.Seconds))
			}
			return nil, a.put(c, &value.Map{})
		}),
		funcs.Define("state.soft_kill", "Have a run end before a state, with its results so far.", func(c *funcs.Call, a placeArgs) (any, error) {
			return nil, a.put(c, value.MapOf("kill", true))
		}),
		funcs.Define("state.resume", "Undo state.pause, or state.soft_kill.", func(c *funcs.Call, a placeArgs) (any, error) {
			return nil, pausesOf(c.Node).edit(c, func(all *value.Map) {
				if places := all.Map(a.JID); a.ID == anyState || places == nil {
					all.Delete(a.JID)
				} else {
					places.Delete(a.ID)
				}
			})
		}),
		funcs.Define("state.get_pauses", "Tell where runs are to wait or end.", func(c *funcs.Call, a pausesArgs) (any, error) {
			all, err := pausesOf(c.Node).read()
			live, unlisted := liveJobs(c)
			for _, jid := range all.Keys() {
				if !slices.Contains(live, jid) || a.JID != "" && jid != a.JID {
					all.Delete(jid)
				}
			}
			return all, cmp.Or(err, unlisted)
		}),
	}
}

func liveJobs(c *funcs.Call) (jids []any, _ error) {
	runs, err := runlock.List(c.Ctx, ticketsOf(c))
	for _, r := range runs {
		jids = append(jids, r.JID)
	}
	return jids, err
}

// put also forgets the orders of runs that have ended.
func (a placeArgs) put(c *funcs.Call, order *value.Map) error {
	live, err := liveJobs(c)
	if err == nil && (!endpoint.ValidJID(a.JID) || !slices.Contains(live, any(a.JID))) {
		err = fmt.Errorf("no run of the job %s is under way or waiting; state.running lists those that are", a.JID)
	}
	if err != nil {
		return err
	}
	return pausesOf(c.Node).edit(c, func(all *value.Map) {
		for _, jid := range all.Keys() {
			if !slices.Contains(live, jid) {
				all.Delete(jid)
			}
		}
		places := all.Map(a.JID).Clone()
		places.Set(a.ID, order)
		all.Set(a.JID, places)
	})
}

// awaitResume implements [run.Runner.Hold].
func awaitResume(c *funcs.Call, id string) (proceed bool) {
	jid := c.Published.Text("jid")
	for began := time.Now(); ; {
		all, _ := pausesOf(c.Node).read() // a damaged file holds up no run
		order := cmp.Or(all.Map(jid).Map(id), all.Map(jid).Map(anyState))
		seconds, limited := order.Get("duration").(int64)
		if order == nil || order.Has("kill") || limited && time.Since(began).Seconds() >= float64(seconds) || !wake.Sleep(c.Ctx, pausePoll) {
			return !order.Has("kill")
		}
	}
}
