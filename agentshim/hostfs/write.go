package hostfs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// TempPrefix starts the name of a file that is being written. Only a process
// that dies leaves one behind.
const TempPrefix = ".brine-"

func tempBeside(name string) string {
	return filepath.Join(filepath.Dir(name), TempPrefix+rand.Text())
}

// Write replaces the file that path leads to, or makes it. The file keeps its
// extended attributes, and the owner and mode that p leaves out. Until all of
// content is on the disk, with its final owner and mode, the old file stays.
//
// What cannot be replaced is written in place: a device, a setting in /proc or
// /sys, and a file that is a mount point, as /etc/hosts is in a container.
func Write(path string, content io.Reader, p Perms) error {
	return at(path, true, func(dir *os.Root, name string) error { return write(dir, name, content, p) })
}

// WriteText is [Write] for a text, with no change of owner or mode.
func WriteText(path, text string) error { return Write(path, strings.NewReader(text), Perms{}) }

// Replace is [Write], except that a link at path is itself replaced.
func Replace(path string, content io.Reader, p Perms) error {
	return at(path, false, func(dir *os.Root, name string) error { return write(dir, name, content, p) })
}

func write(dir *os.Root, name string, content io.Reader, p Perms) error {
	old, _ := dir.Lstat(name)
	switch kind := Kind(old); {
	case kind == "dir":
		return &fs.PathError{Op: "write", Path: name, Err: syscall.EISDIR}
	case kind == "pipe" || kind == "socket":
		return &fs.PathError{Op: "write", Path: name, Err: errors.New("not a regular file")}
	case kind == "char" || kind == "block" || kind == "file" && isKernel(dir.Name()):
		return overwrite(dir, name, content, p)
	case kind == "file":
		p = p.Over(PermsOf(old))
	}
	temp := tempBeside(name)
	defer dir.Remove(temp) //nolint:errcheck // it is gone unless something failed
	err := fill(dir, temp, content, p, func(f *os.File) error {
		if Kind(old) == "file" {
			copyAttributes(dir, name, f)
		}
		return nil
	}, (*os.File).Sync)
	if err != nil {
		return err
	}
	if err = dir.Rename(temp, name); errors.Is(err, syscall.EBUSY) {
		return overwriteFrom(dir, name, temp, p)
	}
	if folder, unopened := dir.Open("."); unopened == nil {
		_ = folder.Sync() // not every system can
		folder.Close()
	}
	return err
}

func isKernel(dir string) bool {
	dir += "/"
	return strings.HasPrefix(dir, "/proc/") || strings.HasPrefix(dir, "/sys/")
}

// fill makes a file that nobody else can open until it is complete. It calls
// owned once the file has its owner, and done at the end.
func fill(dir *os.Root, name string, content io.Reader, p Perms, owned, done func(*os.File) error) (err error) {
	if err := p.Check(); err != nil {
		return err
	}
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if _, err := io.Copy(f, content); err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && p.With("").Diff(info).Len() > 0 {
		err = f.Chown(p.User.or(-1), p.Group.or(-1))
	}
	if err == nil {
		err = errors.Join(owned(f), f.Chmod(p.NewMode(0o666).FileMode()))
	}
	if err != nil {
		return err
	}
	return done(f)
}

// WriteIn replaces a name below an open folder, for one of many files: it
// survives a kill, but does not wait for the disk, and keeps nothing of the old file.
func WriteIn(dir *os.Root, name string, content io.Reader, p Perms) error {
	nothing := func(*os.File) error { return nil }
	return PutIn(dir, name, func(temp string) error { return fill(dir, temp, content, p, nothing, nothing) })
}

// PutIn has create make something under a passing name, and then moves it to name.
func PutIn(dir *os.Root, name string, create func(temp string) error) error {
	temp := tempBeside(name)
	defer dir.Remove(temp) //nolint:errcheck // it is gone unless something failed
	if err := create(temp); err != nil {
		return err
	}
	return dir.Rename(temp, name)
}

func overwriteFrom(dir *os.Root, name, temp string, p Perms) error {
	whole, err := dir.Open(temp)
	if err != nil {
		return err
	}
	defer whole.Close()
	return overwrite(dir, name, whole, p)
}

func overwrite(dir *os.Root, name string, content io.Reader, p Perms) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Close()); err == nil {
		_, err = p.SetIn(dir, name)
	}
	return err
}

// Update opens the file that path leads to, for a change that must be made in place.
func Update(path string, change func(*os.File) error) error {
	return at(path, true, func(dir *os.Root, name string) error {
		f, err := dir.OpenFile(name, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return errors.Join(change(f), f.Close())
	})
}
