package yaml

import (
	"maps"
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestDumpMatchesSalt(t *testing.T) {
	data := oracle.Examples(oracle.Data(3, oracle.Scalar()), 600)
	data = append(data, []byte{}, value.MapOf("blob", make([]byte, 100), value.Tuple{int64(1), "a"}, value.NewList([]byte("a"))))
	for arguments, o := range map[string]Options{
		"":                        {SortKeys: true},
		"default_flow_style=True": {SortKeys: true, Flow: FlowAlways},
		"default_flow_style=False, sort_keys=False":            {Flow: FlowNever},
		"default_flow_style=False, indent=4, width=20":         {SortKeys: true, Flow: FlowNever, Indent: 4, Width: 20},
		"allow_unicode=False, width=-1, explicit_start=True":   {SortKeys: true, EscapeUnicode: true, Width: -1, ExplicitStart: true},
		`default_style='"', explicit_end=True`:                 {SortKeys: true, Quote: '"', ExplicitEnd: true},
		`default_style="'", default_flow_style=True, indent=3`: {SortKeys: true, Quote: '\'', Flow: FlowAlways, Indent: 3},
	} {
		t.Run(arguments, func(t *testing.T) {
			dump := func(v any) (any, error) { return Dump(v, o) }
			oracle.Compare(t, dump, "salt.utils.yaml.safe_dump(x, "+arguments+")", data, "salt.utils.yaml")
		})
	}
}

func TestScalarsMatchSalt(t *testing.T) {
	numbers := oracle.Soup(6, "0", "1", "7", "9", "59", "60", "99999999999", "-", "+", ".", ":", "_", "e", "E+", "0x", "0b", "0o", "f", "inf", "NaN")
	texts := oracle.Examples(numbers, 20_000)
	for i := range texts {
		texts[i] = "- " + texts[i]
	}
	oracle.Compare(t, Load, "salt.utils.yaml.safe_load(x)", texts, "salt.utils.yaml")
}

// Brine reads a few documents that Salt refuses, such as some with tabs, so
// only those that Salt reads are compared.
func TestDocumentsMatchSalt(t *testing.T) {
	const load = "salt.utils.yaml.safe_load(x)"
	texts := slices.AppendSeq(oracle.Examples(documents(), 10_000), maps.Keys(samples))
	var valid []string
	for i, answer := range oracle.Ask(t, load, texts, "salt.utils.yaml") {
		if answer.Error == "" {
			valid = append(valid, texts[i])
		}
	}
	oracle.Compare(t, Load, load, valid, "salt.utils.yaml")
}
