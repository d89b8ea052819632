package wheel

import (
	"context"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

type acceptArgs struct {
	Match    any  `arg:"match,required" help:"Globs of ids; for accept_dict, lists of ids by state."`
	Rejected bool `arg:"include_rejected" help:"Also accept rejected keys."`
	Denied   bool `arg:"include_denied" help:"Also accept denied keys."`
}

type rejectArgs struct {
	Match    any  `arg:"match,required" help:"Globs of ids; for reject_dict, lists of ids by state."`
	Accepted bool `arg:"include_accepted" help:"Also reject accepted keys."`
	Denied   bool `arg:"include_denied" help:"Also reject denied keys."`
}

type states = map[client.KeyState]bool

func (w wheel) changeFuncs() (all []*funcs.Func) {
	for _, suffix := range []string{"", "_dict"} {
		change := func(c *funcs.Call, action string, match any, from states) (any, error) {
			if suffix == "" {
				return w.change(c.Ctx, action, from, byGlob(match), byGlob(match))
			}
			return w.changeListed(c.Ctx, action, from, match)
		}
		all = append(all,
			funcs.Define("key.accept"+suffix, "Accept pending keys, and list where the keys that match then stand.", func(c *funcs.Call, a acceptArgs) (any, error) {
				return change(c, "accept", a.Match, states{client.KeyPending: true, client.KeyRejected: a.Rejected, client.KeyDenied: a.Denied})
			}),
			funcs.Define("key.reject"+suffix, "Reject pending keys, and list where the keys that match then stand.", func(c *funcs.Call, a rejectArgs) (any, error) {
				return change(c, "reject", a.Match, states{client.KeyPending: true, client.KeyAccepted: a.Accepted, client.KeyDenied: a.Denied})
			}),
			funcs.Define("key.delete"+suffix, "Delete keys.", func(c *funcs.Call, a matchArgs) (any, error) {
				return change(c, "delete", a.Match, nil)
			}))
	}
	return all
}

// change acts on the picked keys that are in one of some states, or with nil in any.
func (w wheel) change(ctx context.Context, action string, from states, picked, shown picker) (any, error) {
	keys, err := w.master.Keys(ctx)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(keys.Nodes, func(key client.Key) bool { return !picked(key) || from != nil && !from[key.State] })
	if _, err := w.master.ChangeKeys(ctx, client.KeysRequest{Action: action, Keys: chosen}); err != nil {
		return nil, err
	}
	return w.show(ctx, shown, nil)
}

func (w wheel) changeListed(ctx context.Context, action string, from states, match any) (any, error) {
	lists, ok := match.(*value.Map)
	if !ok {
		return nil, apierr.Invalid("match must be a dict such as {minions_pre: [web1]}, not %s", value.TypeName(match))
	}
	named, listed := map[string]bool{}, map[client.Key]bool{}
	for _, s := range sections() {
		for _, id := range funcs.Words(lists.Get(s.name)) {
			named[id], listed[client.Key{ID: id, State: s.state}] = true, true
		}
	}
	return w.change(ctx, action, from,
		func(key client.Key) bool { return listed[client.Key{ID: key.ID, State: key.State}] },
		func(key client.Key) bool { return named[key.ID] })
}

type generateArgs struct {
	ID   string `arg:"id_" help:"The node that the key is for."`
	Bits int    `arg:"keysize" default:"2048" help:"The key's size."`
}

type seedArgs struct {
	generateArgs
	Force bool   `arg:"force" help:"Replace the id's key, if it has one."`
	Site  string `arg:"site,keyword" help:"The node's site, where there are several."`
}

func (w wheel) generateFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("key.gen", "Return a new key pair.", func(_ *funcs.Call, a generateArgs) (any, error) { return a.generate() }),
		funcs.Define("key.gen_accept", "Return a new key pair, and accept it for an id; nothing if that id has a key.", w.seed),
	}
}

func (a generateArgs) generate() (*value.Map, error) {
	const most = 8192
	if a.Bits < saltcrypt.DefaultBits || a.Bits > most {
		return nil, apierr.Invalid("keysize must be from %d to %d", saltcrypt.DefaultBits, most)
	}
	private, public, err := saltcrypt.Generate(a.Bits)
	return value.MapOf("priv", private, "pub", public), err
}

func (w wheel) seed(c *funcs.Call, a seedArgs) (any, error) {
	if err := endpoint.CheckID(a.ID); err != nil {
		return nil, apierr.Invalid("id_: %v", err)
	}
	keys, err := w.master.Keys(c.Ctx)
	if err != nil {
		return nil, err
	}
	sites := slices.Sorted(maps.Keys(keys.Sites))
	if a.Site == "" && len(sites) == 1 {
		a.Site = sites[0]
	} else if !slices.Contains(sites, a.Site) {
		return nil, apierr.Invalid("give the node's site, which is one of %q", sites)
	}
	old := slices.DeleteFunc(keys.Nodes, func(key client.Key) bool { return key.ID != a.ID || key.State == client.KeyDenied })
	if len(old) > 0 && !a.Force {
		return &value.Map{}, nil
	}
	pair, err := a.generate()
	if err != nil {
		return nil, err
	}
	return pair, w.replace(c.Ctx, old, client.Key{ID: a.ID, State: client.KeyPending, Site: a.Site, PEM: pair.Text("pub")})
}

func (w wheel) replace(ctx context.Context, old []client.Key, key client.Key) error {
	if _, err := w.master.ChangeKeys(ctx, client.KeysRequest{Action: "delete", Keys: old}); err != nil {
		return err
	}
	if err := w.master.OfferKey(ctx, key); err != nil {
		return err
	}
	accepted, err := w.master.ChangeKeys(ctx, client.KeysRequest{Action: "accept", Keys: []client.Key{key}})
	if err == nil && len(accepted) == 0 {
		err = apierr.Conflict("a node or a device holds the id %s: see `salt-key -L`", key.ID)
	}
	return err
}
