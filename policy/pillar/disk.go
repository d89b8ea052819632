package pillar

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
)

// Limits on what is read from a disk.
const (
	MaxFileSize = 64 << 20
	MaxFiles    = 200_000 // below one folder
)

// disk reads a file system by absolute paths.
type disk struct{ fsys fs.FS }

func diskName(file string) string {
	if name := strings.TrimPrefix(path.Clean("/"+filepath.ToSlash(file)), "/"); name != "" {
		return name
	}
	return "."
}

func (d disk) isFile(file string) bool {
	info, err := fs.Stat(d.fsys, diskName(file))
	return err == nil && info.Mode().IsRegular()
}

func (d disk) isDir(dir string) bool {
	info, err := fs.Stat(d.fsys, diskName(dir))
	return err == nil && info.IsDir()
}

func (d disk) list(dir string) ([]fs.DirEntry, error) { return fs.ReadDir(d.fsys, diskName(dir)) }

func (d disk) read(file string) ([]byte, error) {
	info, err := fs.Stat(d.fsys, diskName(file))
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: %w", file, fs.ErrNotExist)
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", file, MaxFileSize>>20)
	}
	data, err := fs.ReadFile(d.fsys, diskName(file))
	if data == nil {
		data = []byte{} // to a renderer, nil means "not read yet"
	}
	return data, err
}

// walk visits the files and folders below root, by their relative paths,
// parents first. It passes over Git's own folder.
func (d disk) walk(root string, followLinks bool, visit func(rel string, isDir bool) error) error {
	pending := []string{""}
	for seen := 0; len(pending) > 0; pending = pending[1:] {
		entries, err := d.list(path.Join(root, pending[0]))
		if err != nil {
			return err
		}
		if seen += len(entries); seen > MaxFiles {
			return fmt.Errorf("%s holds more than %d files; look for a link to a parent folder", root, MaxFiles)
		}
		for _, entry := range entries {
			rel := path.Join(pending[0], entry.Name())
			isLink := entry.Type()&fs.ModeSymlink != 0
			isDir := entry.IsDir() || isLink && d.isDir(path.Join(root, rel))
			if entry.Name() == ".git" || !isDir && !entry.Type().IsRegular() && !d.isFile(path.Join(root, rel)) {
				continue
			}
			if err := visit(rel, isDir); err != nil {
				return err
			}
			if isDir && (followLinks || !isLink) {
				pending = append(pending, rel)
			}
		}
	}
	return nil
}

// glob is Python's, sorted: a wildcard matches no leading dot.
func (d disk) glob(pattern string) []string {
	if glob.IsLiteral(pattern) {
		if d.isFile(pattern) || d.isDir(pattern) {
			return []string{pattern}
		}
		return nil
	}
	var matches []string
	last := path.Base(pattern)
	for _, parent := range d.glob(path.Dir(pattern)) {
		entries, _ := d.list(parent) // a file has no entries
		for _, entry := range entries {
			if name := entry.Name(); glob.Match(last, name) && (name[0] != '.' || last[0] == '.') {
				matches = append(matches, path.Join(parent, name))
			}
		}
	}
	slices.Sort(matches)
	return matches
}
