//go:build unix

package hostfs

import (
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Owner gives the numbers of a file's user and group, or -1 where there are none.
func Owner(info fs.FileInfo) (uid, gid int) {
	st := info.Sys().(*syscall.Stat_t)
	return int(st.Uid), int(st.Gid)
}

// Inspect gives the [Details] of path itself, even if it is a link.
func Inspect(path string) (Details, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return Details{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	device := uint64(st.Rdev) //nolint:unconvert // its type depends on the system
	return Details{
		Inode: st.Ino, Links: int(st.Nlink), Mode: int(st.Mode), Major: int(unix.Major(device)), Minor: int(unix.Minor(device)),
		Accessed: time.Unix(st.Atim.Unix()), Modified: time.Unix(st.Mtim.Unix()), Changed: time.Unix(st.Ctim.Unix()),
	}, nil
}

// Mknod makes a file of the [Kind] char, block or pipe.
func Mknod(path, kind string, major, minor int, p Perms) error {
	types := map[string]uint32{"char": unix.S_IFCHR, "block": unix.S_IFBLK, "pipe": unix.S_IFIFO}
	err := Vet(path)
	if err == nil {
		err = os.NewSyscallError("mknod", unix.Mknod(path, types[kind]|0o600, int(unix.Mkdev(uint32(major), uint32(minor)))))
	}
	if err == nil {
		_, err = p.Set(path, false)
	}
	return err
}

var umask = sync.OnceValue(func() uint32 {
	mask := unix.Umask(0o077) // the only way to read it
	unix.Umask(mask)
	return uint32(mask)
})

func rename(from *os.Root, old string, to *os.Root, name string) error {
	return between(from, to, "rename", func(a, b int) error { return unix.Renameat(a, old, b, name) })
}

func link(from *os.Root, old string, to *os.Root, name string) error {
	return between(from, to, "link", func(a, b int) error { return unix.Linkat(a, old, b, name, 0) })
}

func between(from, to *os.Root, op string, call func(a, b int) error) error {
	a, err := from.Open(".")
	if err != nil {
		return err
	}
	defer a.Close()
	b, err := to.Open(".")
	if err != nil {
		return err
	}
	defer b.Close()
	return os.NewSyscallError(op, call(int(a.Fd()), int(b.Fd())))
}
