package saltconf

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// maxFiles is the number of files that one config may include.
const maxFiles = 10_000

// reader gathers the files of one config.
type reader struct {
	lenient  bool     // pass over files that this user may not read
	open     []string // the chain of includes being read
	files    int
	warnings []error
}

// read merges dir's main file, its includes and the settings. An empty dir has no files.
func (r *reader) read(dir, name string, settings []Setting) (Config, error) {
	c := emptyConfig()
	if dir != "" {
		var err error
		if c, err = r.folder(dir, name); err != nil {
			return Config{}, err
		}
	}
	for _, s := range settings {
		c.Opts.Set(s.Key, value.From(s.Value))
		c.origins[s.Key] = nil
	}
	c.Warnings = r.warnings
	return c, nil
}

func emptyConfig() Config { return Config{Opts: &value.Map{}, origins: map[string]*file{}} }

func (r *reader) folder(dir, name string) (Config, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Config{}, err
	}
	if !r.lenient && dir != DefaultDir && !isDir(dir) {
		return Config{}, &Error{File: dir, Msg: "no such config folder; name the folder that holds the file '" + name + "'"}
	}
	path := filepath.Join(dir, name)
	c, err := r.file(path)
	if err != nil {
		return Config{}, err
	}
	if !c.Opts.Has("default_include") {
		c.Opts.Set("default_include", name+".d/*.conf")
	}
	r.open = []string{path}
	main := Config{Opts: c.Opts.Clone(), origins: maps.Clone(c.origins)}
	for _, key := range []string{"default_include", "include"} {
		included, err := r.includes(main, key, path)
		if err != nil {
			return Config{}, err
		}
		c.override(included)
	}
	c.Dir = dir
	c.Opts.Set("conf_file", path)
	c.Opts.Set("config_dir", dir)
	return c, nil
}

// file reads one file, without its includes. A missing file is an empty one.
func (r *reader) file(path string) (Config, error) {
	c := emptyConfig()
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) || r.lenient && errors.Is(err, fs.ErrPermission) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	data, err := yaml.Load(text)
	if bad, ok := errors.AsType[*yaml.Error](err); ok {
		return c, &Error{File: path, Line: bad.Line, Msg: bad.Msg}
	}
	r.warnOfSpaces(path, text)
	if !value.Truthy(data) {
		return c, nil
	}
	opts, ok := data.(*value.Map)
	if !ok {
		return c, &Error{File: path, Line: 1, Msg: "expected lines of the form 'option: value', found " + describe(data)}
	}
	c.Opts = opts
	f := &file{path: path, text: text}
	for key := range opts.All() {
		c.origins[value.Str(key)] = f
	}
	return c, nil
}

// warnOfSpaces finds the no-break spaces that change what a file means.
func (r *reader) warnOfSpaces(path, text string) {
	if !strings.Contains(text, yaml.NoBreakSpace) {
		return
	}
	if doc, err := yaml.Parse(text); err == nil {
		for _, trap := range doc.Traps {
			if trap.Kind == yaml.TrapSpace {
				r.warnings = append(r.warnings, &Error{File: path, Line: trap.Line, Msg: trap.String()})
			}
		}
	}
}

func readText(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", &Error{File: path, Msg: "not a regular file"}
	case info.Size() > yaml.MaxBytes:
		return "", &Error{File: path, Msg: fmt.Sprintf("larger than %d MiB", yaml.MaxBytes>>20)}
	}
	data, err := os.ReadFile(path)
	return textfile.Clean(data), err
}

// includes reads the files that key names in the file at from. As in Salt, they
// merge deeply with each other, but replace the options of the file that includes them.
func (r *reader) includes(parent Config, key, from string) (Config, error) {
	all := emptyConfig()
	patterns, err := toStrings(parent.Opts.Get(key))
	if err != nil {
		return all, parent.Errorf(key, "%v", err)
	}
	for _, pattern := range patterns {
		paths := includedFiles(pattern, filepath.Dir(from))
		if len(paths) == 0 && key == "include" {
			r.warnings = append(r.warnings, parent.Errorf(key, "%s matches no files", pattern))
		}
		for _, path := range paths {
			if slices.Contains(r.open, path) {
				return all, parent.Errorf(key, "%s includes itself", path)
			}
			if r.files++; r.files > maxFiles {
				return all, parent.Errorf(key, "more than %d files are included", maxFiles)
			}
			c, err := r.included(path)
			if err != nil {
				return all, err
			}
			all.Opts = merged(all.Opts, c.Opts).(*value.Map)
			maps.Copy(all.origins, c.origins)
		}
	}
	return all, nil
}

func (r *reader) included(path string) (Config, error) {
	c, err := r.file(path)
	if err != nil {
		return c, err
	}
	r.open = append(r.open, path)
	inner, err := r.includes(c, "include", path)
	r.open = r.open[:len(r.open)-1]
	c.override(inner)
	return c, err
}

func (c *Config) override(other Config) {
	c.Opts.Update(other.Opts)
	maps.Copy(c.origins, other.origins)
}

func includedFiles(pattern, dir string) []string {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			pattern = filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	return slices.DeleteFunc(expand(pattern), isDir)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// expand returns the paths that match a shell pattern, in order. Like the
// shell's, a wildcard passes over hidden files, such as an editor's.
func expand(pattern string) []string {
	paths, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^")) // a bad pattern matches nothing
	if strings.HasPrefix(filepath.Base(pattern), ".") {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") })
}

// merged returns later over earlier, with maps merged and lists joined. It
// changes neither, as YAML aliases may share them.
func merged(earlier, later any) any {
	switch a := earlier.(type) {
	case *value.Map:
		if b, ok := later.(*value.Map); ok {
			sum := a.Clone()
			for key, item := range b.All() {
				old, _ := a.Lookup(key)
				sum.Set(key, merged(old, item))
			}
			return sum
		}
	case *value.List:
		if b, ok := later.(*value.List); ok {
			fresh := slices.DeleteFunc(slices.Clone(b.Items), func(item any) bool {
				return value.Contains(a.Items, item)
			})
			return value.NewList(slices.Concat(a.Items, fresh)...)
		}
	}
	return later
}
