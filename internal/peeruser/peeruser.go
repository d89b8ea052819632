// Package peeruser asks the kernel who is at the other end of a Unix socket.
package peeruser

import (
	"net"
	"os"
	"os/user"
	"strconv"
)

// Stranger names the peer, unless that is root or this process's own user. Where
// the system is not [Supported], sockets must be closed to strangers.
func Stranger(conn *net.UnixConn) (name string, err error) {
	uid, err := uidOf(conn)
	if err != nil || uid == 0 || uid == os.Geteuid() {
		return "", err
	}
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username, nil
	}
	return lookElsewhere(strconv.Itoa(uid)), nil
}
