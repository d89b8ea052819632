//go:build unix

package grains

import (
	"context"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/proc"
)

func (h *host) kernel(ctx context.Context) {
	var u unix.Utsname
	if unix.Uname(&u) != nil {
		return
	}
	text := unix.ByteSliceToString
	kernel, machine := text(u.Sysname[:]), text(u.Machine[:])
	h.set("kernel", kernel, "nodename", text(u.Nodename[:]), "kernelrelease", text(u.Release[:]), "kernelversion", text(u.Version[:]))
	h.set("cpuarch", machine, "osarch", machine, "os", kernel, "os_family", kernel)
	if runtime.GOOS == "darwin" {
		release, _ := proc.Output(ctx, "sw_vers", "-productVersion")
		h.set("os", "MacOS", "os_family", "MacOS", "osfullname", "macOS "+release, "init", "launchd")
		h.release(release)
	}
}
