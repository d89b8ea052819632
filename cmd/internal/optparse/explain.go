package optparse

import (
	"errors"
	"io/fs"
	"net"
	"strings"
	"syscall"

	"github.com/brinemesh/brine/internal/outputter"
)

// Explain gives an error's text for a terminal. One that ends in the system's
// bare word on a file or a port gets a cure, since nobody on its way gave it one.
func Explain(err error) string {
	text := outputter.Plain(err.Error())
	if errno, ok := errors.AsType[syscall.Errno](err); ok && strings.HasSuffix(text, errno.Error()) {
		if cure := cureFor(err, errno); cure != "" {
			return text + "; " + cure
		}
	}
	return text
}

func cureFor(err error, errno syscall.Errno) string {
	if socket, ok := errors.AsType[*net.OpError](err); ok && socket.Op == "listen" {
		return map[syscall.Errno]string{
			syscall.EADDRINUSE:    "stop what holds the port, or choose another",
			syscall.EADDRNOTAVAIL: "give an address that this machine has",
			syscall.EACCES:        "choose a port above 1023, or run as root",
		}[errno]
	}
	if !errors.As(err, new(*fs.PathError)) {
		return ""
	}
	return map[syscall.Errno]string{
		syscall.ENOENT:  "check the path",
		syscall.ENOTDIR: "a file is in the way: name a folder",
		syscall.EISDIR:  "name a file",
		syscall.EACCES:  "run as a user who may use it, or name another path",
		syscall.EROFS:   "name a path that can be written",
		syscall.ENOSPC:  "make room, or name a path on another disk",
	}[errno]
}
