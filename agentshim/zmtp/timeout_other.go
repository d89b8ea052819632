//go:build !linux

package zmtp

import (
	"errors"
	"net"
	"time"
)

func giveUpAfter(*net.TCPConn, time.Duration) error { return errors.ErrUnsupported }
