// Package wheel holds Salt's wheel functions, by which salt-api, the reactor and
// orchestrations manage keys. [Funcs] lists them.
package wheel

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

// Master is what the functions need of a master, which acts for the caller that ctx carries.
type Master interface {
	Keys(ctx context.Context) (client.Keys, error)
	ChangeKeys(ctx context.Context, change client.KeysRequest) ([]client.Key, error)
	Nodes(ctx context.Context) ([]client.Node, error)
	// OfferKey records a key as pending, if its id has none.
	OfferKey(ctx context.Context, key client.Key) error
}

type wheel struct{ master Master }

// section is one of Salt's folders of keys.
type section struct {
	name, prefix string
	state        client.KeyState
}

func sections() []section {
	return []section{
		{"minions", "acc", client.KeyAccepted}, {"minions_pre", "pre", client.KeyPending},
		{"minions_rejected", "rej", client.KeyRejected}, {"minions_denied", "den", client.KeyDenied},
	}
}

type matchArgs struct {
	Match any `arg:"match,required" help:"Globs of ids, in a list or with commas between."`
}

type hashArgs struct {
	Hash string `arg:"hash_type" help:"The hash; the config's hash_type unless given."`
}

type fingerArgs struct {
	matchArgs
	hashArgs
}

type listArgs struct {
	Match string `arg:"match,required" help:"accepted, unaccepted, rejected, denied or all."`
}

// Funcs returns the wheel functions.
func Funcs(master Master) []*funcs.Func {
	w := wheel{master}
	match := funcs.Define("key.glob_match", "List the keys that match, by state.", func(c *funcs.Call, a matchArgs) (any, error) {
		return w.show(c.Ctx, byGlob(a.Match), nil)
	})
	return slices.Concat(w.changeFuncs(), w.generateFuncs(), []*funcs.Func{
		match, match.Alias("key.name_match"),
		funcs.Define("key.list", "List the keys in one state.", w.list),
		funcs.Define("key.list_all", "List all keys, by state.", func(c *funcs.Call, _ funcs.None) (any, error) { return w.list(c, listArgs{"all"}) }),
		funcs.Define("key.print", "Return the public keys that match.", func(c *funcs.Call, a matchArgs) (any, error) {
			return w.show(c.Ctx, byGlob(a.Match), asText)
		}),
		funcs.Define("key.finger", "Return the fingerprints of the keys that match.", func(c *funcs.Call, a fingerArgs) (any, error) {
			return w.show(c.Ctx, byGlob(a.Match), a.finger(c))
		}),
		funcs.Define("key.master_key_str", "Return the public key that nodes know as their master's.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return w.showOwn(c.Ctx, asText)
		}),
		funcs.Define("key.finger_master", "Return that key's fingerprint.", func(c *funcs.Call, a hashArgs) (any, error) { return w.showOwn(c.Ctx, a.finger(c)) }),
		funcs.Define("minions.connected", "List the nodes that are connected.", w.connected),
	})
}

// picker picks keys.
type picker func(client.Key) bool

func byGlob(match any) picker {
	patterns := funcs.Words(match)
	return func(key client.Key) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, key.ID) })
	}
}

// detail says something of a public key.
type detail func(pem string) (string, error)

func asText(pem string) (string, error) { return pem, nil }

func (a hashArgs) finger(c *funcs.Call) detail {
	return func(pem string) (string, error) {
		finger, err := saltcrypt.Fingerprint(pem, cmp.Or(a.Hash, c.Opts.Text("hash_type"), "sha256"))
		if err != nil {
			return "", apierr.Invalid("%v", err)
		}
		return finger, nil
	}
}

func idsIn(keys []client.Key, s section, picked picker) (ids []string) {
	for _, key := range keys {
		if key.State == s.state && picked(key) {
			ids = append(ids, key.ID)
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return ids
}

// show gives, for each section that has any, the ids that are picked or else a detail of each.
func (w wheel) show(ctx context.Context, picked picker, about detail) (*value.Map, error) {
	keys, err := w.master.Keys(ctx)
	if err != nil {
		return nil, err
	}
	shown := &value.Map{}
	for _, s := range sections() {
		ids := idsIn(keys.Nodes, s, picked)
		if len(ids) == 0 {
			continue
		}
		if shown.Set(s.name, value.From(ids)); about == nil {
			continue
		}
		details := value.NewMap(len(ids))
		for _, key := range keys.Nodes {
			if key.State == s.state && picked(key) {
				text, err := about(key.PEM)
				if details.Set(key.ID, text); err != nil {
					return nil, err
				}
			}
		}
		shown.Set(s.name, details)
	}
	return shown, nil
}

func (w wheel) list(c *funcs.Call, a listArgs) (any, error) {
	keys, err := w.master.Keys(c.Ctx)
	listed, all := &value.Map{}, strings.HasPrefix(a.Match, "all")
	for _, s := range sections() {
		if all || strings.HasPrefix(a.Match, s.prefix) || s.state == client.KeyPending && strings.HasPrefix(a.Match, "un") {
			listed.Set(s.name, value.From(idsIn(keys.Nodes, s, func(client.Key) bool { return true })))
		}
	}
	if all {
		var files []string
		for _, name := range slices.Sorted(maps.Keys(keys.Masters())) {
			files = append(files, name+".pem", name+".pub")
		}
		listed.Set("local", value.From(files))
	}
	return listed, err
}

func (w wheel) showOwn(ctx context.Context, about detail) (any, error) {
	keys, err := w.master.Keys(ctx)
	own := map[string]any{}
	for name, pem := range keys.Masters() {
		if own[name+".pub"], err = about(pem); err != nil {
			break
		}
	}
	return value.MapOf("local", own), err
}

func (w wheel) connected(c *funcs.Call, _ funcs.None) (any, error) {
	nodes, err := w.master.Nodes(c.Ctx)
	var ids []string
	for _, node := range nodes {
		if node.Up {
			ids = append(ids, node.ID)
		}
	}
	return ids, err
}
