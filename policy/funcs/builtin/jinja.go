package builtin

import (
	"fmt"
	"regexp"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

type importArgs struct {
	Path string `arg:"path,required" help:"Path of the file in the state tree."`
}

type loadMapArgs struct {
	importArgs
	Name string `arg:"value,required" help:"Name of a variable that the file sets."`
}

// jinjaFuncs show what an import would give a template.
func jinjaFuncs() []*funcs.Func {
	loader := func(tag, format string) *funcs.Func {
		return funcs.Define("jinja."+tag, "Return the data of a "+format+" template.", func(c *funcs.Call, a importArgs) (any, error) {
			return imported(c, tag+" "+value.Repr(a.Path)+" as result")
		})
	}
	return []*funcs.Func{
		loader("import_yaml", "YAML"), loader("import_json", "JSON"),
		funcs.Define("jinja.load_map", "Return a variable of a template, such as a formula's map.jinja.", func(c *funcs.Call, a loadMapArgs) (any, error) {
			if !regexp.MustCompile(`^[\pL_][\pL\d_]*$`).MatchString(a.Name) {
				return nil, fmt.Errorf("'%s' is not the name of a variable", a.Name)
			}
			return imported(c, "from "+value.Repr(a.Path)+" import "+a.Name+" as result with context")
		}),
	}
}

// imported runs a tag that sets the variable result.
func imported(c *funcs.Call, tag string) (any, error) {
	source := "{% " + tag + " %}{{ result | tojson }}"
	result, err := c.Renderer().Detached().Render(c.Ctx, render.Input{Saltenv: "base", Path: "<import>", Source: []byte(source), Pipeline: "jinja|json"})
	if err != nil {
		return nil, err
	}
	return result.Data, nil
}
