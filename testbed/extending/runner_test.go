package extending

import (
	"context"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/runners"
	"github.com/brinemesh/brine/policy/funcs"
)

func countNodes(master runners.Master) *funcs.Func {
	return funcs.Define("manage.count", "Count the accepted nodes.", func(c *funcs.Call, _ funcs.None) (any, error) {
		nodes, err := master.Nodes(c.Ctx)
		return len(nodes), err
	})
}

type twoNodes struct{ runners.Master }

func (twoNodes) Nodes(context.Context) ([]client.Node, error) { return make([]client.Node, 2), nil }

func TestRunner(t *testing.T) {
	table := runners.New(twoNodes{}, &value.Map{}, []*funcs.Func{countNodes(twoNodes{})})
	if got, err := table.Call(t.Context(), "manage.count", nil, nil); got != int64(2) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
