package endpoint

import (
	"context"

	"github.com/brinemesh/brine/internal/value"
)

// Files is one immutable state tree. Paths are opaque keys into it, so nothing
// outside it can be named.
type Files interface {
	// Envs lists the environments.
	Envs() []string
	// List returns what lies under a prefix, in order.
	List(env, prefix string) Listing
	// Stat describes a file, and reports whether there is one.
	Stat(env, path string) (FileInfo, bool)
	// Read returns up to limit bytes from offset: at least one before the end of
	// the file, and none after. The caller must not change them.
	Read(ctx context.Context, env, path string, offset int64, limit int) ([]byte, error)
	// Options is the map of master options that nodes compile states with:
	// Salt's reply to _master_opts.
	Options() value.Packed
}

// Listing is part of a tree.
type Listing struct {
	Files, Dirs, EmptyDirs []string
	Links                  map[string]string // symbolic links and their targets
}

// FileInfo describes one file.
type FileInfo struct {
	Size int64
	Mode uint32 // as in stat, with the type bits
	Hash string // SHA-256, in hex
}
