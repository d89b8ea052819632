//go:build linux

package chaos

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/sim"
)

const siteSlotEvery = 3 * time.Second

// standing lists the nodes that their site runs a schedule on, which is named
// after them. One has two relays to move between, and the other has one.
func standing() []node { return []node{{"a-web", "a"}, {"b-web", "b"}} }

func bySite(e sim.Execution) bool {
	return slices.ContainsFunc(standing(), func(n node) bool { return e.User == client.KindSchedule+"/"+n.name })
}

func (s *simulated) grant() {
	for _, n := range standing() {
		s.world.Save(client.KindSchedule, n.name, client.ScheduleSpec{
			Site: n.site, Every: client.Duration(siteSlotEvery.String()), Target: n.name, Function: "test.work", Args: []string{"own", "0", "1"},
		})
	}
}

// revoke turns the sites' schedules off.
func (s *simulated) revoke() {
	for _, n := range standing() {
		s.world.Eventually("a site's schedule is off", func() bool {
			_, err := s.world.Leader().Client.Switch(s.Context(), client.Ref{Kind: client.KindSchedule, Name: n.name}, client.SwitchRequest{})
			return err == nil
		})
	}
}

// collectStanding sets what the masters have of each site's schedule beside what its node did.
func (s *simulated) collectStanding() {
	for _, n := range standing() {
		own := history.SiteSchedule{Node: n.name, Every: siteSlotEvery, OneRelay: len(s.relaysOf(n.site)) == 1}
		s.world.Eventually("a site's slots are read", func() (read bool) {
			own.Slots, read = s.siteSlots(n.name)
			return read
		})
		for _, e := range s.visitors[n.name].Executions() {
			if bySite(e) {
				own.Runs = append(own.Runs, history.Run{Job: e.JID, Node: n.name, Began: e.Began.Sub(s.began), Acknowledged: e.Acknowledged})
			}
		}
		s.history.SiteSchedules = append(s.history.SiteSchedules, own)
	}
}

func (s *simulated) siteSlots(name string) (slots []history.SiteSlot, read bool) {
	c := s.world.Leader().Client
	deeds, err := c.ScheduleHistory(s.Context(), name)
	for _, d := range slices.Backward(deeds) {
		job, err := c.Job(s.Context(), d.JID)
		if err != nil && !client.HasCode(err, client.CodeNotFound) {
			return nil, false
		}
		slots = append(slots, history.SiteSlot{At: d.Slot.Sub(s.began), JID: d.JID, State: job.Targets[name].State})
	}
	return slots, err == nil
}
