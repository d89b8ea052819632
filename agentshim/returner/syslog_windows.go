package returner

import "errors"

func newSyslog(func(string) any) (writer, error) { return nil, errors.New("this host has no syslog") }
