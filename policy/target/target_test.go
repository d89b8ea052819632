package target_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

func web1() target.Facts {
	return target.Facts{
		Name: "web1", Place: "lab",
		GrainData: value.MapOf("os", "Debian", "roles", []string{"web", "cache"}, "virtual", true, "none", nil,
			"site", value.MapOf("region", "eu-west", "rack", 12), "motd", "a b:c", "empty", &value.Map{},
			"disks", []any{value.MapOf("name", "sda")},
			"ipv4", []string{"127.0.0.1", "192.0.2.10"}, "ipv6", []string{"::1", "2001:db8::7"}),
		PillarData: value.MapOf("app", value.MapOf("tier", "gold")),
	}
}

func options(lenient bool) target.Options {
	return target.Options{Lenient: lenient, Nodegroups: value.MapOf(
		"front", "G@roles:web and not db*", "ids", []string{"db1", "web1"}, "spaced", "db1 web1",
		"regex", `web\d`, "either", "web* or db*", "outer", "N@either and G@os:Debian", "nobody", []string{},
		"loop", "N@loop2", "loop2", "N@loop", "number", 3)}
}

func TestMatch(t *testing.T) {
	for kind, cases := range map[string]struct{ yes, no []any }{
		"glob": {[]any{"*", "web1", "web[1-3]"}, []any{"web", "WEB1"}},
		"pcre": {[]any{"we", `(?!db)\w+1$`}, []any{"eb1"}},
		"list": {[]any{"db1,web1", []string{"web1"}}, []any{"web10,web*"}},
		"grain": {
			[]any{"os:debian", "roles:cache", "roles:1:cache", "site:region:eu-*", "site:rack:12", "site:rack", "site:R*",
				"site:*:eu-west", "*:Debian", "*:region:eu-west", "virtual:true", "none:None", "motd:a b:c", "disks:name:sda"},
			[]any{"OS:Debian", "roles:db", "absent:*", "empty:*", "site:eu-west", "*:eu-west"},
		},
		"grain_pcre":   {[]any{"os:deb", "os:(?:suse|debian)$"}, []any{"os:ebian"}},
		"pillar":       {[]any{"app:tier:g*"}, []any{"os:Debian"}},
		"pillar_pcre":  {[]any{"app:tier:(gold|tin)"}, []any{"app:tier:tin"}},
		"pillar_exact": {[]any{"app:tier:GOLD"}, []any{"app:tier:g*"}},
		"ipcidr": {
			[]any{"192.0.2.10", "192.0.2.0/24", "192.0.2.0/255.255.255.0", "192.0.2.0/0.0.0.255", "2001:db8::/32"},
			[]any{"192.0.2.1", "10.0.0.0/8", "::2"},
		},
		"compound": {
			[]any{"db* or G@os:Debian and web*", "web* or db* and db*", "* not db*", "not ( L@db1,db2 or E@mail.* )",
				"G;@ipv6;::1", "site@l*", "P@os:(suse|debian)", []string{"G@motd:a b:c", "and", "N@outer"}, "not N@nobody"},
			[]any{"( web* or db* ) and db*", "not web* and web*", "site@dc", "os:Debian", "N@either and db*"},
		},
		"compound_pillar_exact": {[]any{"I@app:tier:gold"}, []any{"I@app:tier:g*", "J@app:tier:g.*"}},
		"nodegroup":             {[]any{"front", "ids", "spaced", "regex", "outer"}, []any{"nobody"}},
	} {
		for i, expr := range slices.Concat(cases.yes, cases.no) {
			if got := matches(t, expr, kind, options(false)); got != (i < len(cases.yes)) {
				t.Errorf("%s %v: got %v", kind, expr, got)
			}
		}
	}
	if !matches(t, "site|rack|12", "grain", target.Options{Delimiter: "|"}) {
		t.Error("the delimiter is not used")
	}
}

func matches(t *testing.T, expr any, kind string, o target.Options) bool {
	t.Helper()
	m, err := target.Compile(expr, kind, o)
	if err != nil {
		t.Fatal(err)
	}
	ok, err := m.Match(web1())
	if err != nil {
		t.Fatal(err)
	}
	return ok
}

func TestMistakesAreRefusedUnlessLenient(t *testing.T) {
	for expr, want := range map[string]string{
		"":                  "empty",
		"N@frnot":           "did you mean 'front'?",
		"N@loop":            "loop -> loop2 -> loop",
		"N@number":          "must be text or a list",
		"X@web1":            "'X@' is not supported",
		"g@os:Debian":       "did you mean 'G@os:Debian'?",
		"G@ os:Debian":      "no pattern",
		"G@os":              "KEY:VALUE",
		"P@os:(deb":         "regular expression",
		"S@192.0.2.10/24":   "did you mean '192.0.2.0/24'?",
		"S@web1":            "not an address",
		"web1 AND web*":     "did you mean 'and'?",
		"NOT db1":           "did you mean 'not'?",
		"web1 || db1":       "did you mean 'or'?",
		"web1 db1":          "operator is missing",
		"(web1 or db1)":     "did you mean '( web1'?",
		"( db1 or G@os:D*)": "did you mean 'G@os:D* )'?",
		"( web1":            "never closed",
		"web1 )":            "closes nothing",
		"web1 and":          "ends in 'and'",
		"or web1":           "missing before 'or'",
	} {
		if _, err := target.Compile(expr, "compound", options(false)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", expr, err, want)
		}
		if matches(t, expr, "compound", options(true)) {
			t.Errorf("%q matches when lenient", expr)
		}
	}
}

