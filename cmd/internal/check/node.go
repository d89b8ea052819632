package check

import (
	"context"
	"crypto/rand"
	_ "embed" // for the grains
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/grains"
	"github.com/brinemesh/brine/agentshim/local"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/compile/show"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/lint"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/render"
)

//go:embed grains.yaml
var sampleGrains string

// node makes the node for which the tree is compiled, without its pillar.
func (o *options) node(ctx context.Context) (*funcs.Node, error) {
	conf, err := o.config()
	if err != nil {
		return nil, err
	}
	var node *funcs.Node
	if o.host {
		node, err = local.Host(ctx, conf, local.Table(), nil)
	} else {
		node, err = sampleNode(conf)
	}
	if err != nil {
		return nil, err
	}
	if o.grains != "" {
		given, err := grains.ReadFile(o.grains)
		if err != nil {
			return nil, err
		}
		node.Grains.Update(given)
	}
	node.Opts.Update(value.MapOf("grains", node.Grains, "pillar", node.Pillar))
	node.Mine = lint.NoMine{}
	node.Engine.Decrypt = func(data any) (any, error) { return data, nil } // CI has no keys
	node.Files, err = local.NewRoots(conf.Files)
	return node, err
}

func (o *options) config() (*saltconf.Minion, error) {
	settings := []saltconf.Setting{
		{Key: "id", Value: o.id},
		{Key: "file_roots", Value: baseRoots(append([]string{o.states}, o.roots...)...)},
		{Key: "pillar_roots", Value: baseRoots(o.pillar)},
		{Key: "config_dir", Value: saltconf.DefaultDir}, // for templates; no file there is read
		{Key: "conf_file", Value: saltconf.DefaultDir + "/minion"},
		{Key: "pillar_safe_render_error", Value: false},
	}
	for _, setting := range o.settings {
		key, text, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--set: '%s' is not of the form KEY=VALUE", setting)
		}
		settings = append(settings, saltconf.Setting{Key: key, Value: saltargs.Value(text)})
	}
	return saltconf.ReadMinion("", settings...)
}

// baseRoots is file_roots or pillar_roots for folders whose names are no globs.
func baseRoots(dirs ...string) *value.Map {
	var patterns []string
	for _, dir := range dirs {
		if whole, err := filepath.Abs(dir); err == nil && dir != "" {
			patterns = append(patterns, strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(whole))
		}
	}
	return value.MapOf("base", patterns)
}

// sampleNode is the same on every machine, and cannot touch the one it is on.
func sampleNode(conf *saltconf.Minion) (*funcs.Node, error) {
	data, err := yaml.Load(sampleGrains)
	if err != nil {
		return nil, err
	}
	facts := data.(*value.Map)
	facts.Update(grains.Identity(conf.Opts))
	host, domain, _ := strings.Cut(conf.ID, ".")
	facts.Update(value.MapOf("fqdn", conf.ID, "host", host, "domain", domain, "nodename", host, "localhost", host))
	return &funcs.Node{
		ID: conf.ID, Grains: facts, Pillar: &value.Map{}, Opts: conf.Opts, Table: funcs.NewTable(builtin.All(), show.All()),
		Engine: render.Renderer{Host: jinja.Host{Now: time.Now, Random: rand.Reader}, Cache: jinja.NewCache()},
	}, nil
}

// addPillar compiles the node's pillar, and checks the pillar's files.
func (o *options) addPillar(ctx context.Context, node *funcs.Node, report *lint.Report) error {
	info, err := os.Stat(o.pillar)
	switch {
	case err != nil:
		return fmt.Errorf("read the pillar: %w", err)
	case !info.IsDir():
		return o.addPillarFile(ctx, node)
	case !exists(o.pillar, "top.sls"):
		return fmt.Errorf("%s has no top.sls; name the folder that has, or one SLS", o.pillar)
	}
	compiler := &pillar.Compiler{
		Opts: node.Opts, Disk: os.DirFS("/"), Decrypt: node.Engine.Decrypt, Table: node.Table, Files: node.Files, Mine: node.Mine,
		Host: node.Engine.Host, Cache: node.Engine.Cache,
	}
	result := compiler.Compile(ctx, pillar.Request{ID: node.ID, Grains: node.Grains})
	result.Data.Delete(pillar.ErrorsKey)
	node.Pillar.Update(result.Data)
	report.PillarFailed(result.Err, "base", node.Table)
	reader := node.Copy()
	if reader.Files, err = filesIn(o.pillar); err != nil {
		return err
	}
	return report.CheckPillar(reader.NewCall(ctx), "base")
}

func (o *options) addPillarFile(ctx context.Context, node *funcs.Node) (err error) {
	renderer := node.NewCall(ctx).Renderer()
	if renderer.Files, err = filesIn(filepath.Dir(o.pillar)); err != nil {
		return err
	}
	result, err := renderer.Render(ctx, render.Input{Saltenv: "base", Path: filepath.Base(o.pillar)})
	if err != nil {
		return fmt.Errorf("render the pillar: %w", err)
	}
	data, ok := result.Data.(*value.Map)
	if !ok && result.Data != nil {
		return fmt.Errorf("the pillar %s is a %s, not a dict", o.pillar, value.TypeName(result.Data))
	}
	node.Pillar.Update(data)
	return nil
}

func filesIn(dir string) (*local.Roots, error) {
	return local.NewRoots(saltconf.Files{FileRoots: saltconf.Roots{{Env: "base", Dirs: []string{dir}}}, FileserverFollowSymlinks: true})
}
