package master

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/banks"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/keyring"
	"github.com/brinemesh/brine/master/mine"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/runners/nodedata"
	"github.com/brinemesh/brine/master/sites"
	"github.com/brinemesh/brine/policy/pillar"
)

// pillarPlaces gives the folders of the master's Salt config, if it has one, that pillar is made from.
func (c Config) pillarPlaces() (sources []string, gpgKeys string, err error) {
	if c.Salt == nil {
		return nil, "", nil
	}
	sources, err = pillar.Folders(c.Salt.Opts)
	return sources, c.Salt.GPGKeydir, err
}

// wirePillar adds pillar, the mine and their runners, and returns the requests
// of nodes that the mine serves.
func (m *Master) wirePillar(config Config, gpgKeys string) map[string]sites.NodeService {
	m.wirePlugins()
	m.keyring = keyring.New(m.Cluster, gpgKeys, m.Log)
	m.Pillars = pillars.New(pillars.Config{
		Group: m.Cluster.Group, Fleet: m.Fleet, Open: pillars.From(m.Revisions),
		Keys: m.keyring.Keys, Commands: config.Commands, Hook: m.Plugins.Pool, Log: m.Log,
		Runner: func(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error) {
			return m.API.CallRunner(ctx, name, args, kwargs)
		},
	})
	m.mine = mine.New(mine.Config{
		Group: m.Cluster.Group, Log: m.Log,
		Accepted: func(tx *consensus.Tx, id string) bool { return fleet.SiteIn(tx, id) != "" },
		Fleet:    func(ctx context.Context) (mine.Fleet, error) { return m.Pillars.View(ctx, "") },
	})
	m.Fleet.OnRemove(m.Pillars.Forget)
	m.Fleet.OnRemove(mine.Forget)
	m.Runners = append(m.Runners, nodedata.Runners{Pillars: m.Pillars, Mine: m.mine, Banks: banks.New(m.Cluster.Group), ForgetGrains: m.Fleet.ForgetGrains}.Funcs()...)
	services := map[string]sites.NodeService{"_master_tops": m.Plugins.Tops}
	for _, command := range mine.Commands() {
		services[command] = m.mine.Answer
	}
	return services
}
