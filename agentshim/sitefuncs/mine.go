package sitefuncs

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type updateArgs struct {
	Clear     bool `arg:"clear" help:"Drop what the node has shared under other names."`
	Functions any  `arg:"mine_functions" help:"What to share, instead of the option or pillar of that name."`
}

type shareArgs struct {
	Name     string     `arg:"name,required" help:"Function to run, or with mine_function a name for its result."`
	Args     []any      `arg:"args,rest" help:"Its arguments."`
	Settings *value.Map `arg:"kwargs,kwargs" help:"Its keywords, and mine_function, allow_tgt and allow_tgt_type."`
}

type deleteArgs struct {
	Name string `arg:"fun,required" help:"Name under which the data is shared."`
}

// Mine returns the functions that share data.
func Mine(site Masters) []*funcs.Func {
	tell := func(c *funcs.Call, command string, fields ...any) (any, error) {
		_, err := site.Call(c.Ctx, command, value.MapOf(append(fields, "id", c.ID)...))
		return true, err
	}
	return []*funcs.Func{
		funcs.Define("mine.update", "Run the mine functions, and share their results.", func(c *funcs.Call, a updateArgs) (any, error) {
			data, failures := a.gather(c)
			if data == nil {
				return nil, failures
			}
			_, err := tell(c, "_mine", "data", data, "clear", a.Clear)
			return true, errors.Join(err, failures)
		}),
		funcs.Define("mine.send", "Run one function, and share its result.", func(c *funcs.Call, a shareArgs) (any, error) {
			item, err := a.run(c)
			if err != nil {
				return nil, err
			}
			return tell(c, "_mine", "data", value.MapOf(a.Name, item), "clear", false)
		}),
		funcs.Define("mine.delete", "Stop sharing one result.", func(c *funcs.Call, a deleteArgs) (any, error) {
			return tell(c, "_mine_delete", "fun", a.Name)
		}),
		funcs.Define("mine.flush", "Stop sharing anything.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return tell(c, "_mine_flush")
		}),
	}
}

// gather runs every mine function. It returns the results of those that worked,
// or nil if there are no functions.
func (a updateArgs) gather(c *funcs.Call) (data *value.Map, err error) {
	if !value.Truthy(a.Functions) {
		if a.Functions, err = c.Invoke("config.merge", []any{"mine_functions", &value.Map{}}, nil); err != nil || !value.Truthy(a.Functions) {
			return nil, err
		}
	}
	definitions, ok := a.Functions.(*value.Map)
	if names, isList := value.Items(a.Functions); isList {
		definitions = &value.Map{}
		for _, name := range names {
			definitions.Set(name, nil)
		}
	} else if !ok {
		return nil, fmt.Errorf("mine_functions must be a dict or a list, not %s", value.TypeName(a.Functions))
	}
	data = &value.Map{}
	var failures []error
	for name, definition := range definitions.All() {
		if item, err := parseDefinition(value.Str(name), definition).run(c); err != nil {
			failures = append(failures, err)
		} else {
			data.Set(name, item)
		}
	}
	return data, errors.Join(failures...)
}

// parseDefinition reads a dict of keywords, or a list of arguments and such dicts.
func parseDefinition(name string, definition any) shareArgs {
	a := shareArgs{Name: name, Settings: &value.Map{}}
	items, _ := value.Items(definition)
	if keywords, ok := definition.(*value.Map); ok {
		items = []any{keywords}
	}
	for _, item := range items {
		if keywords, ok := item.(*value.Map); ok {
			a.Settings.Update(keywords)
		} else {
			a.Args = append(a.Args, item)
		}
	}
	return a
}

// run returns the item to share: the result, wrapped if only some nodes may read it.
func (a shareArgs) run(c *funcs.Call) (any, error) {
	function, _ := a.Settings.Delete("mine_function")
	readers, _ := a.Settings.Delete("allow_tgt")
	kind, _ := a.Settings.Delete("allow_tgt_type")
	if !value.Truthy(function) {
		function = a.Name
	}
	result, err := c.Invoke(value.Str(function), a.Args, a.Settings)
	if err != nil {
		return nil, fmt.Errorf("the mine function %s failed: %w", a.Name, err)
	}
	if !value.Truthy(readers) {
		return result, nil
	}
	item := value.MapOf("__data__", result, "__saltmine_acl__", 1, "allow_tgt", readers)
	if value.Truthy(kind) {
		item.Set("allow_tgt_type", kind)
	}
	return item, nil
}
