package waves

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

func size(text string) Size {
	s, _ := ParseBudget(text)
	return s
}

// play runs a plan on nodes whose site is their first letter, and which fail if
// their id ends in x. A random running node ends each second.
func play(plan Plan, ids string, seed uint64, watch func([]Node)) (story []string) {
	var nodes []Node
	for id := range strings.FieldsSeq(ids) {
		nodes = append(nodes, Node{ID: id, Site: id[:1]})
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for now := time.Unix(0, 0); ; now = now.Add(time.Second) {
		d := plan.Next(nodes, now)
		if d.Halt != "" {
			return append(story, d.Halt)
		} else if d.Start != nil {
			story = append(story, strings.Join(d.Start, " "))
		}
		var running []*Node
		for i := range nodes {
			if slices.Contains(d.Start, nodes[i].ID) {
				nodes[i].State, nodes[i].Wave = Running, len(story)
			}
			if nodes[i].State == Running {
				running = append(running, &nodes[i])
			}
		}
		if watch(nodes); running != nil {
			n := running[random.IntN(len(running))]
			if n.State, n.Ended = Succeeded, now; strings.HasSuffix(n.ID, "x") {
				n.State = Failed
			}
		} else if d.Again.IsZero() {
			return story
		}
	}
}

func TestWaves(t *testing.T) {
	for _, c := range []struct {
		plan      Plan
		ids, want string
	}{
		{Plan{}, "a1 a2 b1", "a1 a2 b1"},
		{Plan{Size: size("90%")}, "a1 a2 b1", "a1 a2|b1"},
		{Plan{Size: size("1%"), Wait: time.Minute}, "a1 a2", "a1|a2"},
		{Plan{Size: size("2"), Sliding: true}, "a1 a2 a3 a4", "a1 a2|a3|a4"},
		{Plan{Canary: size("1"), Sliding: true}, "a1 a2 a3", "a1|a2 a3"},
		{Plan{Canary: size("1")}, "ax a2", "ax|the canary ax failed"},
		{Plan{PerSite: size("50%")}, "a1 a2 a3 a4 b1", "a1 a2 b1|a3 a4"},
		{Plan{Size: size("1"), Budget: size("1")}, "ax bx cx", "ax|bx|2 failed, and the budget is 1"},
		{Plan{Size: size("1"), Budget: size("0")}, "a1 ax", "a1|ax"},
	} {
		if got := strings.Join(play(c.plan, c.ids, 1, func([]Node) {}), "|"); got != c.want {
			t.Errorf("%+v on %s: %s, want %s", c.plan, c.ids, got, c.want)
		}
	}
}

func TestLimitsHoldAndEveryNodeStartsOnce(t *testing.T) {
	const ids = "a1 a2 a3 a4 a5 b1 b2 b3 c1"
	for seed := range uint64(200) {
		most, perSite := 1+int(seed%5), 1+int(seed%3)
		plan := Plan{Size: size(fmt.Sprint(most)), PerSite: size(fmt.Sprint(perSite)), Sliding: seed%2 == 0, Wait: time.Duration(seed%7) * time.Second}
		story := play(plan, ids, seed, func(nodes []Node) {
			busy := map[string]int{}
			for _, n := range nodes {
				if n.State == Running {
					busy[""]++
					if busy[n.Site]++; busy[""] > most || busy[n.Site] > perSite {
						t.Fatalf("seed %d: %v run at once", seed, busy)
					}
				}
			}
		})
		if started := slices.Sorted(strings.FieldsSeq(strings.Join(story, " "))); strings.Join(started, " ") != ids {
			t.Fatalf("seed %d: started %v", seed, story)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for _, text := range []string{"", "0", "0%", "-1", "%10", "NaN%", "Inf%", "1e3", "2.5%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := ParseSize(text); err == nil && (s.of(10) < 0 || s.nodes == 0 && s.of(10) > 10) {
			t.Errorf("%q is %d of 10", text, s.of(10))
		}
	})
}

func TestCourses(t *testing.T) {
	gave := func(v any) Outcome { return Outcome{Value: v} }
	up := func(seconds int64) Outcome { return gave(value.MapOf("seconds", seconds)) }
	none, silent := gave(&value.Map{}), Outcome{Missing: "no answer"}
	for _, c := range []struct {
		reboot, family string
		outcomes       []Outcome
		want           string
	}{
		{"", "", []Outcome{gave(false), gave(false), gave(true)}, "run health health ok"},
		{"", "", []Outcome{none, silent, gave(false)}, "run health health the health check did not pass within 2m0s: it gave False"},
		{"", "", []Outcome{{Retcode: 2}}, "run retcode 2"},
		{RebootAuto, "Debian", []Outcome{none, gave(false), none, none}, "run check-reboot verify health ok"},
		{RebootAuto, "RedHat", []Outcome{none, gave(int64(1)), silent, up(9999), up(5), none, none}, "run check-reboot reboot await-return await-return verify health ok"},
		{RebootAuto, "RedHat", []Outcome{none, gave(int64(127))}, "run check-reboot cannot tell whether it needs a reboot: cmd.retcode gave 127"},
		{RebootAuto, "Arch", []Outcome{none, gave(value.MapOf("vim", "9"))}, "run verify 1 still pending: vim"},
		{RebootAlways, "Debian", []Outcome{none, gave(""), silent, silent}, "run reboot await-return await-return it did not come back within 2m0s: no answer"},
		{RebootAlways, "Debian", []Outcome{none, {Missing: "away", Unsent: true}}, "run reboot away"},
		{RebootAlways, "Debian", []Outcome{{Retcode: 1}}, "run retcode 1"},
		{RebootNever, "Debian", []Outcome{none, none, none}, "run verify health ok"},
	} {
		course := Course{Main: Upgrade(), Health: &Call{Fun: "test.ping"}, HealthWithin: 2 * time.Minute}
		if c.reboot != "" {
			course.Patch = &Patch{Reboot: c.reboot, Within: 2 * time.Minute}
		}
		at, failure, story := Place{Stage: StageRun}, "", ""
		for i, o := range c.outcomes {
			call := course.Call(at.Stage, c.family)
			if !slices.ContainsFunc(course.Calls([]string{c.family}), func(l Call) bool { return l.Fun == call.Fun && slices.Equal(l.Args, call.Args) }) {
				t.Errorf("%s was not announced", call.Fun)
			}
			story += at.Stage + " "
			at, failure = course.After(at, c.family, o, time.Unix(int64(60*i), 0))
		}
		if story += cmp.Or(failure, at.Stage, "ok"); story != c.want {
			t.Errorf("got  %s\nwant %s", story, c.want)
		}
	}
}
