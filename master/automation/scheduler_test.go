package automation_test

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
)

func (l lab) slots(name string) (slots []time.Time) {
	history, err := l.client().ScheduleHistory(l.Context(), name)
	l.Must(err)
	for _, d := range history {
		if d.Outcome == client.OutcomeStarted {
			slots = append(slots, d.Slot)
		}
	}
	return slots
}

func TestEachSlotRunsOnceThroughLostLeaders(t *testing.T) {
	inLab(t, 3, nil, func(l lab) {
		ref := client.Ref{Kind: client.KindSchedule, Name: "tick"}
		l.save(ref.Kind, ref.Name, client.ScheduleSpec{Function: "test.ping", Target: "web1", Every: "1s"})
		for range 3 {
			time.Sleep(1500 * time.Millisecond)
			l.replaceLeader()
		}
		time.Sleep(2 * time.Second)
		_, err := l.client().Switch(l.Context(), ref, client.SwitchRequest{})
		l.Must(err)
		slots := l.slots("tick")
		for i := 1; i < len(slots); i++ {
			if slots[i-1].Sub(slots[i]) != time.Second {
				l.Errorf("%v follows %v", slots[i-1], slots[i])
			}
		}
		l.Eventually("each has run", func() bool { return len(l.web1.Executions()) >= len(slots) })
		if time.Sleep(3 * time.Second); len(slots) < 6 || len(l.web1.Executions()) != len(slots) {
			l.Errorf("%d slots gave %d jobs", len(slots), len(l.web1.Executions()))
		}
	})
}

func TestSaltsScheduleKeepsItsIntervalAcrossARestartAndAStepOfTheClock(t *testing.T) {
	config := `schedule:
  beat: {function: event.send, seconds: 30, args: [beat]}
  slow: {function: test.sleep, seconds: 5, args: [1000]}
  typo: {function: event.sned, seconds: 30}
`
	inLab(t, 1, files{"master": config}, func(l lab) {
		m := l.Masters[0]
		l.awaitWarning("DIR/master:6: schedule 'typo': 'event.sned' is not available")
		time.Sleep(10 * time.Second)
		if len(l.slots("config:slow")) != 1 {
			l.Error("a runner began while its last run went on")
		}
		l.Must(m.Kill())
		l.Must(m.Start())
		l.Eventually("it beats again", func() bool { return len(l.slots("config:beat")) == 2 })
		if slots := l.slots("config:beat"); slots[0].Sub(slots[1]) != 30*time.Second {
			l.Errorf("it ran at %v", slots)
		}
		m.StepClock(-time.Hour)
		l.Eventually("it beats on", func() bool { return len(l.events("beat")) == 3 })
	})
}

func TestAChangeByAKeyTurnsOffOnlyWhatCouldRunIt(t *testing.T) {
	inLab(t, 1, nil, func(l lab) {
		for name, content := range map[string]string{"motd": "a: test.nop", "other": "b: test.nop", "both": "include: [other]"} {
			l.save("saved-state", name, client.SavedStateSpec{Content: content})
			l.save(client.KindSchedule, name, client.ScheduleSpec{Function: "state.apply", Args: []string{name, "test=True"}, Target: "*", Every: "1d"})
		}
		_, err := l.saveByKey("saved-state", "other", `{"content": "c: test.nop"}`)
		l.Must(err)
		list, err := l.client().Schedules(l.Context())
		l.Must(err)
		for _, s := range list {
			if s.Enabled != (s.Name == "motd") {
				l.Errorf("%s is on: %v", s.Name, s.Enabled)
			}
		}
	})
}
