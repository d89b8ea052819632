package access_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/access"
)

func load(t *testing.T, text string) any {
	t.Helper()
	v, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func list(t *testing.T, text string) []any {
	t.Helper()
	items, _ := value.Items(load(t, text))
	return items
}

func byGlob(selected access.Nodes, ids []string) ([]string, error) {
	return glob.Filter(selected.Target, ids), nil
}

func TestSaltsRules(t *testing.T) {
	acl, err := access.FromSalt(list(t, `
- test.ping
- 'web*': ['pkg\..*', {cmd.run: {args: [null, 'a$']}}, {state.sls: [{kwargs: {mods: motd$}}]}]
- 'db*': ['pkg\..*']
- '@jobs'
- '@runner': [manage.up]
- '@key': [finger]`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ fun, args, ids, refusal string }{
		{"test.ping", "[]", "web1 db1", ""},
		{"test.echo", "[]", "web1", "run the function test.echo"},
		{"pkg.install", "[vim]", "web1 web2", ""},
		{"pkg.install", "[vim]", "mail1", "run pkg.install on mail1"},
		{"pkg.install", "[vim]", "web1 db1", "run pkg.install on these 2 nodes"}, // as in Salt, one entry must cover all
		{"pkg.install", "[vim]", "", "run the function pkg.install"},
		{"cmd.run", "[x, a]", "web1", ""},
		{"cmd.run", "[x, ab]", "web1", "run the function cmd.run with these arguments"},
		{"cmd.run", "[x]", "web1", "run the function cmd.run with these arguments"},
		{"state.sls", "[{__kwarg__: true, mods: motd}]", "web1", ""},
		{"state.sls", "[{__kwarg__: true, mods: motd}, mods=wipe]", "web1", "run the function state.sls with these arguments"},
		{"test.ping,pkg.version", "[[], [vim]]", "web1", ""},
		{"test.ping,test.echo", "[[], [hi]]", "web1", "run the function test.echo"},
	} {
		got := ""
		if err := acl.AllowsJob(c.fun, list(t, c.args), strings.Fields(c.ids), byGlob); err != nil {
			got = err.Error()
		}
		if got != c.refusal {
			t.Errorf("%s %s on %s: got %q, want %q", c.fun, c.args, c.ids, got, c.refusal)
		}
	}
	for call, want := range map[string]bool{
		"runner jobs.list_jobs": true, "runner manage.up": true, "wheel key.finger": true,
		"runner manage.down": false, "runner jobsx.a": false, "wheel manage.up": false, "wheel key.accept": false, "runner test.ping": false,
	} {
		kind, name, _ := strings.Cut(call, " ")
		if err := acl.Allows(access.Kind(kind), name, nil); (err == nil) != want {
			t.Errorf("%s: got %v", call, err)
		}
	}
}

func TestRolesAddUpOverGroups(t *testing.T) {
	on := func(group string) access.Rule {
		return access.Rule{Kind: access.Function, Name: "pkg.*", Nodes: access.Nodes{Target: group, Type: "group"}}
	}
	acl := access.ACL{on("web*"), on("db*")}
	if err := acl.AllowsJob("pkg.install", nil, []string{"web1", "db1"}, byGlob); err != nil {
		t.Error(err)
	}
	if err := acl.AllowsJob("pkg.install", nil, []string{"web1", "mail1", "mail2"}, byGlob); fmt.Sprint(err) != "run pkg.install on mail1 and 1 more" {
		t.Error(err)
	}
	if acl.AllowsJob("pkg.install", nil, nil, byGlob) == nil {
		t.Error("an empty list of nodes was allowed")
	}
	if acl.AllowsJob("pkgrepo.add", nil, []string{"web1"}, byGlob) == nil {
		t.Error("a role's glob was read as a regular expression")
	}
}

func TestFaultyRulesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"['*']":                            "regular expressions, not globs",
		"[{a: [b], c: [d]}]":               "one key",
		"[3]":                              "expected text",
		"[{web1: [{cmd.run: {arg: []}}]}]": "args, kwargs or both",
		"[{'ldap(ou=a)': [test.ping]}]":    "does not look nodes up",
	} {
		if _, err := access.FromSalt(list(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestWhoseEntriesCount(t *testing.T) {
	backend := load(t, "{^filename: x, one: [a], 'ops%': [b], '*': [c], 'dev.*': [d]}").(*value.Map)
	for _, c := range []struct {
		user, group string
		permissive  bool
		want        string
	}{{"one", "", false, "[a]"}, {"one", "ops", true, "[a b c]"}, {"two", "ops", false, "[b c]"}, {"dev1", "", false, "[d]"}, {"ops%", "", false, "[c]"}} {
		if got := fmt.Sprint(access.ExternalEntries(backend, c.user, []string{c.group}, c.permissive)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	blacklist := load(t, "{users: ['^(?!sudo_).*$'], modules: [cmd.*]}").(*value.Map)
	if access.Blacklisted(blacklist, "sudo_one", "test.ping") != nil || access.Blacklisted(blacklist, "root", "test.ping") == nil ||
		access.Blacklisted(blacklist, "sudo_one", "test.ping,cmd.run") == nil {
		t.Error("the blacklist is misread")
	}
}

func TestAScopeNeverAdds(t *testing.T) {
	all := access.All().Effective()
	rapid.Check(t, func(t *rapid.T) {
		user := access.Rights{Held: rapid.SliceOf(rapid.SampledFrom(all)).Draw(t, "held")}
		scope := rapid.SampledFrom(access.Scopes()).Draw(t, "scope")
		key := user.Within(scope)
		if slices.ContainsFunc(all, func(r access.Right) bool { return key.Has(r) && !user.Has(r) }) || key.Has(scope) != user.Has(scope) {
			t.Fatalf("%v within %s gives %v", user, scope, key)
		}
	})
}

func FuzzFromSalt(f *testing.F) {
	f.Add("[a, {'@b': [{c: {args: [d], kwargs: {e: null}}}]}, {f: g}]")
	f.Fuzz(func(t *testing.T, text string) {
		v, _ := yaml.Load(text)
		entries, _ := value.Items(v)
		if acl, err := access.FromSalt(entries); err == nil && acl.Allows(access.Runbook, "a", nil) == nil {
			t.Error("Salt's rules allowed a runbook")
		}
	})
}
