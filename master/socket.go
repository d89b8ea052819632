package master

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is the shortest of the limits that systems put on a socket's path.
const maxSocketPath = 103

// listenSocket binds a Unix socket, in place of one that a dead master left.
func listenSocket(path string, mode os.FileMode) (net.Listener, error) {
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("the socket %s has a path of %d bytes, and the limit is %d: use a folder with a shorter one", path, len(path), maxSocketPath)
	}
	if conn, err := net.Dial("unix", path); err == nil {
		conn.Close()
		return nil, fmt.Errorf("another master serves %s: stop it, or give this one another sock_dir", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("make the socket's folder: %w", err)
	}
	_ = os.Remove(path) // Listen says so if it is still there
	l, err := net.Listen("unix", path)
	if err != nil {
		return nil, fmt.Errorf("serve the API: %w", err)
	}
	if err := os.Chmod(path, mode); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}
