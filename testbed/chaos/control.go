//go:build linux

package chaos

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/chaos/history"
)

// approvalExpiry is short, so that jobs which nobody approves end within a run.
const approvalExpiry = "20s"

// windowed lists the nodes that have a window.
func windowed() []string { return []string{"a-db", "b-db", "c-web"} }

// prepare saves the window and the settings.
func (s *simulated) prepare() {
	s.world.Save("settings", client.SettingsName, client.SettingsSpec{ApprovalExpiry: approvalExpiry})
	s.world.Save("group", "windowed", client.GroupSpec{Nodes: windowed()})
	s.world.Save("window", "often", client.WindowSpec{Group: "windowed", Zone: "Europe/Berlin", Cron: "* * * * *", Duration: client.Duration(s.window.String())})
}

// decisions gives a step for each red job, at which somebody approves it.
func (s *simulated) decisions() (steps []step) {
	for _, j := range s.jobs {
		if j.red {
			steps = append(steps, step{j.at + j.revisit/2, func() {
				leader := s.processes[cmp.Or(s.leader(), s.masters[0])].master.Parts.Gate
				s.background.Go(func() { s.approve(leader, j) })
			}})
		}
	}
	return steps
}

// approve has the user who asked for a job try, and then most often a second one.
func (s *simulated) approve(leader *gate.Gate, j job) {
	jid, accepted := s.jids.Load(j.name)
	if !accepted {
		return
	}
	for _, user := range []string{caller.Root, "second"}[:1+min(j.draw%4, 1)] {
		ctx, cancel := context.WithTimeout(caller.With(s.Context(), caller.Caller{User: user, Rights: access.All()}), callTimeout)
		attempt := history.Approval{Own: user == caller.Root, Asked: s.now(), Answer: history.Accepted}
		_, err := leader.Approve(ctx, jid.(string), "")
		cancel()
		if attempt.Answered = s.now(); err != nil {
			attempt.Answer = history.Uncertain
		}
		if slices.ContainsFunc([]string{client.CodeForbidden, client.CodeHeld, client.CodeConflict}, func(code string) bool { return client.HasCode(err, code) }) {
			attempt.Answer = history.Refused
		}
		s.note(func(*history.History) { s.approvals[j.name] = append(s.approvals[j.name], attempt) })
	}
}

// collectControls adds the window and the approvals to the history.
func (s *simulated) collectControls() {
	h := &s.history
	h.Window = history.Window{Nodes: windowed(), Phase: s.began.Sub(s.began.Truncate(time.Minute)), Length: s.window}
	for i, j := range h.Jobs {
		h.Jobs[i].Approvals = s.approvals[j.Name]
	}
}
