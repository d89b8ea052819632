package datadir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// TempPattern matches the files that a write leaves behind if its process dies.
const TempPattern = ".partial-*"

// WriteFile replaces the file at path with data. After a crash the file holds the
// old content or the new, and once WriteFile has returned, the new.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return WriteWith(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteWith is WriteFile for content that is streamed. If write fails, nothing changes.
func WriteWith(path string, perm fs.FileMode, write func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), TempPattern)
	if err != nil {
		return err
	}
	if err = write(temp); err == nil {
		err = errors.Join(temp.Chmod(perm), temp.Sync())
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}

// Rename moves a file, and makes its new name durable.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// MkdirAll creates an owner-only folder and its parents, durably.
func MkdirAll(path string) error { return mkdirAll(path, 0o700, 0o700) }

// MkdirBesideOthers is [MkdirAll] for a folder whose parents also hold other
// users' folders, as /etc/salt/pki does. Those it creates are open to all.
func MkdirBesideOthers(path string) error { return mkdirAll(path, 0o700, 0o755) }

func mkdirAll(path string, mode, parents fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(filepath.Clean(path))
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := mkdirAll(parent, parents, parents); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	return SyncDir(parent)
}

// RemovePartial deletes what interrupted writes have left in a folder. No write may be under way there.
func RemovePartial(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if partial, _ := filepath.Match(TempPattern, entry.Name()); partial {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
