package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Owner gives the numbers of a file's user and group, or -1 where there are none.
func Owner(fs.FileInfo) (uid, gid int) { return -1, -1 }

// Inspect gives the [Details] of path itself, even if it is a link.
func Inspect(path string) (Details, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return Details{}, err
	}
	data := info.Sys().(*syscall.Win32FileAttributeData)
	return Details{
		Links: 1, Mode: int(info.Mode().Perm()), Modified: info.ModTime(),
		Accessed: time.Unix(0, data.LastAccessTime.Nanoseconds()), Changed: time.Unix(0, data.CreationTime.Nanoseconds()),
	}, nil
}

// Mknod makes a file of the [Kind] char, block or pipe.
func Mknod(string, string, int, int, Perms) error {
	return errors.New("this system has no special files")
}

func umask() uint32 { return 0 }

func rename(from *os.Root, old string, to *os.Root, name string) error {
	return os.Rename(filepath.Join(from.Name(), old), filepath.Join(to.Name(), name))
}

func link(from *os.Root, old string, to *os.Root, name string) error {
	return os.Link(filepath.Join(from.Name(), old), filepath.Join(to.Name(), name))
}
