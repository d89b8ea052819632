package mine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/policy/target"
)

// fleet is a simulated [Fleet].
type fleet struct {
	settings saltconf.Master
	nodes    []target.Facts
}

func newFleet() *fleet {
	node := func(id, role, password string) target.Facts {
		return target.Facts{Name: id, GrainData: value.MapOf("role", role), PillarData: value.MapOf("password", password)}
	}
	f := &fleet{nodes: []target.Facts{node("db1", "database", "plum"), node("web1", "web", "pear"), node("web2", "web", "fig")}}
	f.settings.Nodegroups = value.MapOf("front", "web*")
	return f
}

func (f *fleet) Settings() *saltconf.Master { return &f.settings }

func (f *fleet) Select(_ context.Context, m *target.Matcher) (matched, undecided []string, _ error) {
	for _, node := range f.nodes {
		if ok, _ := m.Match(node); ok {
			matched = append(matched, node.Name)
		}
	}
	return matched, nil, nil
}

func (f *fleet) Matches(ctx context.Context, m *target.Matcher, id string) (bool, error) {
	matched, _, err := f.Select(ctx, m)
	return slices.Contains(matched, id), err
}

// removed stands for the keys that have been deleted.
const removed consensus.Table[bool] = "removed"

type master struct {
	*Store
	t      *testing.T
	fleet  *fleet
	remove consensus.Command[string, struct{}]
}

func newMaster(t *testing.T, c *cluster.Cluster) *master {
	m := &master{t: t, fleet: newFleet()}
	m.Store = New(Config{
		Group:    c.Group,
		Accepted: func(tx *consensus.Tx, id string) bool { gone, _ := removed.Get(tx, id); return !gone },
		Fleet:    func(context.Context) (Fleet, error) { return m.fleet, nil },
		Log:      slog.New(slog.DiscardHandler),
	})
	m.remove = consensus.Define(c.Group, "remove", func(tx *consensus.Tx, id string) (none struct{}, _ error) {
		removed.Put(tx, id, true)
		Forget(tx, id)
		return none, nil
	})
	return m
}

// filled starts a master on which each node shares its port.
func filled(t *testing.T) (m *master) {
	t.Parallel()
	clustertest.One(t, func(c *cluster.Cluster) { m = newMaster(t, c) })
	m.want("db1", "_mine", "data: {port: 5432}", "true")
	m.want("web1", "_mine", "data: {port: 81, role: web}", "true")
	m.want("web2", "_mine", "data: {port: 82}", "true")
	return m
}

func (m *master) parse(text string) any {
	m.t.Helper()
	v, err := yaml.Load(text)
	if err != nil {
		m.t.Fatal(err)
	}
	return v
}

func (m *master) ask(id, command, load string) sitewire.Answer {
	m.t.Helper()
	packed, _ := value.Pack(m.parse(load))
	answer, err := m.Answer(m.t.Context(), sitewire.NodeRequest{ID: id, Command: command, Load: packed})
	if err != nil {
		m.t.Fatal(err)
	}
	return answer
}

func (m *master) want(id, command, load, want string) {
	m.t.Helper()
	answer := m.ask(id, command, load)
	if got, _ := answer.Value.Unpack(); answer.Refusal != "" || !value.Equal(got, m.parse(want)) {
		m.t.Errorf("%s %s %.80s: got %s %s, want %s", id, command, load, value.Repr(got), answer.Refusal, want)
	}
}

func (m *master) index() (index uint64) {
	m.config.Group.View(func(tx *consensus.Tx) { index = tx.Index() })
	return index
}

func TestShapesAndTargets(t *testing.T) {
	m := filled(t)
	for load, want := range map[string]string{
		"{tgt: '*', fun: port}":                                         "{db1: 5432, web1: 81, web2: 82}",
		"{tgt: 'web*', fun: 'port,port'}":                               "{web1: 81, web2: 82}",
		"{tgt: 'web*', fun: 'port,role,absent'}":                        "{port: {web1: 81, web2: 82}, role: {web1: web}}",
		"{tgt: web1, fun: [port]}":                                      "{port: {web1: 81}}",
		"{tgt: 'mail*', fun: port}":                                     "{}",
		"{tgt: [db1, web2], tgt_type: list, fun: port}":                 "{db1: 5432, web2: 82}",
		"{tgt: 'role:database', expr_form: grain, fun: port}":           "{db1: 5432}",
		"{tgt: front, tgt_type: nodegroup, fun: port}":                  "{web1: 81, web2: 82}",
		"{tgt: 'password:plum', tgt_type: pillar, fun: port}":           "{db1: 5432}",
		"{tgt: 'I@password:fig or db1', tgt_type: compound, fun: port}": "{db1: 5432, web2: 82}",
	} {
		m.want("web1", "_mine_get", load, want)
	}
}

