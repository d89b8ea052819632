package compile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/testbed/oracle"
)

// lowstateInSalt compiles the SLS whose text is x, by the steps of
// state.show_lowstate. Salt's loader is slow to start, so it is kept.
const lowstateInSalt = `(
	h := vars(salt).get("highstate") or vars(salt).setdefault("highstate", salt.state.HighState(salt.config.apply_minion_config(
		{"id": "web1", "file_client": "local", "cachedir": %[1]q, "extension_modules": %[1]q, "file_roots": {"base": [%[1]q]}, "pillar_roots": {},
		 "skip_grains": True}))),
	setattr(h, "iorder", 10000),
	high := json.loads(x),
	errors := [],
	h._handle_extend(high, "app", "base", errors),
	h._handle_exclude(high, "app", "base", errors),
	h._handle_state_decls(high, "app", "base", errors),
	h._handle_iorder(high),
	errors.extend(h.state.reconcile_extend(high)[1] + h.state.verify_high(high) + h.state.requisite_in(high)[1]),
	low := h.state.compile_high_data(h.state.apply_exclude(high)),
	"faulty" if errors or low[1] else json.dumps(low[0], sort_keys=True),
)[-1]`

func lowstate(t *testing.T, node *funcs.Node, source string) (any, error) {
	data, err := pyjson.Load(source)
	if err != nil {
		return nil, err
	}
	high, err := compile.New(node.NewCall(t.Context())).LoadData("app", data)
	var p *compile.Plan
	if err == nil {
		p, err = high.Plan()
	}
	if err != nil {
		return "faulty", nil
	}
	return pyjson.Dump(p.Low(), pyjson.Options{SortKeys: true})
}

func TestGeneratedStatesCompileAsInSalt(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Salt")
	}
	node, compiled := newNode(nil), 0
	sources := oracle.Examples(rapid.Custom(generateSLS), 600)
	oracle.Compare(t, func(source string) (any, error) {
		low, err := lowstate(t, node, source)
		if low != "faulty" {
			compiled++
		}
		return low, err
	}, fmt.Sprintf(lowstateInSalt, t.TempDir()), sources, "json", "salt.config", "salt.state")
	if compiled < len(sources)/2 {
		t.Errorf("only %d of %d examples compile, which proves little", compiled, len(sources))
	}
}

// generator makes states whose requisites mostly respect one hidden order, so
// that few have cycles.
type generator struct {
	*rapid.T
	ids, modules, keys []string
}

func pick[T any](g *generator, choices ...T) T { return rapid.SampledFrom(choices).Draw(g.T, "") }

func generateSLS(t *rapid.T) string {
	g := &generator{T: t, ids: rapid.Permutation(strings.Fields("a b c d e f")).Draw(t, "")}
	// Salt repeats the items of those requisites that use copies, to no effect.
	g.keys = strings.Fields("order order user mode require watch onchanges onfail prereq require_in watch_in onchanges_in onfail_in prereq_in " +
		pick(g, "use use_in", "require_any watch_any onchanges_any onfail_any onfail_all listen"))
	for range g.ids {
		g.modules = append(g.modules, pick(g, "test", "cmd", "file"))
	}
	sls, extend := &value.Map{}, &value.Map{}
	for _, id := range slices.Sorted(slices.Values(g.ids)) {
		i := slices.Index(g.ids, id)
		args := append(g.args(i), pick[any](g, value.MapOf("name", "/"+id), value.MapOf("name", "/"+id), value.MapOf("alias", "/"+id),
			value.MapOf("names", []any{"/" + id, value.MapOf(id+"2", []any{value.MapOf("user", "own")})})))
		sls.Set(id, pick(g, value.MapOf(g.modules[i]+".run", args), value.MapOf(g.modules[i], append([]any{"run"}, args...))))
		if pick(g, 0, 0, 0, 1) == 1 {
			extend.Set(id, value.MapOf(g.modules[i]+pick(g, "", ".wait"), g.args(i)))
		}
	}
	sls.Set("extend", extend)
	sls.Set("exclude", value.NewList(value.MapOf("id", pick(g, "none", "none", "none", "none", "a"))))
	text, _ := pyjson.Dump(sls, pyjson.Options{})
	return text
}

func (g *generator) args(i int) (args []any) {
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(g.keys), 0, 2, rapid.ID).Draw(g.T, "") {
		var v any
		switch first, last := 0, i-1; {
		case key == "order":
			v = pick[any](g, "first", "last", 1, 7, 20000, -1, -3, 2.5, nil, "soon")
		case key == "user" || key == "mode":
			v = key + g.ids[i]
		case strings.HasSuffix(key, "_in") != strings.HasPrefix(key, "prereq"):
			first, last = i+1, len(g.ids)-1
			fallthrough
		default:
			v = g.refs(key, first, last)
		}
		args = append(args, value.MapOf(key, v))
	}
	return args
}

func (g *generator) refs(key string, first, last int) (refs []any) {
	for range min(pick(g, 1, 1, 2, 3), last-first+1) {
		i := rapid.IntRange(first, last).Draw(g.T, "")
		id, module := g.ids[i], g.modules[i]
		forms := []any{value.MapOf(module, id), value.MapOf(module, id), id, value.MapOf(module, "/"+id)}
		if !strings.HasSuffix(key, "_in") {
			forms = append(forms, value.MapOf(module, id+"*"), value.MapOf("id", id))
		}
		refs = append(refs, pick(g, forms...))
	}
	return refs
}
