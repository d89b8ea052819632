package cron

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestASecondEditChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	text := "MAILTO=me\n1 2 * * * by hand\n"
	for range 300 {
		when := []string{pick("*", "random", "5:20", "*/5"), pick("1", "random"), "*", "*", pick("*", "mon")}
		if random.IntN(4) == 0 {
			when = []string{"@daily"}
		}
		change := setJob(when, pick("a", "b  c # d", "X=1 e"), pick("", "one", "t w o"), pick("", "note", "two\nlines"), random.IntN(2) == 0)
		first := parse(text)
		_, err := change(&first)
		text = first.String()
		second := parse(text)
		if outcome, _ := change(&second); err != nil || outcome != "present" || !strings.HasPrefix(text, "MAILTO=me\n1 2 * * * by hand\n") {
			t.Fatalf("%q gave %s, %v in:\n%s", when, outcome, err, text)
		}
	}
}

func TestAJobStaysOnItsLine(t *testing.T) {
	for _, change := range []edit{setJob([]string{"@daily"}, "a\nb", "", nil, false), setJob([]string{"@daily a\n"}, "b", "", nil, false), setEnv("A", "1\nb")} {
		if outcome, err := change(&tab{}); err == nil {
			t.Errorf("got %s", outcome)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("A=b\n# c " + idMark + "d\n" + disabledMark + "1 2 3 4 5 e\n@daily f\n")
	f.Add("@\v x\n1 2 3 4 \u00a0 y\n")
	f.Fuzz(func(t *testing.T, text string) {
		first := parse(managedMark + "\n" + text)
		if second := parse(first.String()); len(second.entries) != len(first.entries) {
			t.Errorf("%q became %q", text, first)
		}
	})
}
