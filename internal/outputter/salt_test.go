package outputter_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

// compare holds the outputters to Salt's. An input is a name, data and Salt's options.
func compare(t *testing.T, inputs []value.Tuple) {
	t.Helper()
	ours := func(x value.Tuple) (any, error) {
		o := x[2].(*value.Map)
		options := outputter.Options{
			Color: o.Get("color") == true, StateOutput: o.Text("state_output"), HideClean: o.Get("state_verbose") == false,
			Tabular: o.Get("state_tabular") == true, HideTimes: o.Get("state_output_profile") == false,
			Percentages: o.Get("state_output_pct") == true, CompressIDs: o.Get("state_compress_ids") == true,
		}
		return outputter.Format(x[0].(string), x[1], options)
	}
	oracle.Compare(t, ours, "salt.output.try_printout(x[1], x[0], dict(salt.config.DEFAULT_MASTER_OPTS, **x[2]))", inputs, "salt.output", "salt.config")
}

func TestDataIsShownAsSaltShowsIt(t *testing.T) {
	var inputs []value.Tuple
	for i, data := range oracle.Examples(oracle.Data(3, rapid.StringMatching(`[a-z_]{1,6}`).AsAny()), 60) {
		for _, name := range []string{"nested", "json", "yaml", "txt", "raw", "pprint"} {
			inputs = append(inputs, value.Tuple{name, value.MapOf("web1", data), value.MapOf("color", i%2 == 0)})
		}
	}
	compare(t, inputs)
}

func stateResults() *rapid.Generator[*value.Map] {
	return rapid.Custom(func(t *rapid.T) *value.Map {
		results := value.NewMap(0)
		for n := range rapid.IntRange(0, 12).Draw(t, "states") {
			id := rapid.SampledFrom([]string{"motd", "packages", "é"}).Draw(t, "id")
			name := rapid.SampledFrom([]string{id, fmt.Sprint("name", n)}).Draw(t, "name")
			result := value.MapOf(
				"name", name, "__id__", id, "__sls__", "top", "__run_num__", 20-n, "start_time", "10:00:00.000001",
				"result", rapid.SampledFrom([]any{true, false, nil}).Draw(t, "result"),
				"comment", oracle.Soup(4, "done", " ", "\n").Draw(t, "comment"),
				"changes", rapid.SampledFrom([]*value.Map{{}, value.MapOf("diff", "-a\n+b\n", "n", []any{1})}).Draw(t, "changes"),
				"duration", float64(rapid.IntRange(0, 900_000).Draw(t, "duration"))/1000,
			)
			if rapid.IntRange(0, 4).Draw(t, "warn") == 4 {
				result.Set("warnings", value.NewList(oracle.Soup(30, "well-known ", "deprecated", " ", "argument. ").Draw(t, "warning")))
			}
			results.Set("file_|-"+id+"_|-"+name+"_|-managed", result)
		}
		return results
	})
}

func TestStatesAreShownAsSaltShowsThem(t *testing.T) {
	var inputs []value.Tuple
	for i, results := range oracle.Examples(stateResults(), 120) {
		options := value.MapOf(
			"state_output", []string{"full", "terse", "mixed", "changes", "full_id", "terse_id", "mixed_id"}[i%7],
			"color", i%2 == 0, "state_verbose", i%3 != 0, "state_tabular", i%5 == 0, "state_output_pct", i%11 == 0, "state_output_profile", i%13 != 0,
		)
		inputs = append(inputs, value.Tuple{"highstate", value.MapOf("web1", results), options})
	}
	for _, odd := range []any{[]any{"no such SLS", "two\nlines"}, "busy", false} {
		inputs = append(inputs, value.Tuple{"highstate", value.MapOf("web1", odd), value.MapOf("color", true)})
	}
	compare(t, inputs)
}
