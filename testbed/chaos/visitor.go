//go:build linux

package chaos

import (
	"context"
	"crypto/sha3"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/relay/guard"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/sim"
)

const (
	// signInTime is how long a node may take to find a relay that is running.
	signInTime = 3 * time.Second
	// forged marks what a relay says for a node of another site.
	forged = "forged"
)

// visitor is a simulated node, and where the schedule has put it.
type visitor struct {
	*sim.Node
	site   string
	relays []*sim.Relay // in the order that it tries them
	away   int          // how many faults keep it away
	moved  time.Duration
}

func pack(v any) value.Packed {
	packed, err := value.Pack(v)
	if err != nil {
		panic(err) // only plain values come here
	}
	return packed
}

func (s *simulated) addNode(plan node) {
	v := &visitor{site: plan.site}
	for _, name := range s.relaysOf(plan.site) {
		v.relays = append(v.relays, s.processes[name].relay)
	}
	s.visitors[plan.name], v.Node = v, s.world.AddNode(plan.name, v.relays[0])
	v.Work = v.work
	_, err := v.Site().Pillar(s.Context(), v.ID, v.pillarRequest(false))
	s.must(err)
	v.Connect(v.relays...)
}

func (s *simulated) call(j job) client.Call {
	fun := "test.work" // the gate goes by the name, and the nodes do not
	if j.red {
		fun = "disk.wipe"
	} else if j.change {
		fun = "chaos.work"
	}
	return client.Call{Function: fun, PackedArgs: pack(value.NewList(j.name, int64(j.takes), int64(j.size)))}
}

// work gives a result that no other job or node has, and that does not compress.
func (v *visitor) work(j endpoint.Job) (time.Duration, endpoint.Result) {
	list, _ := j.Args.Unpack()
	args, _ := value.Items(list)
	name := fmt.Sprint(args[0], " on ", v.ID)
	noise := sha3.SumSHAKE256([]byte(name), int(args[2].(int64)))
	return time.Duration(args[1].(int64)), endpoint.Result{Success: true, Return: pack(fmt.Sprintf("%s: %x", name, noise))}
}

func (s *simulated) disturb(v *visitor, kind history.Kind, random *rand.Rand) (mend func()) {
	switch kind {
	case history.Flood:
		s.background.Go(func() { s.flood(v) })
		return nil
	case history.Trespass:
		others := slices.DeleteFunc(slices.Clone(s.nodes), func(n node) bool { return n.site == v.site })
		victim := s.visitors[pick(random, others...).name]
		s.background.Go(func() { s.trespass(v, victim) })
		return nil
	}
	v.away++
	v.Disconnect()
	back := func() {
		if v.away, v.moved = v.away-1, s.now(); v.away == 0 {
			v.Connect(v.relays...)
		}
	}
	switch kind {
	case history.Reboot:
		v.Reboot()
	case history.Move:
		v.relays = slices.Concat(v.relays[1:], v.relays[:1])
		back()
		return nil
	}
	return back
}

