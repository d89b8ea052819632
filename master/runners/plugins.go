package runners

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// Plugin gives the hook's runner of a name. That may call others through call.
type Plugin func(name string, call func(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error)) *funcs.Func

// WithPlugins leaves to plugin the runners that Brine lacks, and the syncing of Python.
func (r *Runners) WithPlugins(plugin Plugin) *Runners {
	r.plugin = plugin
	return r
}

func (r *Runners) isPlugin(name string) bool {
	_, builtin := r.node.Table.Lookup(name)
	return r.plugin != nil && (!builtin && strings.Contains(name, ".") || strings.HasPrefix(name, "saltutil.sync_"))
}

// nodeFor gives a node of its own to one call of a runner.
func (r *Runners) nodeFor(name string) *funcs.Node {
	node := r.node.Copy()
	if r.isPlugin(name) {
		node.Table = node.Table.With([]*funcs.Func{r.plugin(name, r.Call)})
	}
	return node
}
