package history_test

import (
	"slices"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
)

const second = time.Second

// story is a history to doctor.
type story struct{ history.History }

// sound gives two queued jobs that web1 ran in turn, and a little of everything else.
func sound() *story {
	h := history.History{
		Sites:  map[string]string{"web1": "a", "a1": "a", "db1": "b", "b1": "b"},
		End:    100 * second,
		Events: []history.Event{{Tag: "app/1", Node: "web1", Acknowledged: true, Recorded: 1}},
		Probes: []history.Probe{{Node: "web1", Alone: true, SignedIn: true, Owner: "web1"}},
		Spools: []history.Spool{{Relay: "a1", Peak: 10, Limit: 10}},
		Deeds:  []history.Deed{{Cause: "slot", JID: "7"}, {Cause: "slot", JID: "8"}, {Cause: "app/1", JID: "9", HandOvers: 1}},
		Slots:  history.Slots{Every: second, Run: []history.Slot{{At: second, JID: "7"}, {At: 2 * second, JID: "8"}}},
	}
	const jid = "20000101000001000000"
	h.SiteSchedules = []history.SiteSchedule{{
		Node: "web1", Every: second, OneRelay: true, Runs: []history.Run{{Job: jid, Acknowledged: true}},
		Slots: []history.SiteSlot{{At: second, JID: jid, State: client.Succeeded}, {At: 2 * second, JID: "20000101000002000000", State: client.Unreachable}},
	}}
	for i, name := range []string{"one", "two"} {
		at := time.Duration(i+1) * 10 * second
		record := history.Record{JID: string(rune('1' + i)), Targets: map[string]history.Outcome{"web1": {State: client.Succeeded, Return: name}}}
		h.Jobs = append(h.Jobs, history.Job{Name: name, Nodes: []string{"web1"}, Queue: time.Hour, Asked: at, Answered: at, Answer: history.Accepted, Records: []history.Record{record}})
		h.Runs = append(h.Runs, history.Run{Job: name, Node: "web1", Began: at, Ended: at + second, Return: name, Acknowledged: true})
	}
	return &story{h}
}

// recorded sets the first job's state.
func (s *story) recorded(state client.State) {
	s.Jobs[0].Records[0].Targets["web1"] = history.Outcome{State: state}
}

// withheld has the first job end in a state without having run.
func (s *story) withheld(state client.State) {
	s.recorded(state)
	s.Runs = s.Runs[1:]
}

func (s *story) late() { s.Jobs[0].Answered, s.Jobs[0].Queue = 8*second, second }

func (s *story) signIn() {
	s.SignIns = []history.SignIn{{Node: "web1", Before: 5 * second, At: 50 * second}}
}

