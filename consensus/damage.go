package consensus

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/boltfile"
)

const replaceCure = "remove this master and join it again with an empty folder, or restore a backup"

// guard runs read, and turns the panics and faults that a damaged file causes in bbolt into an error.
func guard(path string, read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(path, cause)
		}
	}()
	return read()
}

func damaged(path string, cause any) error {
	return fmt.Errorf("%s is damaged (%v): %s", path, cause, replaceCure)
}

// checkFile refuses a file that bbolt would open as it was one commit earlier, or fault on.
func checkFile(path string) error {
	err := boltfile.Check(path)
	if err == nil || errors.As(err, new(*os.PathError)) {
		return err
	}
	return damaged(path, err)
}

// verify reads every entry of the log, which is short.
func (l *logStore) verify(path string) error {
	first, _ := l.FirstIndex() // both fail only once the file is closed
	last, _ := l.LastIndex()
	for i := max(first, 1); i <= last; i++ {
		if err := l.GetLog(i, new(raft.Log)); err != nil {
			return damaged(path, err)
		}
	}
	return nil
}

// verify visits every page of the state, which takes too long to do at each start.
func (s *store) verify() error {
	return guard(s.path, func() error {
		return s.tx.ForEach(func(_ []byte, b *bbolt.Bucket) error {
			return b.ForEach(func(_, _ []byte) error { return nil })
		})
	})
}
