package pillars

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

// MasterNode is the master itself as a node, for templates and functions that
// run there: it has the sandbox of pillar's templates, and no pillar.
func (v *View) MasterNode() *funcs.Node {
	c, id := (&rendering{view: v}).compiler(), v.Settings().ID
	return &funcs.Node{
		ID: id, Grains: value.MapOf("id", id), Pillar: &value.Map{}, Opts: c.Opts, Table: c.Table, Files: stateFiles{tree: v.revision.States}, Log: c.Log,
		Engine: render.Renderer{Decrypt: c.Decrypt, Host: c.Host, Cache: c.Cache},
	}
}
