package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Disk is all of the host's files, by their absolute paths without a leading slash.
func Disk() fs.FS { return drives{} }

// drives is unlike [os.DirFS] in that a name may begin with a drive.
type drives struct{}

func (drives) Open(name string) (fs.File, error) {
	if filepath.VolumeName(name) == "" {
		name = "/" + name
	}
	return os.Open(name)
}
