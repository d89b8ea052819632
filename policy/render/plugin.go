package render

import (
	"context"

	"github.com/brinemesh/brine/internal/value"
)

// PluginInput is what a renderer that Brine lacks is given.
type PluginInput struct {
	Name, Arguments string // as in the shebang line
	Data            any    // text, or what the renderer before gave
	// Variables are those of a template, without grains, pillar and opts.
	Variables *value.Map
}

// pythonFunction is the renderer py, on the nodes that have it.
const pythonFunction = "extension.render"

// foreign reports whether a renderer that Brine lacks can be had from elsewhere.
func (j *job) foreign(name string) bool {
	return j.Plugin != nil || name == "py" && j.Functions != nil && j.Functions.Has(pythonFunction)
}

func (j *job) runForeign(ctx context.Context, s stage) (err error) {
	variables := j.variables()
	for _, name := range []string{"grains", "pillar", "opts"} {
		variables.Delete(name) // the callee has them
	}
	if j.Plugin != nil {
		j.Data, err = j.Plugin(ctx, PluginInput{Name: s.name, Arguments: s.arguments, Data: j.Data, Variables: variables})
	} else {
		j.Data, err = j.Functions.Call(pythonFunction, []any{j.Data, variables}, nil)
	}
	if err != nil {
		return j.fault(err)
	}
	if j.Data == nil {
		j.Data = &value.Map{}
	}
	return nil
}
