package filters

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestEveryNameOfSaltIsKnown(t *testing.T) {
	if testing.Short() {
		t.Skip("runs Salt")
	}
	const python = `salt.utils.templates.render_jinja_tmpl("{{ names() }}", {"opts": {}, "saltenv": None,
		"names": jinja2.pass_environment(lambda env: " ".join(getattr(env, x)))})`
	modules := strings.Fields(`jinja2 salt.modules.match salt.utils.templates salt.utils.dateutils salt.utils.dictupdate
		salt.utils.hashutils salt.utils.http salt.utils.network salt.utils.user salt.utils.yamlencoding`)
	ours := []py.Table{all().filters, all().tests, all().globals}
	elsewhere := []string{"opts", "saltenv", "names", "show_full_context"}
	for i, answer := range oracle.Ask(t, python, []string{"filters", "tests", "globals"}, modules...) {
		theirs := slices.DeleteFunc(strings.Fields(strings.Trim(answer.Repr, "'")), func(name string) bool { return slices.Contains(elsewhere, name) })
		slices.Sort(theirs)
		if names := slices.Sorted(maps.Keys(ours[i])); !slices.Equal(names, theirs) {
			t.Errorf("ours: %v\nSalt: %v%s", names, theirs, answer.Error)
		}
	}
}

// samples makes values of every type anew, because a call may change them.
func samples(r *py.Run) []any {
	return []any{
		nil, true, int64(-1), int64(2), int64(math.MaxInt64), 0.5, math.NaN(), "", "a", "::1/127", py.Markup("<"), []byte("\xff"),
		r.Undefined("undefined"), value.NewList(), value.NewList("a", int64(1)), value.Tuple{value.Tuple{"a", nil}},
		value.MapOf("a", value.MapOf(1, []any{nil})), r.Range(0, 2, 1), r.NewSet([]any{"a"}), r.Generate([]any{"a"}),
	}
}

// Whatever a builtin or a method is given, it returns or raises; it never crashes.
func TestNoArgumentsCrash(t *testing.T) {
	attempt := func(name string, picks []int, callee func(r *py.Run, args []any) any) {
		r := py.NewRun(t.Context(), py.Limits{Steps: 5000, Items: 100})
		r.Filter, r.Test = Filter, Test
		defer func() {
			if raised := recover(); raised != nil && !is[*py.Error](raised) {
				t.Fatalf("%s with the samples %v: %v", name, picks, raised)
			}
		}()
		pool := samples(r)
		var args []any
		for _, i := range picks {
			args = append(args, pool[i])
		}
		if result := callee(r, args); is[*py.Generator](result) {
			r.Items(result)
		} else {
			r.Repr(result)
		}
	}
	last := len(samples(py.NewRun(t.Context(), py.Limits{}))) - 1
	choices := oracle.Examples(rapid.SliceOfN(rapid.IntRange(0, last), 3, 5), 200)
	for i := range last + 1 {
		choices = append(choices, []int{i})
		for j := range last + 1 {
			choices = append(choices, []int{i, j})
		}
	}
	for _, picks := range choices {
		for _, table := range []py.Table{all().filters, all().tests, all().globals} {
			for name, fn := range table {
				attempt(name, picks, func(r *py.Run, args []any) any { return fn.Call(r, args, nil) })
			}
		}
		for name := range strings.FieldsSeq(`append center count decode encode expandtabs extend find format fromkeys get index
			insert join maketrans partition pop popitem remove replace rsplit setdefault sort startswith strip translate union update zfill`) {
			attempt(name, picks, func(r *py.Run, args []any) any { return r.Invoke(py.NewSelector(name).Get(r, args[0]), args[1:], nil) })
		}
	}
}
