package extension

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

var (
	// kinds are those that run here. Each is in the tree's folder of that name, after an underscore.
	kinds = []string{"modules", "states", "grains", "utils", "returners", "beacons"}
	// otherKinds are the rest of what saltutil.sync_all reports on.
	otherKinds = strings.Fields("clouds engines executors log_handlers matchers output proxymodules renderers resources sdb serializers thorium")
	// masterKinds are reported on by a masterless node only.
	masterKinds = []string{"pillar", "tops", "wrapper"}
)

// KindOf tells of what kind of extension a file of a tree is part, if of any, and
// whether the agent runs that kind.
func KindOf(file string) (kind string, runs bool) {
	folder, _, _ := strings.Cut(file, "/")
	kind, marked := strings.CutPrefix(folder, "_")
	runs = slices.Contains(kinds, kind)
	if ext := path.Ext(file); !marked || ext != ".py" && ext != PluginSuffix || !runs && !slices.Contains(otherKinds, kind) {
		return "", false
	}
	return kind, runs
}

type syncArgs struct {
	Saltenv    any  `arg:"saltenv" help:"Environments to take them from; those of the node's top files unless given."`
	Refresh    bool `arg:"refresh" default:"true" help:"After grains, refresh the agent's grains and pillar."`
	Whitelist  any  `arg:"extmod_whitelist" help:"Take only these: names with commas between, or a dict of lists by kind."`
	Blacklist  any  `arg:"extmod_blacklist" help:"Leave these out."`
	CleanCache any  `arg:"clean_pillar_cache" help:"Makes no difference: pillar is always rendered anew."`
}

type reloadArgs struct {
	Async any `arg:"async,keyword" help:"Makes no difference: it always waits."`
}

type renderArgs struct {
	Source  string     `arg:"source,required" help:"Python that defines run()."`
	Context *value.Map `arg:"context" help:"Its global variables."`
}

// Funcs returns the functions that sync and describe extensions.
func Funcs() []*funcs.Func {
	reload := funcs.Define("saltutil.refresh_modules", "Load the extensions anew.", func(c *funcs.Call, _ reloadArgs) (any, error) {
		return true, load(c)
	})
	all := []*funcs.Func{
		reload, reload.Alias("sys.reload_modules"),
		funcs.Define("saltutil.sync_all", "Copy the tree's extensions to the node, and list those that changed.", syncAll),
		funcs.Define("saltutil.list_extmods", "List the extensions that the node has.", listExtensions),
		funcs.Define("extension.faults", "Tell why extensions did not load.", func(c *funcs.Call, _ funcs.None) (any, error) {
			faults, listed := readManifest(c).Faults, &value.Map{}
			for _, file := range slices.Sorted(maps.Keys(faults)) {
				listed.Set(file, faults[file])
			}
			return listed, nil
		}),
		funcs.Define("extension.render", "Return what the run() of some Python returns, as the renderer py does.", func(c *funcs.Call, a renderArgs) (any, error) {
			return ask(c, python, value.MapOf("op", "render", "source", a.Source, "context", a.Context.Clone()), nil)
		}),
	}
	for _, kind := range kinds {
		all = append(all, funcs.Define("saltutil.sync_"+kind, "Copy the tree's _"+kind+" to the node, and list those that changed.",
			func(c *funcs.Call, a syncArgs) (any, error) {
				changed, err := a.sync(c, kind)
				return changed.Get(kind), err
			}))
	}
	return all
}

func syncAll(c *funcs.Call, a syncArgs) (any, error) {
	changed, err := a.sync(c, kinds...)
	if err != nil {
		return nil, err
	}
	others := otherKinds
	if c.Opts.Text("file_client") == "local" {
		others = slices.Concat(others, masterKinds)
	}
	for _, kind := range others {
		changed.Set(kind, value.NewList())
	}
	return changed, nil
}

// sync makes the node's copies of some kinds match the tree, and lists by kind
// those that it wrote.
func (a syncArgs) sync(c *funcs.Call, some ...string) (*value.Map, error) {
	envOf, err := a.survey(c)
	if err != nil {
		return nil, err
	}
	changed := &value.Map{}
	for _, kind := range some {
		written, err := a.copyKind(c, kind, envOf)
		if err != nil {
			return nil, fmt.Errorf("sync the %s: %w", kind, err)
		}
		changed.Set(kind, value.From(written))
	}
	if err := load(c); err != nil {
		return nil, err
	}
	if _, has := c.Table.Lookup("saltutil.refresh_grains"); has && changed.Has("grains") && (a.Refresh || value.Truthy(changed.Get("grains"))) {
		_, err = c.Invoke("saltutil.refresh_grains", nil, value.MapOf("refresh_pillar", a.Refresh))
	}
	return changed, err
}

