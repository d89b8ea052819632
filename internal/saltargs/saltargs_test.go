package saltargs

import (
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func repr(args []any, kwargs *value.Map) string {
	return value.Repr(value.Tuple{value.NewList(args...), kwargs})
}

func TestValue(t *testing.T) {
	for word, want := range map[string]string{
		"1": "1", "no": "False", "None": "None", "": "''", "0644": "644", "1_000": "'1_000'", "12:30": "750",
		"[1, two]": "[1, 'two']", "{a: on}": "{'a': True}", "a: b": "'a: b'", "- a": "'- a'", "[open": "'[open'",
		`"80"`: "'80'", "echo a # b": "'echo a # b'", "1 # b": "1", "|": "'|'", "*": "'*'", "[::1]": "'[::1]'",
		"1\n": `'1\n'`,
	} {
		if got := value.Repr(Value(word)); got != want {
			t.Errorf("Value(%q) = %s, want %s", word, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	got := repr(Parse([]string{"a", "port=80", "raw=80", "blank=", "expr=a=b", "a==b", "1x=2", "x=1\n2", "é.x-y=1"}, "raw"))
	const want = `(['a', 'a==b', '1x=2', 'x=1\n2'], {'port': 80, 'raw': '80', 'blank': '', 'expr': 'a=b', 'é.x-y': 1})`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestArgumentsSurviveTheWayToANode(t *testing.T) {
	list := Join(Parse([]string{`"80"`, "20260102030405123456", "{a: 1}", "mode='0644'"}))
	const sent = "['80', '20260102030405123456', {'a': 1}, {'__kwarg__': True, 'mode': '0644'}]"
	const received = "(['80', '20260102030405123456', {'a': 1}], {'mode': '0644', 'late': 1})"
	if got := repr(Split(append(list, "late=1"))); got != received {
		t.Errorf("received %s, want %s", got, received)
	}
	if got := value.Repr(value.NewList(list...)); got != sent {
		t.Errorf("sent %s, want %s", got, sent)
	}
}

func TestParseMatchesSalt(t *testing.T) {
	words := oracle.Examples(oracle.Soup(5, "a", "é", "0", "12", "_", ".", "=", "k=", " ", "\n", ":", ": ", "-", "#", "|", ">", "!", "*", "&",
		"%", "'", `"`, ",", "[", "]", "{", "}", "[a]", "{b: 1}", "None", "null", "on", "---", "..."), 20_000)
	ours := func(word string) (any, error) { return Join(Parse([]string{word})), nil }
	oracle.Compare(t, ours, "salt.utils.args.parse_input([x])", words, "salt.utils.args")
}

func FuzzParse(f *testing.F) {
	f.Add("tags=[a, {b: 1}]")
	f.Fuzz(func(t *testing.T, word string) {
		args, kwargs := Parse([]string{word})
		if len(args)+kwargs.Len() != 1 {
			t.Errorf("%q became %s", word, repr(args, kwargs))
		}
	})
}
