package hostfs

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyAttributes gives a file the access list, security label and other
// attributes of the one that it replaces, as far as the system lets it. Those
// that vouch for the old content stay behind.
func copyAttributes(dir *os.Root, name string, to *os.File) {
	from, err := dir.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer from.Close()
	if size, err := unix.Flistxattr(int(from.Fd()), nil); err != nil || size == 0 {
		return
	}
	buffer := make([]byte, 64<<10) // the kernel's limit
	size, _ := unix.Flistxattr(int(from.Fd()), buffer)
	for key := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if key == "security.capability" || key == "security.ima" || key == "security.evm" {
			continue
		}
		if size, err := unix.Fgetxattr(int(from.Fd()), key, buffer); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), key, buffer[:size], 0)
		}
	}
}