func TestLenientFollowsSalt(t *testing.T) {
	for _, expr := range []string{"N@either and db*", "not G@os", "S@bad or web1", "N@absent web1", "M@web1"} {
		if !matches(t, expr, "compound", options(true)) {
			t.Errorf("%q does not match", expr)
		}
	}
}

func TestErrorsEvenWhenLenient(t *testing.T) {
	bomb := value.MapOf("g0", "a*")
	for i := range 40 {
		bomb.Set(fmt.Sprint("g", i+1), fmt.Sprintf("N@g%d or N@g%[1]d", i))
	}
	for _, c := range [][3]string{
		{"*", "grains", "did you mean 'grain'?"},
		{"*web", "pcre", "regular expression"},
		{"g40", "nodegroup", "words"},
		{strings.Repeat("( ", 500), "compound", "nested"},
		{strings.Repeat("a:", 500), "grain", "keys"},
	} {
		_, err := target.Compile(c[0], c[1], target.Options{Lenient: true, Nodegroups: bomb})
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v", c[1], err)
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range [][3]string{
		{"web1", "glob", "web1"}, {"a,b,a", "list", "a b"}, {"L@a,b", "compound", "a b"},
		{"web*", "glob", ""}, {"not a", "compound", ""}, {"ids", "nodegroup", ""},
	} {
		m, err := target.Compile(c[0], c[1], options(false))
		if err != nil {
			t.Fatal(err)
		}
		if names, ok := m.Names(); strings.Join(names, " ") != c[2] || ok != (c[2] != "") {
			t.Errorf("%s: got %q, %v", c[0], names, ok)
		}
	}
}

// silent is a node that has reported nothing.
type silent struct {
	target.Facts
	asked *int
}

func (s silent) Grains() (*value.Map, error) { return nil, target.ErrUnknown }
func (s silent) Pillar() (*value.Map, error) { *s.asked++; return nil, target.ErrUnknown }

func TestPillarIsAskedForOnlyWhenItDecides(t *testing.T) {
	m, err := target.Compile("I@app:tier:gold and db*", "compound", target.Options{})
	if err != nil || !m.UsesPillar() || m.UsesGrains() {
		t.Fatal(m, err)
	}
	asked := 0
	if ok, err := m.Match(silent{web1(), &asked}); ok || err != nil || asked != 0 {
		t.Errorf("got %v, %v after %d requests", ok, err, asked)
	}
}

// formula draws an expression and its value in Kleene's logic: 0 is false, 1
// unknown and 2 true.
func formula(t *rapid.T, depth int) (string, int) {
	shape := rapid.IntRange(0, 2+3*min(depth, 1)).Draw(t, "shape")
	if shape <= 2 {
		return []string{"db*", "G@os:Debian", "web*"}[shape], shape
	}
	a, x := formula(t, depth-1)
	b, y := formula(t, depth-1)
	switch shape {
	case 3:
		return "( not " + a + " )", 2 - x
	case 4:
		return "( " + a + " and " + b + " )", min(x, y)
	}
	return "( " + a + " or " + b + " )", max(x, y)
}

func TestUnknownDataFollowsThreeValuedLogic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expr, want := formula(t, 4)
		m, err := target.Compile(expr, "compound", target.Options{})
		if err != nil {
			t.Fatal(err)
		}
		ok, err := m.Match(silent{Facts: web1()})
		if ok != (want == 2) || errors.Is(err, target.ErrUnknown) != (want == 1) {
			t.Fatalf("%s: got %v, %v, want %d", expr, ok, err, want)
		}
	})
}

func FuzzCompound(f *testing.F) {
	for _, seed := range []string{"* and not ( L@a,b or E@m.* )", "G;@*;a:*:b", "N@outer", "S@::/0 or site@l?b", "J@a:(?:b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expr string) {
		lenient, lenientErr := target.Compile(expr, "compound", options(true))
		strict, err := target.Compile(expr, "compound", options(false))
		if err != nil || strings.Contains(expr, "N@") {
			return
		}
		if lenientErr != nil {
			t.Fatalf("only the lenient parser refuses: %v", lenientErr)
		}
		a, errA := strict.Match(web1())
		b, errB := lenient.Match(web1())
		if errA == nil && errB == nil && a != b {
			t.Fatalf("strict says %v, lenient %v", a, b)
		}
	})
}
