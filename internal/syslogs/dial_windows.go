package syslogs

import (
	"errors"
	"io"
)

func (Log) dial() (io.WriteCloser, error) { return nil, errors.New("this host has no syslog") }
