package pillar

import (
	"context"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
)

// plugin is a source that Brine lacks, and leaves to the hook.
type plugin struct {
	name     string
	settings any
}

func (*plugin) check() ([]string, error) { return nil, nil }

func (p *plugin) read(r *run, pillar *value.Map) (merged, error) {
	got, err := r.ask(r.ctx, hook.Pillar, p.name, "pillar", pillar, "settings", p.settings)
	data, isMap := got.(*value.Map)
	if err == nil && !isMap && value.Truthy(got) {
		err = fmt.Errorf("it gave a %s, not a dict", value.TypeName(got))
	}
	return r.single("ext_pillar "+p.name, data), err
}

// Plugins lists the sources in ext_pillar that need the hook.
func Plugins(opts *value.Map) (names []string) {
	for _, e := range externals(opts) {
		if _, ok := e.source.(*plugin); ok {
			names = append(names, e.name)
		}
	}
	return names
}

func (r *run) renderByPlugin(ctx context.Context, in render.PluginInput) (any, error) {
	return r.ask(ctx, hook.Renderer, in.Name, "pillar", r.data, "input", in.Data, "arguments", in.Arguments, "context", in.Variables)
}

func (r *run) ask(ctx context.Context, kind, name string, more ...any) (any, error) {
	if r.Hook == nil {
		return nil, errors.New("plugins cannot run here")
	}
	fields := value.MapOf("id", r.ID, "grains", r.Grains, "saltenv", r.Saltenv, "pillarenv", r.Pillarenv, "extra", r.Extra.Clone())
	fields.Update(value.MapOf(more...))
	return r.Hook(ctx, hook.Request{Kind: kind, Name: name, Fields: fields})
}
