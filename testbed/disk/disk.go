//go:build linux

// Package disk gives a test small ext4 filesystems that can fill up and lose power.
//
// Each lies in memory, behind a loop device. It is mounted in no namespace and
// reached through /proc, so the kernel releases all of it when the test process
// ends, however that happens.
package disk

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/testbed/need"
)

const (
	size = 96 << 20

	// EXT4_IOC_SHUTDOWN, and what it does first.
	shutdown     = 0x8004587d
	flushAll     = 0
	flushNothing = 2
)

// Disk is one filesystem.
type Disk struct {
	image *os.File
	mount int // the descriptor keeps its number, and so Path its value
	root  *os.File
}

// Need ends the test unless this machine can make disks.
func Need(t testing.TB) {
	t.Helper()
	need.Root(t)
	need.Program(t, "mkfs.ext4")
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		need.Missing(t, "loop devices")
	}
}

// New makes an empty disk for the length of a test.
func New(t testing.TB) *Disk {
	t.Helper()
	Need(t)
	d := &Disk{}
	if err := d.format(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		d.root.Close()
		unix.Close(d.mount)
		d.image.Close()
	})
	return d
}

func (d *Disk) format() (err error) {
	if d.image, err = newImage(); err != nil {
		return err
	}
	mkfs := exec.Command("mkfs.ext4", "-qF", "-b", "4096", "-m", "0", "-N", "2048", "-O", "^metadata_csum",
		"-E", "nodiscard,lazy_journal_init", byDescriptor(int(d.image.Fd())))
	if out, err := mkfs.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", mkfs, err, out)
	}
	if d.mount, err = mount(d.image); err != nil {
		return err
	}
	d.root, err = os.Open(d.Path())
	return err
}

func byDescriptor(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd) }

// Path is the disk's top folder. Child processes may use it too.
func (d *Disk) Path() string { return byDescriptor(d.mount) }

// Stop makes the disk keep what has been written, and fail all that follows.
// That is what kill -9 does to a process's writes.
func (d *Disk) Stop() error { return d.shut(flushAll) }

// CutPower is [Disk.Stop], but what has not been synced is lost.
func (d *Disk) CutPower() error { return d.shut(flushNothing) }

func (d *Disk) shut(flush int) error {
	return os.NewSyscallError("shut a disk down", unix.IoctlSetPointerInt(int(d.root.Fd()), shutdown, flush))
}

// Restart brings a stopped disk back, as a boot would. Files that were open stay dead.
func (d *Disk) Restart() error {
	// The old filesystem may yet write when its last file is closed, so it keeps the old image.
	image, err := copyImage(d.image)
	if err != nil {
		return err
	}
	d.image.Close()
	d.image = image
	fresh, err := mount(d.image)
	if err != nil {
		return err
	}
	defer unix.Close(fresh)
	if err := errors.Join(d.root.Close(), unix.Dup3(fresh, d.mount, unix.O_CLOEXEC)); err != nil {
		return err
	}
	d.root, err = os.Open(d.Path())
	return err
}

func (d *Disk) ballast() string { return filepath.Join(d.Path(), "ballast") }

// Fill takes all the room that is left. Files can still be overwritten.
func (d *Disk) Fill() error {
	f, err := os.OpenFile(d.ballast(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := unix.Fallocate(int(f.Fd()), 0, 0, size); !errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("fill a disk: got %w, and not a lack of space", err)
	}
	return nil
}

// Free undoes [Disk.Fill].
func (d *Disk) Free() error {
	// The blocks can be used again once the journal has their release.
	return errors.Join(os.RemoveAll(d.ballast()), d.root.Sync())
}
