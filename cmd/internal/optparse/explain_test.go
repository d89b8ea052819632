package optparse

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestABareErrorOfTheSystemGetsACure(t *testing.T) {
	missing := &fs.PathError{Op: "open", Path: "a", Err: syscall.ENOENT}
	for ending, err := range map[string]error{
		"directory; check the path":             fmt.Errorf("read a key: %w", missing),
		"directory; name it with --roster-file": fmt.Errorf("%w; name it with --roster-file", missing),
		"that this machine has":                 &net.OpError{Op: "listen", Err: os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)},
		"connect: permission denied":            &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.EACCES)},
	} {
		if got := Explain(err); !strings.HasSuffix(got, ending) {
			t.Errorf("%q does not end in %q", got, ending)
		}
	}
}
