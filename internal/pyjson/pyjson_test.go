package pyjson

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestLoad(t *testing.T) {
	for text, want := range map[string]string{
		`{"z": 1, "a": [true, null], "z": 2}`:                     "{'z': 2, 'a': [True, None]}",
		` [NaN, -Infinity, 1e999, -0, 1E2, 18446744073709551616]`: "[nan, -inf, inf, 0, 100.0, 18446744073709551616]",
		`"\ud83d\ude00\u00e9\/\n"`:                                `'😀é/\n'`,
		"{\n \"é\": 1,}":                                          "Expecting property name enclosed in double quotes: line 2 column 9",
		`[1 2]`:                                                   "Expecting ',' delimiter: line 1 column 4",
		`01`:                                                      "Extra data: line 1 column 2",
		`["a`:                                                     "Unterminated string starting at: line 1 column 2",
		``:                                                        "Expecting value: line 1 column 1",
		strings.Repeat("1", maxDigits+1):                          "Integer has more than 4300 digits: line 1 column 1",
		strings.Repeat("[", 1000):                                 value.ErrTooDeep.Error() + ": line 1 column 202",
	} {
		v, err := Load(text)
		got := value.Repr(v)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func TestDump(t *testing.T) {
	data := value.MapOf("é", []any{1.0, value.Tuple{}}, 2, nil)
	if got, err := Dump(data, Options{}); err != nil || got != `{"é": [1.0, []], "2": null}` {
		t.Errorf("got %s, %v", got, err)
	}
	repr := func(v any) (any, error) { return value.Repr(v), nil }
	if got, err := Dump([]byte("a"), Options{Default: repr}); err != nil || got != `"b'a'"` {
		t.Errorf("bytes with a default: got %s, %v", got, err)
	}
}

func TestDumpRefuses(t *testing.T) {
	loop := value.NewList()
	loop.Items = append(loop.Items, loop)
	long, huge := strings.Repeat("x", 1<<20), value.NewList()
	for range 100 {
		huge.Items = append(huge.Items, long)
	}
	for want, v := range map[string]any{
		"bytes is not JSON": []byte("a"),
		"not tuple":         value.MapOf(value.Tuple{}, 1),
		"cannot sort":       value.MapOf("a", 1, 2, 3),
		"contains itself":   loop,
		"larger than":       huge,
	} {
		if _, err := Dump(v, Options{SortKeys: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDumpMatchesPython(t *testing.T) {
	data := oracle.Examples(oracle.Data(3, oracle.Scalar()), 500)
	for arguments, o := range map[string]Options{
		"ensure_ascii=False":               {},
		"sort_keys=True, indent=4":         {EnsureASCII: true, SortKeys: true, Indent: "    "},
		"indent=0, separators=(', ', ':')": {EnsureASCII: true, Multiline: true, ItemSeparator: ", ", KeySeparator: ":"},
	} {
		oracle.Compare(t, func(v any) (any, error) { return Dump(v, o) }, "json.dumps(x, "+arguments+")", data, "json")
	}
}

func TestLoadMatchesPython(t *testing.T) {
	texts := oracle.Examples(oracle.Soup(7, "[", "]", "{", "}", ",", ":", " ", "\n", `"`, `"a"`, `"\u00e9\t"`, `\`, `\u12`,
		"0", "12", "-", ".", "e", "+", "true", "null", "NaN", "Infinity"), 20_000)
	oracle.Compare(t, Load, "json.loads(x)", texts, "json")
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"a": [1, -2.5e3, "\ud83d\ude00\n", true, null], "b": {}}`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Load(text)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok || len(text) < value.MaxDepth && json.Valid([]byte(text)) {
				t.Fatalf("%q: %v", text, err)
			}
			return
		}
		written, err := Dump(v, Options{EnsureASCII: true})
		if back, _ := Load(written); err != nil || utf8.ValidString(text) && value.Repr(back) != value.Repr(v) {
			t.Fatalf("%q was written as %q, %v", text, written, err)
		}
	})
}
