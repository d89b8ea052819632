package nodedata

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/policy/funcs"
)

type bankArgs struct {
	Bank string `arg:"bank,required" help:"A path such as shop/north."`
}

type fetchArgs struct {
	bankArgs
	Key string `arg:"key,required" help:"A name in the bank."`
}

type storeArgs struct {
	fetchArgs
	Data any `arg:"data,required" help:"Any value. It is not kept secret."`
}

type flushArgs struct {
	bankArgs
	Key any `arg:"key" help:"A name in the bank. Without it the whole bank goes."`
}

func (r Runners) bankFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("cache.store", "Keep a value on the masters.", func(c *funcs.Call, a storeArgs) (any, error) {
			if err := a.check(); err != nil {
				return nil, err
			}
			return nil, r.Banks.Put(c.Ctx, a.Bank, a.Key, a.Data)
		}),
		funcs.Define("cache.fetch", "Return a value, or {}. The banks grains and mine have one for each node.", r.fetch),
		funcs.Define("cache.list", "List the keys and banks in a bank.", r.list),
		funcs.Define("cache.flush", "Drop a key or a bank, and say whether it was there.", func(c *funcs.Call, a flushArgs) (any, error) {
			if err := a.check(); err != nil {
				return nil, err
			} else if a.Key == nil {
				return r.Banks.Flush(c.Ctx, a.Bank)
			}
			return r.Banks.Delete(c.Ctx, a.Bank, value.Str(a.Key))
		}),
	}
}

// check refuses the banks in which Salt keeps its own data.
func (a bankArgs) check() error {
	top, _, _ := strings.Cut(strings.Trim(a.Bank, "/"), "/")
	if slices.Contains([]string{"grains", "pillar", "mine", "minions", "keys", "denied_keys", "tokens"}, top) {
		return apierr.Invalid("the bank %s is the masters' own: use cache.grains, cache.pillar, cache.mine, cache.clear_all or salt-key", top)
	}
	return nil
}

// nodeBank gives the runner that reads a bank whose keys are nodes, or nil.
func (r Runners) nodeBank(bank string) func(*funcs.Call, selectArgs) (any, error) {
	switch bank {
	case "grains":
		return r.heldGrains
	case "mine":
		return r.heldMine
	}
	return nil
}

func (r Runners) fetch(c *funcs.Call, a fetchArgs) (any, error) {
	if read := r.nodeBank(a.Bank); read != nil {
		held, err := read(c, selectArgs{value.NewList(a.Key), "list"})
		byID, _ := held.(*value.Map)
		return byID.Map(a.Key).Clone(), err
	}
	if v := r.Banks.Get(a.Bank, a.Key); v != nil {
		return v.Unpack()
	}
	return &value.Map{}, a.check()
}

func (r Runners) list(c *funcs.Call, a bankArgs) (any, error) {
	if r.nodeBank(a.Bank) != nil {
		_, ids, err := r.choose(c.Ctx, selectArgs{})
		return ids, err
	}
	return r.Banks.List(a.Bank), a.check()
}