func TestPillarCannotBeGuessedWithPatterns(t *testing.T) {
	m := filled(t)
	m.want("web1", "_mine_get", "{tgt: 'password:pl*', tgt_type: Pillar, fun: port}", "{}")
	m.want("web1", "_mine_get", "{tgt: 'I@password:pl* or J@password:pl.*', tgt_type: compound, fun: port}", "{}")
	if got := m.ask("web1", "_mine_get", "{tgt: 'password:pl', tgt_type: pillar_pcre, fun: port}"); got.Refusal == "" {
		t.Error("pillar_pcre was served")
	}
}

func TestUpdateReplaceDeleteAndFlush(t *testing.T) {
	m := filled(t)
	const all = "{tgt: 'web*', fun: [port, role, zone]}"
	m.want("web1", "_mine", "data: {port: 91, zone: a}", "true")
	m.want("db1", "_mine_get", all, "{port: {web1: 91, web2: 82}, role: {web1: web}, zone: {web1: a}}")
	m.want("web1", "_mine", "{data: {port: 91, role: null}, clear: true}", "true")
	m.want("db1", "_mine_get", all, "{port: {web1: 91, web2: 82}, role: {web1: null}}")
	m.want("web1", "_mine_delete", "fun: port", "true")
	m.want("db1", "_mine_get", all, "{port: {web2: 82}, role: {web1: null}}")
	m.want("web1", "_mine_flush", "id: web2", "true")
	m.want("db1", "_mine_get", all, "{port: {web2: 82}}")
}

func TestRaftIsWrittenOnlyOnChange(t *testing.T) {
	m := filled(t)
	before := m.index()
	m.want("web1", "_mine", "{data: {role: web, port: 81}, clear: true}", "true")
	m.want("web1", "_mine_delete", "fun: absent", "true")
	m.want("mail1", "_mine_flush", "{}", "true")
	m.want("db1", "_mine_get", "{tgt: web1, fun: port}", "{web1: 81}")
	if got := m.index(); got != before {
		t.Errorf("the log grew from %d to %d", before, got)
	}
	m.want("web1", "_mine", "data: {port: {__saltmine_acl__: 1, __data__: 81, allow_tgt: web2}}", "true")
	m.want("db1", "_mine_get", "{tgt: web1, fun: port}", "{}")
}

func TestMineGetOption(t *testing.T) {
	m := filled(t)
	m.fleet.settings.MineGet = m.parse(`{web: [po], 'web2$': ['r.*'], eb: [role]}`).(*value.Map)
	const both = "{tgt: web1, fun: 'port,role'}"
	m.want("web1", "_mine_get", both, "{port: {web1: 81}}")
	m.want("web2", "_mine_get", both, "{port: {web1: 81}, role: {web1: web}}")
	m.want("db1", "_mine_get", both, "{}")
	m.fleet.settings.MineGet = &value.Map{}
	m.want("web2", "_mine_get", both, "{}")
}

func TestAllowTgt(t *testing.T) {
	m := filled(t)
	for acl, readers := range map[string]string{
		"":                    "db1 web1 web2 stranger",
		", allow_tgt: 'web*'": "web1 web2",
		", allow_tgt: 'role:database', allow_tgt_type: grain": "db1",
		", allow_tgt: [web2], allow_tgt_type: list":           "web2",
		", allow_tgt: 'mail*'":                                "",
		", allow_tgt: '*', allow_tgt_type: nonsense":          "",
	} {
		m.want("web1", "_mine", "data: {key: {__saltmine_acl__: 1, __data__: secret"+acl+"}}", "true")
		for _, id := range []string{"db1", "web1", "web2", "stranger"} {
			want := "{}"
			if slices.Contains(strings.Fields(readers), id) {
				want = "{web1: secret}"
			}
			m.want(id, "_mine_get", "{tgt: '*', fun: key}", want)
		}
	}
}

