package file

import (
	"context"
	"io/fs"
	"os"

	"github.com/brinemesh/brine/internal/value"
)

// ownership gives the part of file.stats that depends on the system.
func ownership(_ context.Context, _ string, info fs.FileInfo) *value.Map {
	return value.MapOf("mtime", float64(info.ModTime().UnixNano())/1e9)
}

func accessible(path string, bits uint32) bool {
	info, err := os.Stat(path)
	return err == nil && (bits != 2 || info.Mode()&0o200 != 0)
}
