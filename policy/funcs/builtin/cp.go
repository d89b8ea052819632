package builtin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type saltenvArgs struct {
	Saltenv string `arg:"saltenv" help:"Environment to look in; the configured one, else base, unless given."`
}

type listMasterArgs struct {
	saltenvArgs
	Prefix string `arg:"prefix" help:"List only paths that start with this."`
}

type sourceArgs struct {
	Path string `arg:"path,required" help:"A salt:// address or, on a host, a path."`
	saltenvArgs
}

func (a saltenvArgs) env(c *funcs.Call) string {
	return cmp.Or(a.Saltenv, c.Opts.Text("saltenv"), "base")
}

func cpFuncs() []*funcs.Func {
	list := func(name, doc string, pick func(endpoint.Listing) any) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a listMasterArgs) (any, error) {
			listing, err := Listing(c, a.env(c), strings.Trim(a.Prefix, "/"))
			return pick(listing), err
		})
	}
	return []*funcs.Func{
		list("cp.list_master", "List the files of the state tree.", func(l endpoint.Listing) any { return l.Files }),
		list("cp.list_master_dirs", "List the folders of the state tree.", func(l endpoint.Listing) any { return l.Dirs }),
		list("cp.list_master_symlinks", "Return the links of the state tree, with their targets.", func(l endpoint.Listing) any {
			links := map[string]any{}
			for name, target := range l.Links {
				links[name] = target
			}
			return links
		}),
		funcs.Define("cp.list_states", "List the SLS of the state tree.", func(c *funcs.Call, a saltenvArgs) (any, error) {
			files, err := listFiles(c, a.env(c))
			return funcs.StateNames(files), err
		}),
		funcs.Define("cp.envs", "List the environments.", func(c *funcs.Call, _ funcs.None) (any, error) {
			if c.Files == nil {
				return nil, funcs.ErrNoFiles
			}
			envs, err := c.Files.Envs(c.Ctx)
			return slices.Sorted(slices.Values(envs)), err
		}),
		funcs.Define("cp.get_file_str", "Return a file's text, or False if there is no such file.", func(c *funcs.Call, a sourceArgs) (any, error) {
			text, err := ReadSource(c, a.Path, a.env(c))
			if errors.Is(err, fs.ErrNotExist) {
				return false, nil
			}
			return strings.ReplaceAll(string(text), "\r\n", "\n"), err
		}),
		funcs.Define("cp.hash_file", "Return a file's hash and its type, or '' if there is no such file.", hashSource),
	}
}

func listFiles(c *funcs.Call, env string) ([]string, error) {
	if c.Files == nil {
		return nil, funcs.ErrNoFiles
	}
	return c.Files.List(c.Ctx, env)
}

// Listing returns what the state tree holds under a prefix. A tree that knows
// only its files shows no links, and no empty folders.
func Listing(c *funcs.Call, env, prefix string) (endpoint.Listing, error) {
	if tree, ok := c.Files.(interface {
		Listing(ctx context.Context, env, prefix string) (endpoint.Listing, error)
	}); ok {
		return tree.Listing(c.Ctx, env, prefix)
	}
	files, err := listFiles(c, env)
	outside := func(name string) bool { return !strings.HasPrefix(name, prefix) }
	return endpoint.Listing{Files: slices.DeleteFunc(slices.Clone(files), outside), Dirs: slices.DeleteFunc(folders(files), outside)}, err
}

// folders lists, in order, the folders that lead to files.
func folders(files []string) []string {
	seen := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file); dir != "." && !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// ParseSource reads a salt:// address, which may name another environment.
func ParseSource(source, env string) (name, saltenv string, served bool) {
	name, served = strings.CutPrefix(source, "salt://")
	name, named, _ := strings.Cut(name, "?saltenv=")
	return path.Clean("/" + name)[1:], cmp.Or(named, env), served
}

// ReadSource reads from the state tree or, where there is one, the node's disk.
func ReadSource(c *funcs.Call, source, env string) ([]byte, error) {
	if name, env, served := ParseSource(source, env); served {
		if c.Files == nil {
			return nil, funcs.ErrNoFiles
		}
		return c.Files.Read(c.Ctx, env, name)
	}
	name, absolute := strings.CutPrefix(path.Clean(strings.TrimPrefix(source, "file://")), "/")
	if !absolute || c.Engine.Host.Disk == nil {
		return nil, fmt.Errorf("source '%s' cannot be read from here; use a salt:// address", source)
	}
	if info, err := fs.Stat(c.Engine.Host.Disk, name); err == nil && (!info.Mode().IsRegular() || info.Size() > value.MaxText) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", source, value.MaxText>>20)
	}
	return fs.ReadFile(c.Engine.Host.Disk, name)
}

func hashSource(c *funcs.Call, a sourceArgs) (any, error) {
	data, err := ReadSource(c, a.Path, a.env(c))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return nil, err
	}
	kind := cmp.Or(c.Opts.Text("hash_type"), "sha256")
	sum, err := digest.Hex(kind, bytes.NewReader(data))
	return value.MapOf("hash_type", kind, "hsum", sum), err
}
