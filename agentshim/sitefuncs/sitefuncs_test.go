package sitefuncs

import (
	"context"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

// recorder keeps the last thing that a node told it.
type recorder struct{ told string }

func (r *recorder) Event(_ context.Context, tag string, data any) error {
	r.told = tag + " " + value.Repr(data)
	return nil
}

func (r *recorder) Call(ctx context.Context, command string, load *value.Map) (any, error) {
	return nil, r.Event(ctx, command, load)
}

func TestWhatTheMastersAreTold(t *testing.T) {
	for _, c := range []struct{ command, told, failure string }{
		{"event.fire_master|{a: 1}|app/up", "app/up {'a': 1}", ""},
		{"event.send|app/up|{a: 1}|b=2|with_grains=[role, none]", "app/up {'grains': {'role': 'web'}, 'b': 2, 'a': 1}", ""},
		{"mine.update", "_mine {'data': {'job': 'web', 'test.ping': True}, 'clear': False, 'id': 'web1'}", ""},
		{"mine.update|True|[test.ping, no.such]", "_mine {'data': {'test.ping': True}, 'clear': True, 'id': 'web1'}", "no.such failed"},
		{"mine.update|mine_functions=7", "", "must be a dict or a list"},
		{
			"mine.send|word|hi|mine_function=test.echo|allow_tgt=db*",
			"_mine {'data': {'word': {'__data__': 'hi', '__saltmine_acl__': 1, 'allow_tgt': 'db*'}}, 'clear': False, 'id': 'web1'}", "",
		},
		{"mine.send|test.exception", "", "test.exception failed"},
		{"mine.delete|job", "_mine_delete {'fun': 'job', 'id': 'web1'}", ""},
		{"mine.flush", "_mine_flush {'id': 'web1'}", ""},
	} {
		site := new(recorder)
		node := &funcs.Node{
			ID: "web1", Table: funcs.NewTable(builtin.All(), All(site)), Grains: value.MapOf("role", "web", "os", "Debian"),
			Opts:   value.MapOf("mine_functions", value.MapOf("test.ping", value.NewList())),
			Pillar: value.MapOf("mine_functions", value.MapOf("job", value.NewList(value.MapOf("mine_function", "grains.get"), "role"))),
		}
		words := strings.Split(c.command, "|")
		args, kwargs := saltargs.Parse(words[1:])
		_, err := node.Run(t.Context(), funcs.Job{Function: words[0], Args: args, Kwargs: kwargs})
		if site.told != c.told || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s told %q: %v", c.command, site.told, err)
		}
	}
}
