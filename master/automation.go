package master

import (
	"context"

	"github.com/brinemesh/brine/master/automation/calls"
)

// wireCalls adds the calls of runners and wheel functions.
func (m *Master) wireCalls() {
	m.Calls = calls.Open(calls.Config{
		Group: m.Cluster.Group, Jobs: m.Jobs, Log: m.Log,
		Functions: func(ctx context.Context, kind string) (calls.Functions, string, error) {
			return m.API.Functions(ctx, kind)
		},
	})
}
