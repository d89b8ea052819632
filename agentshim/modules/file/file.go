// Package file holds the execution functions that work on a host's files: Salt's
// modules file, cp, archive, ini and temp. [All] lists them.
package file

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/policy/funcs"
)

// All returns every function of this package.
func All() []*funcs.Func {
	return slices.Concat(
		statFuncs(), infoFuncs(), contentFuncs(), findFuncs(), changeFuncs(), editFuncs(), sedFuncs(),
		cpFuncs(), receiveFuncs(), archiveFuncs(), iniFuncs(), tempFuncs(),
	)
}

type pathArgs struct {
	Path string `arg:"path,required" help:"Path on this host; ~ is a home folder."`
}

// expanded is the path with ~ or ~user replaced.
func (a pathArgs) expanded(ctx context.Context) string { return hostfs.Expand(ctx, a.Path) }

func (a pathArgs) absolute(ctx context.Context) (string, error) {
	if path := a.expanded(ctx); filepath.IsAbs(path) {
		return path, nil
	}
	return "", fmt.Errorf("path '%s' must be absolute", a.Path)
}
