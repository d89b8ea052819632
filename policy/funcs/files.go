package funcs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// ErrNoFiles reports a node that has no [Files].
var ErrNoFiles = errors.New("no state tree can be read from here")

// Files is the source of salt:// files. Paths are relative and use slashes.
type Files interface {
	// Envs lists the environments, in the order configured.
	Envs(ctx context.Context) ([]string, error)
	// List gives every file of an environment, sorted. An unknown one has none.
	List(ctx context.Context, env string) ([]string, error)
	// Read gives a file's bytes, or an error that wraps fs.ErrNotExist.
	Read(ctx context.Context, env, path string) ([]byte, error)
}

// ServedFiles are [Files] that come from a master.
type ServedFiles interface {
	Files
	// Options gives the master's options for compiling states.
	Options(ctx context.Context) (*value.Map, error)
}

// StateNames gives the dotted names of the SLS among files, sorted.
func StateNames(files []string) []string {
	var names []string
	for _, file := range files {
		if stem, ok := strings.CutSuffix(file, ".sls"); ok {
			names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
