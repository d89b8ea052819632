package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

type cacheArgs struct {
	Path    string `arg:"path,required" help:"A salt:// address, or a path."`
	Saltenv string `arg:"saltenv" help:"Environment to look in; the configured one, else base, unless given."`
}

// cacheFile copies a file of the state tree to where Salt keeps its copies.
func cacheFile(c *funcs.Call, a cacheArgs) (any, error) {
	name, env, served := builtin.ParseSource(a.Path, cmp.Or(a.Saltenv, c.Opts.Text("saltenv"), "base"))
	data, err := builtin.ReadSource(c, a.Path, env)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil || !served:
		return a.Path, err
	case !filepath.IsLocal(env):
		return nil, fmt.Errorf("'%s' is not the name of an environment", env)
	}
	cached := filepath.Join(c.Opts.Text("cachedir"), "files", env, filepath.FromSlash(name))
	if err := datadir.MkdirAll(filepath.Dir(cached)); err != nil {
		return nil, err
	}
	return cached, datadir.WriteFile(cached, data, 0o600)
}
