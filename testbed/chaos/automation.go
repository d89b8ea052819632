//go:build linux

package chaos

import (
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/sim"
)

// The rule and the schedule that run throughout.
const (
	ruleName, scheduleName = "react", "tick"
	ruleUser, scheduleUser = client.KindEventRule + "/" + ruleName, client.KindSchedule + "/" + scheduleName
	slotEvery              = 2 * time.Second
)

// automate has the masters answer each of the nodes' own events with a job, and start one by the clock.
func (s *simulated) automate() {
	s.world.Save(client.KindEventRule, ruleName, client.EventRuleSpec{Tag: history.ReactedTo + "*", Function: "test.work", Args: []string{"{{ tag }}", "0", "1"}})
	s.world.Save(client.KindSchedule, scheduleName, client.ScheduleSpec{
		Every: client.Duration(slotEvery.String()), Target: s.nodes[0].name, Function: "test.work", Args: []string{"slot", "0", "1"},
	})
	s.history.Slots.Every = slotEvery
}

// stopSchedule turns the schedule off, once it has shown that it still runs.
func (s *simulated) stopSchedule() {
	mended := time.Now()
	s.world.Eventually("the schedule has run again, and is off", func() bool {
		c := s.world.Leader().Client
		deeds, err := c.ScheduleHistory(s.Context(), scheduleName)
		if err != nil || len(deeds) == 0 || deeds[0].Slot.Before(mended) || deeds[0].Slot.After(time.Now()) {
			return false
		}
		_, err = c.Switch(s.Context(), client.Ref{Kind: client.KindSchedule, Name: scheduleName}, client.SwitchRequest{})
		return err == nil
	})
}

func automated(e sim.Execution) bool {
	return e.User == ruleUser || e.User == scheduleUser || bySite(e)
}

// collectAutomation adds the reactions and the slots to the history.
func (s *simulated) collectAutomation() {
	var jobs []client.Job
	var deeds []client.Deed
	s.world.Eventually("the reactions and slots are read", func() bool {
		var listed, read error
		jobs, listed = s.world.Leader().Client.Jobs(s.Context(), client.JobQuery{Limit: 1000})
		deeds, read = s.world.Leader().Client.ScheduleHistory(s.Context(), scheduleName)
		return listed == nil && read == nil
	})
	h, handed := &s.history, map[string]int{}
	for _, v := range s.visitors {
		for _, e := range slices.DeleteFunc(v.Executions(), bySite) {
			handed[e.JID]++
		}
	}
	for _, job := range jobs {
		args, _ := value.Packed(job.PackedArgs).Unpack()
		if job.User == ruleUser || job.User == scheduleUser {
			h.Deeds = append(h.Deeds, history.Deed{Cause: value.Strings(args)[0], JID: job.JID, HandOvers: handed[job.JID]})
		}
	}
	for _, d := range slices.Backward(deeds) {
		if d.Outcome == client.OutcomeStarted {
			h.Slots.Run = append(h.Slots.Run, history.Slot{At: d.Slot.Sub(s.began), JID: d.JID})
		} else if !strings.Contains(d.Reason, "slots passed") {
			s.trouble("a slot was %s: %s", d.Outcome, d.Reason)
		}
	}
}
