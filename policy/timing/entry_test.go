package timing

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

var friday = time.Date(2030, 1, 4, 12, 0, 0, 0, time.UTC)

func load(t *testing.T, text string) any {
	t.Helper()
	data, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFaultsAreNamed(t *testing.T) {
	for options, want := range map[string]string{
		"when: 17:00":                "1020 is no time; write one in quotes",
		"when: noonish":              "'noonish' is no time",
		"seconds: 1, cron: '@daily'": "give only one of",
		"seconds: -1":                "must be a whole number",
		"days: 99999999999":          "more than a hundred years",
		"cron: '61 * * * *'":         "cron '61 * * * *'",
		"cron: 'TZ=UTC'":             "five fields",
		"once: tomorrow":             "does not have the form",
		"splay: {start: 2, end: 1}":  "ends before it starts",
		"range: {start: 1pm}":        "in a range, None is no time",
		"run_after_skip_range: true": "unsupported argument 'run_after_skip_range'",
	} {
		if _, _, err := Parse("job", load(t, "{function: f, "+options+"}"), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
}

func TestEveryWayOfWritingATimeReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := friday.Add(time.Duration(rapid.IntRange(1, 7*24*60-1).Draw(t, "minutes")) * time.Minute)
		text := want.Format(rapid.SampledFrom([]string{"Mon 15:04", "Monday 3:04 pm", "2006-01-02T15:04:05", "1/2/2006 3:04PM"}).Draw(t, "layout"))
		if m, err := parseMoment(text); err != nil || !m.after(friday).Equal(want) {
			t.Errorf("%s is %v (%v)", text, m.after(friday), err)
		}
	})
}

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{"Monday 5:00pm", "2030-01-05T06:00:00", "*/5 1-3 * * 5-7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, option := range []string{"when", "cron", "once"} {
			if _, r, err := Parse("job", value.MapOf("function", "f", option, text), nil); err == nil {
				if due := r.Next(friday); !due.IsZero() && !due.After(friday) {
					t.Errorf("%s %q is next due at %v", option, text, due)
				}
			}
		}
	})
}
