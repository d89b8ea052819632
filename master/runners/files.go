package runners

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/policy/funcs"
)

type backendArgs struct {
	Backend any `arg:"backend" help:"The file server's backends: roots, gitfs or both."`
}

type envArgs struct {
	Env string `arg:"saltenv" default:"base" help:"The environment."`
	backendArgs
}

func (r *Runners) fileFuncs() []*funcs.Func {
	list := func(name, doc string, part func(endpoint.Listing) any) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a envArgs) (any, error) {
			files, err := r.files(c, a.backendArgs)
			if err != nil {
				return nil, err
			}
			return part(files.List(a.Env, "")), nil
		})
	}
	// Salt's caches and locks do not exist here, so a rescan is all that these runners can mean.
	rescan := func(name, doc string, result any) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a backendArgs) (any, error) {
			_, err := r.files(c, a)
			return result, err
		})
	}
	return []*funcs.Func{
		funcs.Define("fileserver.envs", "List the file server's environments.", func(c *funcs.Call, a backendArgs) (any, error) {
			files, err := r.files(c, a)
			if err != nil {
				return nil, err
			}
			return slices.Sorted(slices.Values(files.Envs())), nil
		}),
		list("fileserver.file_list", "List an environment's files.", func(l endpoint.Listing) any { return l.Files }),
		list("fileserver.dir_list", "List an environment's folders.", func(l endpoint.Listing) any { return l.Dirs }),
		list("fileserver.empty_dir_list", "List an environment's empty folders.", func(l endpoint.Listing) any { return l.EmptyDirs }),
		list("fileserver.symlink_list", "List an environment's links and their targets.", func(l endpoint.Listing) any { return l.Links }),
		list("fileserver.clear_file_list_cache", "Rescan the file server's sources. Lists are never stale, so none is cleared.", func(endpoint.Listing) any { return value.NewMap(0) }),
		rescan("fileserver.clear_cache", "Rescan the file server's sources, which have no cache.", "No cache was cleared"),
		rescan("fileserver.lock", "Rescan the file server's sources, which take no locks.", "No locks were set"),
		rescan("fileserver.clear_lock", "Rescan the file server's sources, which take no locks.", "No locks were removed"),
	}
}

func (r *Runners) files(c *funcs.Call, a backendArgs) (*tree.Tree, error) {
	return r.master.Files(c.Ctx, funcs.Words(a.Backend)...)
}

type syncArgs struct {
	Envs any `arg:"saltenv" default:"base" help:"The environments to look in."`
}

// The kinds of Python extension that Salt's sync_all copies to a master. Nodes have no use for the first.
const (
	masterKinds = "clouds runners wheel queues pillar cache fileserver tops tokens wrapper roster"
	sharedKinds = "modules states grains renderers returners output proxymodules engines thorium utils sdb serializers executors"
)

// syncFuncs let scripts that sync out of habit go on, and stop those that would lose an extension.
func (r *Runners) syncFuncs() []*funcs.Func {
	kinds := strings.Fields(masterKinds + " " + sharedKinds)
	all := []*funcs.Func{
		funcs.Define("saltutil.sync_all", "Copy nothing, as masters load no Python; fail if there are extensions that only a master could use.", func(c *funcs.Call, a syncArgs) (any, error) {
			synced := value.NewMap(len(kinds))
			for _, kind := range kinds {
				synced.Set(kind, value.NewList())
			}
			return synced, r.refuseExtensions(c, a, strings.Fields(masterKinds)...)
		}),
	}
	for _, kind := range kinds {
		all = append(all, funcs.Define("saltutil.sync_"+kind, "Copy nothing, as masters load no Python; fail if there is any in _"+kind+".", func(c *funcs.Call, a syncArgs) (any, error) {
			return value.NewList(), r.refuseExtensions(c, a, kind)
		}))
	}
	return all
}

func (r *Runners) refuseExtensions(c *funcs.Call, a syncArgs, kinds ...string) error {
	files, err := r.master.Files(c.Ctx)
	if err != nil {
		return err
	}
	for _, env := range funcs.Words(a.Envs) {
		for _, kind := range kinds {
			for _, name := range files.List(env, "_"+kind).Files {
				if strings.HasPrefix(name, "_"+kind+"/") && strings.HasSuffix(name, ".py") {
					return apierr.Invalid("%s (in %s) cannot be synced: the masters load Python only under brine_plugins: salt. For nodes, use `salt '*' saltutil.sync_all`", name, env)
				}
			}
		}
	}
	return nil
}