func TestDumpGivesWhatWasSent(t *testing.T) {
	m := filled(t)
	const sent = "{key: {__data__: [1], __saltmine_acl__: 1, allow_tgt: db1}, port: 82}"
	m.want("web2", "_mine", "data: "+sent, "true")
	dump, err := m.Dump(t.Context(), []string{"web2", "web"})
	packed, _ := value.Pack(dump)
	if got, _ := packed.Unpack(); err != nil || !value.Equal(got, m.parse("{web2: "+sent+", web: {}}")) {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}

func TestRemovedKeyTakesItsValues(t *testing.T) {
	m := filled(t)
	if _, err := m.remove.Submit(t.Context(), "web1"); err != nil {
		t.Fatal(err)
	}
	if got := m.ask("web1", "_mine", "data: {port: 1}"); !strings.Contains(got.Refusal, "not accepted") {
		t.Errorf("a late write got %+v", got)
	}
	m.want("db1", "_mine_get", "{tgt: '*', fun: 'port,role'}", "{port: {db1: 5432, web2: 82}}")
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	m := filled(t)
	var many strings.Builder
	for i := range MaxFunctions {
		fmt.Fprintf(&many, "f%d: 1, ", i)
	}
	for _, c := range []struct{ command, load, want string }{
		{"_mine", "[1]", "cannot be read"},
		{"_mine", "{data: [1], clear: true}", "data must be a dict"},
		{"_mine", "data: {" + strings.Repeat("n", MaxName+1) + ": 1}", "longer than 256 bytes"},
		{"_mine", "data: {" + many.String() + "}", "more than 1024 mine functions"},
		{"_mine", "{clear: true, data: {big: " + strings.Repeat("x", MaxNodeBytes) + "}}", "the limit is 4 MiB"},
		{"_mine_delete", "{}", "fun must name"},
		{"_mine_get", "{tgt: '*'}", "fun must be"},
		{"_mine_get", "{fun: port}", "bad target"},
		{"_mine_get", "{tgt: '*', fun: port, tgt_type: grains}", "did you mean"},
		{"_mine_gold", "{}", "no request"},
	} {
		if got := m.ask("web2", c.command, c.load).Refusal; !strings.Contains(strings.ToLower(got), strings.ToLower(c.want)) {
			t.Errorf("%s %.60s: refused with %q, want %q", c.command, c.load, got, c.want)
		}
	}
	m.want("db1", "_mine_get", "{tgt: web2, fun: 'port,big,f0'}", "{port: {web2: 82}}")
}

func TestHugeAnswerIsAnErrorAndNotEmpty(t *testing.T) {
	m := filled(t)
	big := value.MapOf("big", strings.Repeat("x", MaxNodeBytes-100))
	for i := range MaxAnswerBytes/MaxNodeBytes + 1 {
		id := fmt.Sprint("node", i)
		m.fleet.nodes = append(m.fleet.nodes, target.Facts{Name: id})
		if err := m.Put(t.Context(), id, big, false); err != nil {
			t.Fatal(err)
		}
	}
	load, _ := value.Pack(value.MapOf("tgt", "*", "fun", "big"))
	if _, err := m.Answer(t.Context(), sitewire.NodeRequest{ID: "db1", Command: "_mine_get", Load: load}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestEveryMasterGivesTheLatestValue(t *testing.T) {
	t.Parallel()
	var masters [3]*master
	all := clustertest.Start(t, len(masters), func(i int, c *cluster.Cluster) { masters[i] = newMaster(t, c) })
	for i := range 12 { // the value keeps returning to one that a lagging master may still hold
		masters[i%3].want("web1", "_mine", fmt.Sprintf("data: {port: %d}", i%2), "true")
		masters[(i+2)%3].want("db1", "_mine_get", "{tgt: web1, fun: port}", fmt.Sprintf("{web1: %d}", i%2))
	}
	all.Stop(0)
	all.Stop(1)
	masters[2].want("db1", "_mine_get", "{tgt: web1, fun: port}", "{web1: 1}")
}
