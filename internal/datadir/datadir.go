// Package datadir keeps a program's data folder: one process at a time, one kind
// of program, a known format, and files that are replaced whole or not at all.
// Start at [Open] and [WriteFile].
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Version is the newest folder format that this release reads. Raise it with any
// change to what a folder holds that the release before would misread.
const Version = 1

const (
	lockFile   = "lock"
	formatFile = "format"
	formatLine = "brine %s %d\n"
)

// ErrLocked is wrapped by Open's error when another process has the folder.
var ErrLocked = errors.New("locked by another process")

// Dir is a data folder that this process has locked.
type Dir struct {
	// Path is the folder, as it was given to Open.
	Path string
	lock *os.File
}

// Open creates the folder if need be, owner-only, and locks it until Close or the
// end of the process. kind is one word for the program, such as "master".
func Open(path, kind string) (*Dir, error) {
	d := &Dir{Path: path}
	if err := d.open(kind); err != nil {
		d.Close()
		return nil, fmt.Errorf("data folder %s: %w", path, err)
	}
	return d, nil
}

func (d *Dir) open(kind string) (err error) {
	// Before the lock, so that a refused folder stays as it is, and nobody stops its holder in vain.
	if _, err := readFormat(d.Path, kind); err != nil {
		return err
	}
	if err := MkdirAll(d.Path); err != nil {
		return err
	}
	if d.lock, err = os.OpenFile(d.Join(lockFile), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	if err := lock(d.lock); errors.Is(err, ErrLocked) {
		return fmt.Errorf("%w: stop the %s that is using it, or choose another folder", err, kind)
	} else if err != nil {
		return fmt.Errorf("lock: %w", err)
	}
	if found, err := readFormat(d.Path, kind); found || err != nil {
		return err
	}
	return WriteFile(d.Join(formatFile), fmt.Appendf(nil, formatLine, kind, Version), 0o600)
}

// Check refuses a folder for its format as [Open] would, and changes nothing.
func Check(path, kind string) error {
	if _, err := readFormat(path, kind); err != nil {
		return fmt.Errorf("data folder %s: %w", path, err)
	}
	return nil
}

func readFormat(path, kind string) (found bool, err error) {
	text, err := os.ReadFile(filepath.Join(path, formatFile))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, checkFormat(string(text), kind)
}

func checkFormat(text, want string) error {
	var kind string
	var version int
	_, err := fmt.Sscanf(text, formatLine, &kind, &version)
	switch {
	case err != nil:
		return fmt.Errorf("its %q file was not written by Brine: choose another folder", formatFile)
	case kind != want:
		return fmt.Errorf("it belongs to a %s, not a %s: give each its own folder", kind, want)
	case version > Version:
		return fmt.Errorf("its format is version %d, and this release reads up to %d: upgrade Brine", version, Version)
	}
	return nil
}

// Join gives the path of something in the folder.
func (d *Dir) Join(names ...string) string {
	return filepath.Join(d.Path, filepath.Join(names...))
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Close() }

// TryLock locks a file until it is closed, or fails at once with [ErrLocked].
func TryLock(f *os.File) error { return lock(f) }
