package jobrun

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

func TestExecute(t *testing.T) {
	crash := funcs.Define("test.crash", "Panic.", func(*funcs.Call, funcs.None) (any, error) { panic("oops") })
	node := &funcs.Node{ID: "a", Table: funcs.NewTable(builtin.All(), []*funcs.Func{crash})}
	for _, c := range []struct {
		fun     string
		args    []any
		want    string
		retcode int
	}{
		{"test.echo", []any{"x"}, "'x'", 0},
		{"test.ping,test.retcode", []any{[]any{}, []any{3}}, "{'test.ping': True, 'test.retcode': True}", 3},
		{"test.ping,test.true", nil, "it names 2 functions, and has arguments for 0", 1},
		{"test.pnig", nil, "Did you mean 'test.ping'?", 1},
		{"test.crash", nil, "a fault in Brine stopped test.crash: oops", 1},
	} {
		args, _ := value.Pack(value.From(c.args))
		result := Execute(t.Context(), node.Copy(), &endpoint.Job{JID: "1", Fun: c.fun, Args: args})
		got, _ := result.Return.Unpack()
		if !strings.Contains(value.Repr(got), c.want) || result.Retcode != c.retcode || result.Success != (c.retcode == 0) {
			t.Errorf("%s gave %s with status %d", c.fun, value.Repr(got), result.Retcode)
		}
	}
}
