package drift

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

func TestRecordFollowsRuns(t *testing.T) {
	var record Record
	for _, step := range []struct {
		hour      int64
		line      string
		scheduled bool
		result    string // as YAML
		want      string // each state that differs, and since which hour
	}{
		{1, "state.apply test=True", false, "{a: {result: null}, b: {result: true}}", "a@1"},
		{2, "state.highstate test=True queue=True", false, "{a: {result: null}, b: {result: false}}", "a@1 b@2"},
		{3, "state.apply trial test=True", false, "{a: {result: true}, c: {result: null}}", "a@1 b@2"},
		{4, "state.test web", true, "{b: {result: null}, d: {result: null}}", "a@1 b@2 b@2 d@4"},
		{5, "state.sls other", false, "{b: {result: true}, d: {result: false}, e: {result: false}}", "a@1 d@4"},
		{1, "state.test web", true, "{d: {result: true}, late: {result: null}}", "a@1 d@4"},
		{6, "state.test web", true, "['The function state.apply is running as PID 7']", "a@1 d@4"},
		{7, "state.test web", true, "[broken]", "a@1 @7"},
		{8, "state.apply web", false, "{d: {result: true}}", "a@1"},
		{800, "state.test web", true, "{}", ""},
	} {
		words := strings.Fields(step.line)
		run, ok := RunOf(words[0], saltargs.Join(saltargs.Parse(words[1:])), step.scheduled)
		run.Time, run.Result = time.Unix(step.hour*3600, 0), saltargs.Value(step.result)
		record = record.After(run)
		var got []string
		for _, p := range record.Previews {
			for _, s := range p.States {
				got = append(got, fmt.Sprintf("%s@%d", s.Tag, s.Since.Unix()/3600))
			}
		}
		if !ok || strings.Join(got, " ") != step.want {
			t.Fatalf("after %s at %d: %q, want %q", step.line, step.hour, got, step.want)
		}
	}
}

func TestRecordIsBounded(t *testing.T) {
	results := &value.Map{}
	for i := range MaxStates + 5 {
		results.Set(fmt.Sprint(i), value.MapOf("comment", strings.Repeat("é", MaxText), "changes", value.MapOf("diff", strings.Repeat("x", MaxText))))
	}
	var record Record
	for i := range 2 * MaxPreviews {
		run, _ := RunOf("state.test", []any{fmt.Sprint("sls", i)}, true)
		run.Result = results
		record = record.After(run)
	}
	if p := record.Previews[0]; len(record.Previews) != MaxPreviews || p.Omitted != 5 || len(p.States[0].Comment) > MaxText || p.States[0].Changes != nil {
		t.Errorf("kept %d previews, and left out %d states", len(record.Previews), p.Omitted)
	}
}
