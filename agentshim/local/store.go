package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/agentshim/runlock"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const maxStore = 16 << 20

// store is a file that holds a dict, which several processes may edit.
type store string

// datastoreOf is Salt's own file, with what the module data keeps and a masterless mine.
func datastoreOf(n *funcs.Node) store {
	return store(filepath.Join(n.Opts.Text("cachedir"), "datastore"))
}

// read gives an empty dict even beside an error.
func (s store) read() (*value.Map, error) {
	packed, err := os.ReadFile(string(s))
	var data *value.Map
	if err == nil {
		data, err = value.Packed(packed).Map()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &value.Map{}, fmt.Errorf("read %s: %w", s, err)
	}
	return data.Clone(), nil
}

func (s store) edit(c *funcs.Call, change func(*value.Map)) error {
	release, err := runlock.Take(c.Ctx, string(s)+"-editors", runlock.Run{Function: "edit", JID: "0", PID: os.Getpid()}, runlock.MaxQueue)
	if err != nil {
		return err
	}
	defer release()
	data, err := s.read()
	if err != nil {
		return err
	}
	change(data)
	packed, err := value.Pack(data)
	if err == nil && len(packed) > maxStore {
		err = fmt.Errorf("%s would hold more than %d MiB", s, maxStore>>20)
	}
	if err != nil {
		return err
	}
	return datadir.WriteFile(string(s), packed, 0o600)
}

type keyArgs struct {
	Key     any `arg:"key,required" help:"The key."`
	Default any `arg:"default" help:"What to return if there is none."`
}

type updateArgs struct {
	Key   any `arg:"key,required" help:"The key."`
	Value any `arg:"value,required" help:"Its value."`
}

type swapArgs struct {
	updateArgs
	Old any `arg:"old_value,required" help:"The value that it must have."`
}

func (a keyArgs) in(data *value.Map) any {
	if v, ok := data.Lookup(a.Key); ok {
		return v
	}
	return a.Default
}

// dataFuncs are Salt's module data.
func dataFuncs() []*funcs.Func {
	items := funcs.Define("data.items", "Return all that the node has stored.", func(c *funcs.Call, _ funcs.None) (any, error) { return datastoreOf(c.Node).read() })
	return []*funcs.Func{
		items, items.Alias("data.load"),
		funcs.Define("data.keys", "List the stored keys.", func(c *funcs.Call, _ funcs.None) (any, error) {
			data, err := datastoreOf(c.Node).read()
			return data.Keys(), err
		}),
		funcs.Define("data.get", "Return a stored value.", func(c *funcs.Call, a keyArgs) (any, error) {
			data, err := datastoreOf(c.Node).read()
			return a.in(data), err
		}),
		funcs.Define("data.has_key", "Tell whether a key is stored.", func(c *funcs.Call, a keyArgs) (any, error) {
			data, err := datastoreOf(c.Node).read()
			return data.Has(a.Key), err
		}),
		funcs.Define("data.update", "Store a value on the node.", func(c *funcs.Call, a updateArgs) (any, error) {
			return true, datastoreOf(c.Node).edit(c, func(data *value.Map) { data.Set(a.Key, a.Value) })
		}),
		funcs.Define("data.cas", "Replace a stored value if it is as expected.", func(c *funcs.Call, a swapArgs) (swapped any, err error) {
			err = datastoreOf(c.Node).edit(c, func(data *value.Map) {
				old, ok := data.Lookup(a.Key)
				if swapped = ok && value.Equal(old, a.Old); swapped == true {
					data.Set(a.Key, a.Value)
				}
			})
			return swapped, err
		}),
		funcs.Define("data.pop", "Remove a stored value, and return it.", func(c *funcs.Call, a keyArgs) (old any, err error) {
			err = datastoreOf(c.Node).edit(c, func(data *value.Map) {
				old = a.in(data)
				data.Delete(a.Key)
			})
			return old, err
		}),
		funcs.Define("data.clear", "Remove all that is stored.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return true, os.RemoveAll(string(datastoreOf(c.Node)))
		}),
	}
}
