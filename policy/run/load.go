package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

func loadSLS(mods any) func(*compile.Compiler) (*compile.High, error) {
	return func(c *compile.Compiler) (*compile.High, error) {
		if opts := c.Call().Opts; opts.Get("saltenv") == nil {
			opts.Set("saltenv", "base")
		}
		return c.Load(c.Select(funcs.Words(mods)...))
	}
}

// noStates is a highstate that has nothing in it, which Salt reports as a failed state.
type noStates string

func (e noStates) Error() string { return string(e) }

func (a treeArgs) loadHighstate(c *compile.Compiler) (*compile.High, error) {
	names, err := c.Top()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, noStates("No Top file or master_tops data matches found. Please see master log for details.")
	}
	if wanted := funcs.Words(a.Whitelist); wanted != nil {
		names = slices.DeleteFunc(names, func(name compile.Name) bool { return !slices.Contains(wanted, name.SLS) })
	}
	high, err := c.Load(names)
	if err == nil && high.Len() == 0 {
		return nil, noStates("No states found for this minion")
	}
	return high, err
}

func (a singleArgs) load(c *compile.Compiler) (*compile.High, error) {
	if !strings.Contains(a.Function, ".") {
		return nil, fmt.Errorf("'%s' is no state function; name one such as file.managed", a.Function)
	}
	args := &value.List{}
	for key, v := range a.Arguments.All() {
		args.Items = append(args.Items, value.MapOf(key, v))
	}
	return c.LoadData("", value.MapOf(a.Name, value.MapOf(a.Function, args)))
}

func (a lowArgs) load(c *compile.Compiler) (*compile.High, error) {
	args := a.Data.Clone()
	for _, key := range []string{"state", "fun", "name"} {
		if _, ok := args.Delete(key); !ok {
			return nil, fmt.Errorf(`missing "%s" data; give a dict such as {state: pkg, fun: installed, name: vim}`, key)
		}
	}
	args.Delete("__id__")
	args.Delete("__sls__")
	args.Delete("__env__")
	return singleArgs{Function: value.Text(a.Data.Get("state")) + "." + value.Text(a.Data.Get("fun")), Name: value.Text(a.Data.Get("name")), Arguments: args}.load(c)
}

func (a templateArgs) loadFile(c *compile.Compiler) (*compile.High, error) {
	path := strings.TrimSuffix(a.Template, ".sls") + ".sls"
	source, err := builtin.ReadSource(c.Call(), path, "base")
	if err != nil {
		return nil, fmt.Errorf("read the template: %w", err)
	}
	return c.LoadSource(path, source)
}

func (a templateArgs) loadText(c *compile.Compiler) (*compile.High, error) {
	return c.LoadSource("", []byte(a.Template))
}
