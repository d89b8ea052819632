package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

// source is an entry of ext_pillar. Its fields are its settings, tagged as the
// arguments of [funcs.Define] are.
type source interface {
	// check refuses bad settings, and returns the folders that the source reads.
	check() (folders []string, err error)
	// read returns the source's data, given the pillar so far.
	read(r *run, pillar *value.Map) (merged, error)
}

func newSource(name string) source {
	switch name {
	case "cmd_json":
		return &jsonCommand{}
	case "cmd_yaml":
		return &yamlCommand{}
	case "extra_minion_data_in_pillar":
		return &extraData{}
	case "file_tree":
		return &fileTree{}
	case "git":
		return &gitRemotes{}
	case "gpg":
		return &decryption{}
	case "netbox":
		return &netBox{}
	case "nodegroups":
		return &memberships{}
	case "stack":
		return &stack{}
	}
	return nil
}

// external is a configured source, or the reason why it cannot be used.
type external struct {
	name    string
	source  source
	folders []string
	err     error
}

func externals(opts *value.Map) []external {
	option := opts.Get("ext_pillar")
	entries, ok := value.Items(option)
	isMap := func(entry any) bool { return value.TypeName(entry) == "dict" }
	if !ok && value.Truthy(option) || slices.ContainsFunc(entries, func(entry any) bool { return !isMap(entry) }) {
		return []external{{name: "option", err: errors.New("it must be a list of items such as '- cmd_json: COMMAND'")}}
	}
	var all []external
	for _, entry := range entries {
		for key, settings := range entry.(*value.Map).All() {
			if e := (external{name: value.Str(key)}); !slices.Contains(value.Strings(opts.Get("exclude_ext_pillar")), e.name) {
				e.err = e.configure(settings, hook.On(opts))
				all = append(all, e)
			}
		}
	}
	return all
}

// configure takes a map as named settings, a list as several in order, and
// anything else as the first.
func (e *external) configure(settings any, plugins bool) (err error) {
	if e.source = newSource(e.name); e.source == nil && plugins {
		e.source = &plugin{e.name, settings}
		return nil
	} else if e.source == nil {
		return fmt.Errorf("the source is not one of %s%s", strings.Join(saltconf.PillarSources(), ", "), suggest.Hint(e.name, saltconf.PillarSources()))
	}
	named, isMap := settings.(*value.Map)
	inOrder, isList := value.Items(settings)
	if !isMap && !isList {
		inOrder = []any{settings}
	}
	if err := funcs.Bind(e.source, funcs.ParamsOf(reflect.TypeOf(e.source).Elem()), inOrder, named); err != nil {
		return err
	}
	e.folders, err = e.source.check()
	return err
}

// Folders returns every folder that pillar is compiled from: pillar_roots, the
// root_dir of file_tree and the folders of stack's config files. They are
// shell patterns, with a star for __env__. The error names bad settings of
// ext_pillar.
func Folders(opts *value.Map) ([]string, error) {
	var folders []string
	var errs []error
	for _, dirs := range opts.Map("pillar_roots").All() {
		folders = append(folders, value.Strings(dirs)...)
	}
	roots := slices.Clone(folders)
	for _, e := range externals(opts) {
		if e.err != nil {
			errs = append(errs, fmt.Errorf("ext_pillar %s: %w", e.name, e.err))
		}
		for _, dir := range e.folders {
			if path.IsAbs(dir) {
				folders = append(folders, dir)
				continue
			}
			for _, root := range roots {
				if strings.HasPrefix(path.Clean(dir), "..") {
					folders = append(folders, path.Join(root, dir))
				}
			}
		}
	}
	for i, dir := range folders {
		folders[i] = strings.ReplaceAll(path.Clean(dir), anyEnv, "*")
	}
	slices.Sort(folders)
	return slices.Compact(folders), errors.Join(errs...)
}

// addExternal merges each external source into m in turn.
func (r *run) addExternal(m *merged) {
	for _, e := range externals(r.Opts) {
		var next merged
		err := cmp.Or(e.err, context.Cause(r.ctx))
		if err == nil {
			next, err = e.source.read(r, m.data)
		}
		if err != nil {
			r.failQuietly("Failed to load ext_pillar "+e.name, ": ", err)
		} else if next.data.Len() > 0 {
			r.merge(m, next)
		}
	}
}

// decryption is the source gpg, which decrypts all of the pillar so far.
type decryption struct {
	Args     []any      `arg:"args,rest" help:"Unused, as in Salt."`
	Settings *value.Map `arg:"kwargs,kwargs" help:"Unused, as in Salt."`
}

func (*decryption) check() ([]string, error) { return nil, nil }

func (*decryption) read(r *run, pillar *value.Map) (merged, error) {
	_, err := r.gpg(pillar) // in place
	return merged{}, err
}

// memberships is the source nodegroups.
type memberships struct {
	Key string `arg:"pillar_name" default:"nodegroups" help:"The key under which to list the node's nodegroups."`
}

func (*memberships) check() ([]string, error) { return nil, nil }

func (s *memberships) read(r *run, _ *value.Map) (merged, error) {
	names, err := r.nodegroups(r.Opts.Map("nodegroups").Names())
	return r.single("ext_pillar nodegroups", value.MapOf(s.Key, names)), err
}

// nodegroups returns those of names that are nodegroups which hold the node.
func (r *run) nodegroups(names []string) ([]string, error) {
	var holding []string
	for _, name := range names {
		m, err := target.Compile(name, "nodegroup", target.Options{Nodegroups: r.Opts.Map("nodegroups"), Lenient: true})
		if err != nil {
			return nil, err
		}
		if ok, err := m.Match(r.node()); err != nil {
			return nil, err
		} else if ok {
			holding = append(holding, name)
		}
	}
	return holding, nil
}

// extraData is the source extra_minion_data_in_pillar.
type extraData struct {
	Include any `arg:"include,required" help:"The keys of pass_to_ext_pillars to take, or '*'."`
}

func (s *extraData) check() ([]string, error) {
	if _, isList := value.Items(s.Include); !isList && s.Include != "*" && s.Include != "<all>" {
		return nil, errors.New("include must be '*' or a list of keys")
	}
	return nil, nil
}

func (s *extraData) read(r *run, _ *value.Map) (merged, error) {
	const source = "ext_pillar extra_minion_data_in_pillar"
	if _, isList := value.Items(s.Include); !isList {
		return r.single(source, r.Extra), nil
	}
	taken := merged{data: &value.Map{}}
	for _, key := range value.Strings(s.Include) {
		if v, ok := value.Traverse(r.Extra, key, ":"); ok {
			steps := strings.Split(key, ":")
			taken.replace(r.single(source, value.MapOf(steps[len(steps)-1], v)).under(steps[:len(steps)-1]))
		}
	}
	return taken, nil
}
