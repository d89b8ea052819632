//go:build linux

package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func newImage() (*os.File, error) {
	fd, err := unix.MemfdCreate("disk", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make a disk in memory: %w", err)
	}
	return os.NewFile(uintptr(fd), "disk"), unix.Ftruncate(fd, size)
}

// copyImage copies the parts of an image that have been written.
func copyImage(from *os.File) (*os.File, error) {
	to, err := newImage()
	for end := int64(0); err == nil; {
		var start int64
		if start, err = from.Seek(end, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return to, nil
		} else if err == nil {
			end, err = from.Seek(start, unix.SEEK_HOLE)
		}
		if err == nil {
			_, err = io.Copy(io.NewOffsetWriter(to, start), io.NewSectionReader(from, start, end-start))
		}
	}
	return nil, err
}

// mount gives a descriptor of the image's filesystem, which lasts as long as that is in use.
func mount(image *os.File) (int, error) {
	device, err := attach(image)
	if err != nil {
		return 0, fmt.Errorf("attach a loop device: %w", err)
	}
	defer device.Close()
	fs, err := unix.Fsopen("ext4", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("mount ext4: %w", err)
	}
	defer unix.Close(fs)
	// Memory has no write cache that a barrier could flush.
	err = cmp.Or(unix.FsconfigSetString(fs, "source", device.Name()), unix.FsconfigSetFlag(fs, "nobarrier"), unix.FsconfigCreate(fs))
	if err != nil {
		return 0, fmt.Errorf("mount %s: %w", device.Name(), err)
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, 0)
}

// attach puts the image behind a free loop device, which its last user releases.
func attach(image *os.File) (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(image.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	for range 100 {
		var n int
		if n, err = unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE); err != nil {
			return nil, err
		}
		var device *os.File
		if device, err = os.OpenFile(fmt.Sprintf("/dev/loop%d", n), os.O_RDWR, 0); err == nil {
			if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
				return device, nil
			}
			device.Close()
		}
		if !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.ENXIO) { // those mean that another process was quicker
			break
		}
	}
	return nil, err
}
