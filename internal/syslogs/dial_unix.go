//go:build unix

package syslogs

import (
	"io"
	"log/syslog"
)

func (l Log) dial() (io.WriteCloser, error) {
	return syslog.Dial(l.network, l.address, syslog.Priority(l.priority), l.tag)
}
