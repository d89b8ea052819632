//go:build !linux

package beacon

import (
	"errors"

	"github.com/brinemesh/brine/internal/value"
)

func newInotify(*value.Map) (watcher, error) { return nil, errors.New("only Linux has inotify") }
