// Package hostfs reads and changes the files of a host that others use too.
//
// Every change keeps two promises. A file is replaced whole or not at all: see
// [Write]. And root never follows a symbolic link that another user could have
// planted, unless that user also owns what it leads to: see [PlantedError].
package hostfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/digest"
)

// MaxRead is the size of the largest file that [Read] returns.
const MaxRead = 64 << 20

// Expand replaces a leading ~ or ~user with that home folder.
func Expand(ctx context.Context, path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return path
	}
	home, _ := os.UserHomeDir()
	if name != "" {
		user, _ := accounts.DB{}.User(ctx, name)
		home = user.Home
	}
	return cmp.Or(home, first) + path[len(first):]
}

// Real is path with its links followed, if it exists.
func Real(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Stat describes path or, with follow, what it leads to. It is nil if there is nothing.
func Stat(path string, follow bool) fs.FileInfo {
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, _ := stat(path)
	return info
}

// Exists reports whether path leads to anything.
func Exists(path string) bool { return Stat(path, true) != nil }

// Taken reports whether anything is at path, if only a link to nothing.
func Taken(path string) bool { return Stat(path, false) != nil }

// IsFile reports whether path leads to a regular file.
func IsFile(path string) bool { return Kind(Stat(path, true)) == "file" }

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool { return Kind(Stat(path, true)) == "dir" }

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool { return Kind(Stat(path, false)) == "link" }

// Kind is Salt's word for a type of file, or "" for nil.
func Kind(info fs.FileInfo) string {
	if info == nil {
		return ""
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return "dir"
	case fs.ModeSymlink:
		return "link"
	case fs.ModeDevice:
		return "block"
	case fs.ModeDevice | fs.ModeCharDevice:
		return "char"
	case fs.ModeNamedPipe:
		return "pipe"
	case fs.ModeSocket:
		return "socket"
	}
	return "file"
}

// Open opens a regular file. It refuses devices and pipes, which might never end.
func Open(path string) (*os.File, error) {
	if kind := Kind(Stat(path, true)); kind != "" && kind != "file" {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	return os.Open(path)
}

// Read returns a regular file of at most [MaxRead] bytes.
func Read(path string) (string, error) {
	f, err := Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxRead+1))
	if len(data) > MaxRead {
		return "", fmt.Errorf("%s is larger than %d MiB", path, MaxRead>>20)
	}
	return string(data), err
}

// Hash returns the hash of a regular file, in hex.
func Hash(path, kind string) (string, error) {
	f, err := Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return digest.Hex(kind, f)
}

// Entry is something that [Walk] has found.
type Entry struct {
	Path string
	Dir  bool // a folder, or a link to one
}

// MaxEntries is the most that [Walk] lists.
const MaxEntries = 1 << 21

// Walk lists what is below root, to a depth or, if that is negative, to the end.
// As in Python's os.walk, a folder's files come first, then its folders, then
// what those hold. It enters no link, and passes over what it may not read.
func Walk(root string, depth int) (found []Entry, err error) {
	err = walk(root, depth, &found)
	return found, err
}

func walk(dir string, depth int, found *[]Entry) error {
	if depth == 0 {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	if len(*found)+len(entries) > MaxEntries {
		return fmt.Errorf("more than %d files by the time of reaching %s; manage a smaller folder", MaxEntries, dir)
	}
	var folders []Entry
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() || entry.Type() == fs.ModeSymlink && IsDir(path) {
			folders = append(folders, Entry{path, true})
		} else {
			*found = append(*found, Entry{path, false})
		}
	}
	*found = append(*found, folders...)
	for _, entry := range entries {
		if entry.IsDir() {
			if err := walk(filepath.Join(dir, entry.Name()), depth-1, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// Details are what [fs.FileInfo] does not tell of a file.
type Details struct {
	Inode                       uint64
	Links, Mode                 int // Mode is stat's st_mode
	Major, Minor                int // of a device
	Accessed, Modified, Changed time.Time
}
