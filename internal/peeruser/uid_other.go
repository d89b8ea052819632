//go:build !linux

package peeruser

import (
	"net"
	"os"
)

// Supported reports whether this system tells who a peer is.
const Supported = false

func uidOf(*net.UnixConn) (int, error) { return os.Geteuid(), nil }

func lookElsewhere(uid string) string { return uid }
