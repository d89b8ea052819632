package keeper

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/netfuncs"
	"github.com/brinemesh/brine/policy/compile/show"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/render"
	"github.com/brinemesh/brine/policy/run"
	"github.com/brinemesh/brine/policy/state"
	"github.com/brinemesh/brine/policy/state/basic"
)

// newTable gathers a device's functions. None of them can reach the relay's disk or run a command.
func newTable(more []*funcs.Func) *funcs.Table {
	runner := &run.Runner{States: state.NewTable(basic.All(), netfuncs.States())}
	jobs := jobrun.Funcs(func(c *funcs.Call) []jobrun.Open { return deviceOf(c.Ctx).open() })
	return funcs.NewTable(builtin.All(), show.All(), runner.Funcs(), netfuncs.All(), jobs, ownFuncs(), more)
}

// node gives a job its own copy of the device.
func (d *device) node() *funcs.Node {
	known := d.now()
	grains, pillar := known.grains(d.id), known.pillar.Clone()
	node := funcs.Node{
		ID: d.id, Grains: grains, Pillar: pillar, Table: d.table(), Log: d.log, Files: files{d}, Mine: Masters{},
		Opts: value.MapOf("id", d.id, "__role", "minion", "__cli", "salt-proxy", "file_client", "remote", "hash_type", "sha256",
			"saltenv", nil, "pillarenv", nil, "test", false, "pillar_source_merging_strategy", "smart",
			"proxy", confmask.WithoutSecrets(pillar.Map("proxy").Clone()), "grains", grains, "pillar", pillar),
		Engine:      render.Renderer{Host: jinja.Host{Now: time.Now, Random: rand.Reader}, Cache: d.templates},
		PlainPillar: true,
		FreshPillar: func(ctx context.Context, pillarenv string, override *value.Map) (*value.Map, error) {
			return d.askPillar(ctx, d.now().grains(d.id), pillarenv, override)
		},
	}
	return node.Copy()
}

type refreshPillarArgs struct {
	Wait       any `arg:"wait" help:"Makes no difference: a device always waits."`
	Timeout    any `arg:"timeout" help:"Makes no difference: a device waits a minute."`
	CleanCache any `arg:"clean_cache" help:"Makes no difference: pillar is always rendered anew."`
}

type refreshGrainsArgs struct {
	Pillar any `arg:"refresh_pillar,keyword" help:"Makes no difference: new grains always bring a new pillar."`
}

type sleepArgs struct {
	Length float64 `arg:"length,required" help:"Seconds to wait."`
}

func ownFuncs() []*funcs.Func {
	pillar := funcs.Define("saltutil.refresh_pillar", "Fetch the device's pillar anew, and log in again if its settings have changed.",
		func(c *funcs.Call, _ refreshPillarArgs) (any, error) { return true, deviceOf(c.Ctx).renewPillar(c.Ctx) })
	return []*funcs.Func{
		pillar, pillar.Alias("saltutil.pillar_refresh"),
		funcs.Define("test.sleep", "Wait, then return True.", func(c *funcs.Call, a sleepArgs) (any, error) {
			wake.Sleep(c.Ctx, duration.Seconds(a.Length))
			return true, context.Cause(c.Ctx)
		}),
		funcs.Define("saltutil.refresh_grains", "Read the device's facts anew.", func(c *funcs.Call, _ refreshGrainsArgs) (any, error) {
			d := deviceOf(c.Ctx)
			return true, d.use(c.Ctx, func(*change.Manager) error { return d.connect(c.Ctx) })
		}),
	}
}
