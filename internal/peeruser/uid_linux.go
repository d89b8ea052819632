package peeruser

import (
	"cmp"
	"context"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Supported reports whether this system tells who a peer is.
const Supported = true

func uidOf(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *syscall.Ucred
	failed := raw.Control(func(fd uintptr) {
		peer, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	})
	if err = cmp.Or(failed, err); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}

// lookElsewhere asks getent, since a static program reads only /etc/passwd. It gives the uid if that fails.
func lookElsewhere(uid string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	entry, _ := exec.CommandContext(ctx, "getent", "passwd", uid).Output()
	name, _, _ := strings.Cut(string(entry), ":")
	return cmp.Or(name, uid)
}
