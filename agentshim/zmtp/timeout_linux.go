package zmtp

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// giveUpAfter bounds how long data may go unacknowledged, during which the
// kernel sends no keepalives.
func giveUpAfter(conn *net.TCPConn, patience time.Duration) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	unreached := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(patience.Milliseconds()))
	})
	return errors.Join(unreached, err)
}