// survey finds the tree's extensions, each with the last environment that has it.
func (a syncArgs) survey(c *funcs.Call) (map[string]string, error) {
	if c.Files == nil {
		return nil, funcs.ErrNoFiles
	}
	envs := funcs.Words(a.Saltenv)
	if envs == nil {
		top, _ := c.Apart().Invoke("state.show_top", nil, value.MapOf("force", true)) // it may need an extension
		if byEnv, _ := top.(*value.Map); byEnv.Len() > 0 {
			envs = byEnv.Names()
		} else {
			envs = []string{cmp.Or(c.Opts.Text("saltenv"), "base")}
		}
	}
	envOf := map[string]string{}
	for _, env := range envs {
		files, err := c.Files.List(c.Ctx, env)
		if err != nil {
			return nil, fmt.Errorf("list the files of saltenv '%s': %w", env, err)
		}
		for _, file := range files {
			if kind, runs := KindOf(file); runs && filepath.IsLocal(file) {
				envOf[file] = env
			} else if kind != "" {
				c.Logger().Warn("The agent does not run this kind of extension", "file", file)
			}
		}
	}
	return envOf, nil
}

func (a syncArgs) copyKind(c *funcs.Call, kind string, envOf map[string]string) (written []string, err error) {
	dir, kept := filepath.Join(folderOf(c.Opts), kind), map[string]bool{}
	for _, file := range slices.Sorted(maps.Keys(envOf)) {
		within, ok := strings.CutPrefix(file, "_"+kind+"/")
		if !ok || !a.wants(c, kind, dotted(within)) {
			continue
		}
		kept[within] = true
		data, err := c.Files.Read(c.Ctx, envOf[file], file)
		if err != nil {
			return nil, err
		}
		target := filepath.Join(dir, filepath.FromSlash(within))
		if old, err := os.ReadFile(target); err == nil && bytes.Equal(old, data) {
			continue
		}
		if err := errors.Join(datadir.MkdirAll(filepath.Dir(target)), datadir.WriteFile(target, data, 0o700)); err != nil {
			return nil, err
		}
		written = append(written, kind+"."+dotted(within))
	}
	for _, file := range filesIn(dir) {
		if !kept[file] && c.Opts.Get("clean_dynamic_modules") != false {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file)))
		}
	}
	return written, err
}

func (a syncArgs) wants(c *funcs.Call, kind, name string) bool {
	listed := func(given any, option string) (applies, has bool) {
		if given == nil {
			given = c.Opts.Get(option)
		}
		if byKind, ok := given.(*value.Map); ok {
			given = byKind.Get(kind)
		}
		return given != nil, slices.Contains(funcs.Words(given), name)
	}
	selective, chosen := listed(a.Whitelist, "extmod_whitelist")
	_, barred := listed(a.Blacklist, "extmod_blacklist")
	return (chosen || !selective) && !barred
}

// load has the programs describe themselves anew, and attaches what they offer.
func load(c *funcs.Call) error {
	poolOf(c).StopAll() // they hold the old code
	if err := os.Remove(filepath.Join(folderOf(c.Opts), manifestFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	Attach(c)
	return nil
}

func listExtensions(c *funcs.Call, _ funcs.None) (any, error) {
	all := &value.Map{}
	for _, kind := range kinds {
		var names []string
		for _, file := range filesIn(filepath.Join(folderOf(c.Opts), kind)) {
			names = append(names, dotted(file))
		}
		if names != nil {
			all.Set(kind, value.From(names))
		}
	}
	return all, nil
}

// filesIn lists the extensions in a folder, which need not exist.
func filesIn(dir string) (files []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(file string, _ fs.DirEntry, err error) error {
		if ext := path.Ext(file); ext == ".py" || ext == PluginSuffix {
			files = append(files, file)
		}
		return err
	})
	return files
}

func dotted(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ".")
}
