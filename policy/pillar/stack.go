package pillar

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/render"
)

const stackSource = "ext_pillar stack"

// stack is the source stack: config files list YAML files, and each of those
// is a template that sees the ones before it.
type stack struct {
	Configs []any      `arg:"configs,rest" help:"Config files for every node."`
	Chosen  *value.Map `arg:"chosen,kwargs" help:"Config files by the value of grains:KEY, pillar:KEY or opts:KEY."`
}

func (s *stack) check() ([]string, error) {
	configs := value.StrEach(s.Configs)
	for key, choices := range s.Chosen.All() {
		kind, _, hasKey := strings.Cut(value.Str(key), ":")
		byValue, isMap := choices.(*value.Map)
		if !hasKey || !isMap || kind != "grains" && kind != "pillar" && kind != "opts" {
			return nil, fmt.Errorf("'%s' must be grains:KEY, pillar:KEY or opts:KEY, with config files by value below it", value.Str(key))
		}
		for _, listed := range byValue.All() {
			configs = append(configs, oneOrMany(listed)...)
		}
	}
	var folders []string
	for _, config := range configs {
		if !path.IsAbs(config) {
			return nil, fmt.Errorf("the config file '%s' must be an absolute path", config)
		}
		folders = append(folders, path.Dir(config))
	}
	return folders, nil
}

func oneOrMany(v any) []string {
	if _, isList := value.Items(v); isList {
		return value.Strings(v)
	}
	return []string{value.Str(v)}
}

func (s *stack) configs(r *run, pillar *value.Map) ([]string, error) {
	configs := value.StrEach(s.Configs)
	env := r.environment()
	for key, choices := range s.Chosen.All() {
		kind, keys, _ := strings.Cut(value.Str(key), ":")
		v, _ := value.Traverse(map[string]*value.Map{"grains": r.Grains, "pillar": pillar, "opts": r.opts}[kind], keys, ":")
		if name := value.TypeName(v); name == "list" || name == "dict" {
			return nil, fmt.Errorf("%s is a %s, so it cannot choose a config file", value.Str(key), name)
		}
		listed, ok := choices.(*value.Map).Lookup(v)
		if !ok && v == env && isPlainName(env) {
			listed, ok = choices.(*value.Map).Lookup(anyEnv)
		}
		if !ok {
			continue
		}
		for _, config := range oneOrMany(listed) {
			if isPlainName(env) {
				config = strings.ReplaceAll(config, anyEnv, env)
			}
			configs = append(configs, config)
		}
	}
	return configs, nil
}

func (s *stack) read(r *run, pillar *value.Map) (merged, error) {
	configs, err := s.configs(r, pillar)
	stacked := merged{data: &value.Map{}}
	for _, config := range configs {
		if err == nil && r.roots.isFile(config) {
			err = newStackRun(r, config, pillar).addTo(&stacked)
		}
	}
	return stacked, err
}

// stackRun reads one config file and the files that it lists.
type stackRun struct {
	*run
	config, dir string
	templates   render.Renderer
	globals     *value.Map
}

func newStackRun(r *run, config string, pillar *value.Map) *stackRun {
	s := &stackRun{run: r, config: config, dir: path.Dir(config), templates: r.renderer}
	s.templates.Files, s.templates.Pillar = s, pillar
	s.templates.Opts = value.MapOf("allow_undefined", true) // stack uses Jinja's own defaults
	s.globals = value.MapOf(
		"__opts__", r.opts, "__grains__", r.Grains, "__salt__", jinja.Salt(),
		"__stack__", value.MapOf("traverse", jinja.Func("traverse", traverse), "cfg_path", config),
		"minion_id", r.ID, "pillarenv", orNone(r.Pillarenv))
	return s
}

func traverse(args []any, kwargs *value.Map) (any, error) {
	var a struct {
		Data      any    `arg:"data,required" help:"What to look in."`
		Key       string `arg:"key,required" help:"The path to follow."`
		Default   any    `arg:"default" help:"The result if there is nothing there."`
		Delimiter string `arg:"delimiter" default:":" help:"Separates the path's steps."`
	}
	if err := funcs.Bind(&a, funcs.ParamsOf(reflect.TypeOf(a)), args, kwargs); err != nil {
		return nil, err
	}
	if v, ok := value.Traverse(a.Data, a.Key, a.Delimiter); ok {
		return v, nil
	}
	return a.Default, nil
}

// Read serves the files that the stack's templates import.
func (s *stackRun) Read(_ context.Context, _, name string) ([]byte, error) {
	return s.roots.read(path.Join(s.dir, path.Clean("/"+name)))
}

func (s *stackRun) renderFile(file, pipeline string, variables *value.Map) (*render.Result, error) {
	content, err := s.roots.read(file)
	if err != nil {
		return nil, err
	}
	variables.Update(s.globals)
	content = bytes.TrimSuffix(bytes.TrimSuffix(content, []byte("\n")), []byte("\r")) // as plain Jinja does
	return s.templates.Render(s.ctx, render.Input{Saltenv: "base", Path: file, Source: content, Context: variables, Pipeline: pipeline})
}

func (s *stackRun) addTo(stacked *merged) error {
	listing, err := s.renderFile(s.config, "jinja", value.MapOf("stack", stacked.data))
	if err != nil {
		return err
	}
	for _, item := range listedFiles(listing.Data) {
		if !path.IsAbs(item) {
			item = path.Join(s.dir, item)
		}
		for _, file := range s.roots.glob(path.Clean(item)) {
			if !strings.HasPrefix(file, strings.TrimSuffix(s.dir, "/")+"/") {
				return fmt.Errorf("%s lists %s, which is not below its own folder", s.config, file)
			}
			if err := s.addFile(stacked, file); err != nil {
				return err
			}
		}
	}
	return nil
}

// listedFiles reads a config file as a YAML list, or else as one name to a line.
func listedFiles(rendered any) []string {
	text, _ := rendered.(string)
	lines := strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' })
	if v, err := yaml.Load(text); err == nil && value.TypeName(v) == "list" {
		lines = value.Strings(v)
	}
	var names []string
	for _, line := range lines {
		if strings.TrimSpace(line) != "" {
			names = append(names, line)
		}
	}
	return names
}

func (s *stackRun) addFile(stacked *merged, file string) error {
	result, err := s.renderFile(file, "jinja|yaml", value.MapOf("stack", stacked.data, "ymlpath", file))
	if err != nil {
		return err
	}
	data, ok := result.Data.(*value.Map)
	if !ok {
		return nil
	}
	stacked.layers = append(stacked.layers, s.located(stackSource, data, result.Origin).layers...)
	if stacked.data, err = stackMaps(stacked.data, copyOf(data), 0); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}
