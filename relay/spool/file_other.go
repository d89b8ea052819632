//go:build !linux

package spool

import "os"

func (s *Spool) releasePages() {}

func allocate(path string, size int64) error { return os.WriteFile(path, make([]byte, size), 0o600) }
