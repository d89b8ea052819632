package datadir

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func lock(f *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}

// SyncDir does nothing on Windows, which cannot sync a folder.
func SyncDir(string) error { return nil }

// Free gives the bytes left on the disk that holds path. ok is false if the disk does not say.
func Free(path string) (bytes uint64, ok bool) {
	name, err := windows.UTF16PtrFromString(path)
	ok = err == nil && windows.GetDiskFreeSpaceEx(name, &bytes, nil, nil) == nil
	return bytes, ok
}
