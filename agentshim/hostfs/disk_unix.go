//go:build unix

package hostfs

import (
	"io/fs"
	"os"
)

// Disk is all of the host's files, by their absolute paths without a leading slash.
func Disk() fs.FS { return os.DirFS("/") }
