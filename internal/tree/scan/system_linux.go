package scan

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

//nolint:unconvert // the types of these fields differ between architectures
func (s *signature) addSystem(info fs.FileInfo) {
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		s.device, s.inode, s.links = uint64(st.Dev), st.Ino, uint64(st.Nlink)
		s.changed, s.mode = st.Ctim.Nano(), st.Mode
	}
}

const (
	watchedEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR
	zfsMagic = 0x2fc12fc1
)

// watcher asks inotify whether anything has happened in a set of folders. The
// kernel queues an event before the call that caused it returns, so an empty
// queue proves that no edit has ended.
type watcher struct {
	fd     int
	open   bool
	wanted map[int]bool    // by watch descriptor: whether this walk has met the folder
	local  map[uint64]bool // by device
}

// drain empties the queue, and reports whether it was empty.
func (w *watcher) drain() (quiet bool) {
	var events [4096]byte
	for quiet = w.open; w.open; quiet = false {
		if _, err := unix.Read(w.fd, events[:]); err != nil {
			return quiet && errors.Is(err, unix.EAGAIN)
		}
	}
	return false
}

// begin starts a walk, which adds each folder that it meets.
func (w *watcher) begin() {
	if !w.open {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		w.fd, w.open, w.wanted = fd, err == nil, map[int]bool{}
	}
	w.local = map[uint64]bool{}
	for wd := range w.wanted {
		w.wanted[wd] = false
	}
}

// add reports whether every change in dir will now be seen.
func (w *watcher) add(dir string, device uint64) bool {
	if _, asked := w.local[device]; !asked {
		w.local[device] = isLocal(dir)
	}
	if !w.open || !w.local[device] {
		return false
	}
	wd, err := unix.InotifyAddWatch(w.fd, dir, watchedEvents)
	if err == nil {
		w.wanted[wd] = true
	}
	return err == nil
}

// end drops the folders that the walk did not meet.
func (w *watcher) end() {
	for wd, wanted := range w.wanted {
		if !wanted {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(wd)) // a deleted folder's watch is gone already
			delete(w.wanted, wd)
		}
	}
}

func (w *watcher) close() {
	if w.open {
		_ = unix.Close(w.fd) // nothing was written
	}
	*w = watcher{}
}

// isLocal reports whether all writes to dir's filesystem pass through this kernel.
func isLocal(dir string) bool {
	var st unix.Statfs_t
	if unix.Statfs(dir, &st) != nil {
		return false
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}