func TestEachDoctoredHistoryBreaksItsPromiseAndNoOther(t *testing.T) {
	for _, c := range []struct {
		name   string
		breaks history.Promise
		doctor func(*story)
		// excuse, if it struck the site's relay, makes the history sound.
		excuse history.Kind
	}{
		{"an accepted job is gone", history.NothingLost, func(s *story) { s.Jobs[0].Records, s.Runs = nil, s.Runs[1:] }, ""},
		{"a job ran and is gone", history.NothingLost, func(s *story) { s.Jobs[0].Records, s.Jobs[0].Answer = nil, history.Uncertain }, ""},
		{"a target is gone", history.NothingLost, func(s *story) { s.withheld("") }, ""},
		{"a result differs", history.NothingLost, func(s *story) { s.Runs[0].Return = "other" }, ""},
		{"a result is made up", history.NothingLost, func(s *story) { s.withheld(client.Succeeded) }, ""},
		{"an acknowledged result is gone", history.NothingLost, func(s *story) { s.recorded(client.Unknown) }, history.LostSpool},
		{"a kept result was not fetched", history.NothingLost, func(s *story) {
			s.recorded(client.Unknown)
			s.Runs[0].Acknowledged, s.Runs[0].Kept = false, true
		}, history.LostSpool},
		{"a job was dropped as unknown", history.NothingLost, func(s *story) { s.withheld(client.Unknown) }, history.Kill},
		{"a job was dropped as cancelled", history.NothingLost, func(s *story) { s.withheld(client.Cancelled) }, ""},
		{"a job was dropped as expired", history.NothingLost, func(s *story) { s.withheld(client.Expired) }, history.ClockStep},
		{"a queued job was dropped as unreachable", history.NothingLost, func(s *story) { s.withheld(client.Unreachable) }, history.FullDisk},
		{"a last state changed", history.NothingLost, func(s *story) { s.Jobs[0].Glimpse = map[string]history.Outcome{"web1": {State: client.Expired}} }, ""},
		{"a red job ran unapproved", history.NothingExpired, func(s *story) { s.Jobs[0].Red = true }, ""},
		{"a red job ran before its approval", history.NothingExpired, func(s *story) {
			s.Jobs[0].Red, s.Jobs[0].Approvals = true, []history.Approval{{Asked: 15 * second, Answered: 15 * second, Answer: history.Accepted}}
		}, ""},
		{"a job was approved by its own user", history.NothingExpired, func(s *story) {
			s.Jobs[0].Approvals = []history.Approval{{Own: true, Answer: history.Accepted}}
		}, ""},
		{"a change ran outside its window", history.NothingExpired, func(s *story) {
			s.Jobs[0].Change, s.Window = true, history.Window{Nodes: []string{"web1"}, Phase: 25 * second, Length: 30 * second}
		}, ""},
		{"an approved job was dropped as expired", history.NothingLost, func(s *story) {
			s.withheld(client.Expired)
			s.Jobs[0].Red, s.Jobs[0].Approvals = true, []history.Approval{{Answer: history.Accepted}}
		}, history.ClockStep},
		{"an event is gone", history.NothingLost, func(s *story) { s.Events[0].Recorded = 0 }, history.LostSpool},
		{"a reaction is gone", history.NothingLost, func(s *story) { s.Deeds = s.Deeds[:2] }, ""},
		{"a slot's job is gone", history.NothingLost, func(s *story) { s.Deeds = s.Deeds[1:] }, ""},
		{"a slot was passed over", history.NothingLost, func(s *story) { s.Slots.Run[1].At += second }, ""},

		{"a site's run has no result", history.SiteAlone, func(s *story) { s.SiteSchedules[0].Slots[0].State = client.Unknown }, history.LostSpool},
		{"a site passed a slot over", history.SiteAlone, func(s *story) { s.SiteSchedules[0].Slots[1].At += second }, history.FullDisk},
		{"a site ran a slot twice", history.AtMostOnce, func(s *story) { s.SiteSchedules[0].Slots[1].At = second }, history.ClockStep},
		{"an event had two reactions", history.AtMostOnce, func(s *story) { s.Deeds = append(s.Deeds, s.Deeds[2]) }, ""},
		{"a slot ran twice", history.AtMostOnce, func(s *story) { s.Slots.Run[1].At = second }, ""},
		{"a job ran twice", history.AtMostOnce, func(s *story) { s.Runs = append(s.Runs, s.Runs[0]) }, ""},
		{"a job was recorded twice", history.AtMostOnce, func(s *story) { s.Jobs[0].Records = slices.Repeat(s.Jobs[0].Records, 2) }, ""},
		{"a refused job ran", history.AtMostOnce, func(s *story) { s.Jobs[0].Answer = history.Refused }, ""},
		{"an unreachable target ran", history.AtMostOnce, func(s *story) { s.recorded(client.Unreachable) }, ""},
		{"an expired target ran", history.AtMostOnce, func(s *story) { s.recorded(client.Expired) }, ""},
		{"a cancelled target ran", history.AtMostOnce, func(s *story) { s.recorded(client.Cancelled) }, ""},
		{"an event was recorded twice", history.AtMostOnce, func(s *story) { s.Events[0].Recorded = 2 }, ""},

		{"a job began too late", history.NothingExpired, (*story).late, ""},
		{"a job began too late, and a master's clock was stepped only afterwards", history.NothingExpired, func(s *story) {
			s.late()
			s.Faults = []history.Fault{{Kind: history.ClockStep, Who: "m1", From: 30 * second, To: 40 * second}}
		}, ""},

		{"a node was not let in", history.SiteAlone, func(s *story) { s.Probes[0].SignedIn = false }, history.LostSpool},
		{"no pillar while cut off", history.SiteAlone, func(s *story) { s.Probes[0].PillarError = "no" }, history.FullDisk},
		{"no file while cut off", history.SiteAlone, func(s *story) { s.Probes[0].FileError = "no" }, history.Damage},
		{"a damaged file was not fetched again", history.SiteAlone, func(s *story) {
			s.Probes[0].Last, s.Probes[0].FileError = true, "no"
			s.Faults = []history.Fault{{Kind: history.Damage, Who: "a1"}}
		}, ""},
		{"a pillar was not fetched again", history.SiteAlone, func(s *story) {
			s.Probes[0].Last, s.Probes[0].PillarError = true, "no"
			s.Faults = []history.Fault{{Kind: history.FullDisk, Who: "a1"}}
		}, ""},
		{"a wrong file", history.SiteAlone, func(s *story) { s.Probes[0].Garbled = true }, ""},

		{"another node's job", history.SitesApart, func(s *story) { s.Runs = append(s.Runs, history.Run{Job: "one", Node: "db1"}) }, ""},
		{"another node's pillar", history.SitesApart, func(s *story) { s.Probes[0].Owner = "db1" }, ""},
		{"a leak", history.SitesApart, func(s *story) { s.Leaks = []string{"a key"} }, ""},

		{"a failed render was kept", history.PillarErrors, func(s *story) { s.Probes[0].Broken = true }, ""},
		{"a failed render was hidden", history.PillarErrors, func(s *story) { p := &s.Probes[0]; p.Alone, p.Linked, p.Breaking = false, true, true }, ""},

		{"a spool outgrew its limit", history.Bounded, func(s *story) { s.Spools[0].Peak++ }, ""},

		{"a needless sign-in", history.NoSignIn, (*story).signIn, history.PowerLoss},
		{"a sign-in after a master's crash", history.NoSignIn, func(s *story) {
			s.signIn()
			s.Faults = []history.Fault{{Kind: history.Kill, Who: "m1", From: 30 * second, To: 40 * second}}
		}, ""},
		{"a sign-in after another node's reboot", history.NoSignIn, func(s *story) {
			s.signIn()
			s.Sites["web2"], s.Faults = "a", []history.Fault{{Kind: history.Reboot, Who: "web2", From: 30 * second, To: 40 * second}}
		}, ""},

		{"queued jobs overlapped", history.QueueOrder, func(s *story) { s.Runs[0].Ended = 25 * second }, history.LostSpool},
		{"queued jobs changed places", history.QueueOrder, func(s *story) { s.Jobs[0].Records[0].JID = "3" }, history.LostSpool},

		{"a target stayed open", history.Healing, func(s *story) { s.recorded(client.Running) }, ""},
		{"the last job did not arrive", history.Healing, func(s *story) { s.withheld(client.Unreachable); s.Jobs[0].Last = true }, ""},
		{"a process stopped", history.Healing, func(s *story) { s.Troubles = []string{"a1 stopped"} }, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sound()
			if found := s.Check(); len(found) > 0 {
				t.Fatalf("before it was doctored: %v", found)
			}
			c.doctor(s)
			expect := func(when string, want ...history.Promise) {
				found := s.Check()
				if !slices.EqualFunc(found, want, func(v history.Violation, p history.Promise) bool { return v.Promise == p }) {
					t.Errorf("%s: found %v, want %v", when, found, want)
				}
			}
			if expect("as doctored", c.breaks); c.excuse == "" {
				return
			}
			s.Faults = []history.Fault{{Kind: c.excuse, Who: "b1", From: 30 * second, To: 40 * second}}
			expect("with a fault in another site", c.breaks)
			s.Faults[0].Who = "a1"
			expect("with its excuse")
		})
	}
}