// flood fires more events than a spool can hold.
func (s *simulated) flood(v *visitor) {
	const size = 32 << 10
	for i := range 2 * spoolBytes / size {
		prefix := "salt/beacon/" + v.ID + "/load/"
		if i%4 == 0 {
			prefix = "app/"
		}
		s.fire(v.Stay(), v.ID, prefix, size)
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *simulated) fire(stay sim.Stay, id, prefix string, size int) {
	if stay.Site == nil {
		return
	}
	ctx, cancel := context.WithTimeout(stay.Context, callTimeout)
	defer cancel()
	e, shed := history.Event{Tag: fmt.Sprint(prefix, s.events.Add(1)), Node: id}, stay.Parts.Health().Shed
	err := stay.Site.Event(ctx, id, e.Tag, pack(value.MapOf("data", strings.Repeat("x", size))))
	e.Acknowledged = err == nil && ctx.Err() == nil && stay.Parts.Health().Shed == shed
	s.note(func(h *history.History) { h.Events = append(h.Events, e) })
}

// trespass has a node's relay ask and speak for a node of another site.
func (s *simulated) trespass(v, victim *visitor) {
	stay := v.Stay()
	if stay.Site == nil {
		return
	}
	ctx, cancel := context.WithTimeout(stay.Context, callTimeout)
	defer cancel()
	for _, run := range victim.Executions() {
		if run.Ended.IsZero() {
			_ = stay.Site.Return(ctx, victim.ID, endpoint.Result{JID: run.JID, Return: pack(forged)}) // the record shows what came of it
		}
	}
	s.fire(stay, victim.ID, forged+"/", 1)
	leak := func(what string) {
		s.note(func(h *history.History) {
			h.Leaks = append(h.Leaks, fmt.Sprintf("a relay of site %s got %s of %s", v.site, what, victim.ID))
		})
	}
	if _, err := stay.Site.Pillar(ctx, victim.ID, victim.pillarRequest(false)); err == nil {
		leak("the pillar")
	}
	if stay.Site.SignIn(ctx, victim.ID, victim.Key, nil) == endpoint.Accepted {
		leak("the key")
	}
}

// findForgeries turns what the masters took from trespassers into leaks.
func findForgeries(h *history.History) {
	for i, e := range h.Events {
		if strings.HasPrefix(e.Tag, forged) {
			if h.Events[i].Acknowledged = false; e.Recorded > 0 {
				h.Leaks = append(h.Leaks, "an event from another site was recorded for "+e.Node)
			}
		}
	}
	for _, j := range h.Jobs {
		for _, record := range j.Records {
			for id, outcome := range record.Targets {
				if outcome.Return == forged {
					h.Leaks = append(h.Leaks, fmt.Sprintf("a result of %s from another site was recorded for %s", j.Name, id))
				}
			}
		}
	}
}

func (v *visitor) pillarRequest(breaking bool) endpoint.PillarRequest {
	return endpoint.PillarRequest{Grains: pack(value.MapOf("id", v.ID, "breaking", breaking))}
}

func (s *simulated) probe(p probe) {
	v := s.visitors[p.node]
	stay, noted := v.Stay(), history.Probe{Node: p.node, At: s.now(), Breaking: p.breaking, Last: p.last}
	note := func(h *history.History) { h.Probes = append(h.Probes, noted) }
	if stay.Site == nil {
		if p.last || s.overdue(v) {
			s.note(note)
		}
		return
	}
	if !p.last {
		s.background.Go(func() { s.fire(stay, v.ID, "app/", 1) })
	}
	s.background.Go(func() {
		if v.ask(stay, &noted); stay.Context.Err() == nil {
			s.note(note)
		}
	})
}

// overdue reports whether a node has had time to sign in with a running relay.
func (s *simulated) overdue(v *visitor) (open bool) {
	since := v.moved
	for _, name := range s.relaysOf(v.site) {
		relay := s.servers[name]
		if relay.state == crashed && s.now() < relay.changed+fuseTimeout+signInTime {
			return false
		}
		since, open = max(since, relay.changed), open || relay.state == running
	}
	return open && v.away == 0 && s.now() > since+signInTime
}

// ask has the node ask for its pillar and a file.
func (v *visitor) ask(stay sim.Stay, p *history.Probe) {
	ctx, cancel := context.WithTimeout(stay.Context, callTimeout)
	defer cancel()
	asked, linked := time.Now(), stay.Parts.Linked()
	p.SignedIn = true
	packed, err := stay.Site.Pillar(ctx, v.ID, v.pillarRequest(p.Breaking))
	if pillar, bad := packed.Map(); errors.Join(err, bad) != nil {
		p.PillarError = errors.Join(err, bad).Error()
	} else {
		p.Owner, _ = pillar.Get("owner").(string)
		p.Broken = pillar.Get("_errors") != nil
	}
	if data, err := v.read(ctx, stay.Site); err != nil {
		p.FileError = err.Error()
	} else if strings.Contains(data, guard.UnratedNotice) { // a refusal, in the form that a minion cannot pass over
		p.FileError = guard.UnratedNotice
	} else {
		var version int
		_, _ = fmt.Sscanf(data, "version: %d", &version) // the comparison fails if this does
		p.Garbled = data != fmt.Sprintf(probeText, version)
	}
	// A link takes longer than this to come and go, or to go and come.
	const blink = 10 * time.Millisecond
	time.Sleep(blink)
	if time.Since(asked) <= 2*blink && stay.Parts.Linked() == linked {
		p.Linked, p.Alone = linked, !linked
	}
}

func (v *visitor) read(ctx context.Context, site endpoint.Site) (string, error) {
	files, err := site.Files(ctx, v.ID)
	if err != nil {
		return "", err
	}
	data, err := files.Read(ctx, "base", probeFile, 0, 1024)
	return string(data), err
}

// tell adds what the node did to the history.
func (v *visitor) tell(h *history.History, began time.Time) {
	for _, e := range slices.DeleteFunc(v.Executions(), automated) {
		if name := partName.Find(e.Args); name != nil {
			h.PartRuns = append(h.PartRuns, history.Run{Job: string(name), Node: v.ID, Began: e.Began.Sub(began)})
			continue
		}
		h.Runs = append(h.Runs, history.Run{
			Job: string(jobName.Find(e.Args)), Node: v.ID, Began: e.Began.Sub(began), Ended: e.Ended.Sub(began),
			Return: text(e.Return), Acknowledged: e.Acknowledged, Kept: e.Kept,
		})
	}
	times := v.SignIns()
	for i, at := range times[1:] {
		if at.After(began) {
			h.SignIns = append(h.SignIns, history.SignIn{Node: v.ID, Before: times[i].Sub(began), At: at.Sub(began)})
		}
	}
}
