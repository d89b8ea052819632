package master

import (
	"context"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/plugins"
)

func (m *Master) wirePlugins() {
	m.Plugins = &plugins.Plugins{
		Pool: &hook.Pool{Log: m.Log}, Grains: m.Fleet.Grains, Log: m.Log,
		Settings: func(ctx context.Context) (*saltconf.Master, error) {
			return m.Revisions.Settings(ctx, m.Revisions.Current())
		},
	}
}
