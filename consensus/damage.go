package consensus

import (
	"bytes"
	"cmp"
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
func (l *logStore) verify() error {
	first, _ := l.FirstIndex() // both fail only once the file is closed
	last, _ := l.LastIndex()
	for i := max(first, 1); i <= last; i++ {
		var entry raft.Log
		if err := cmp.Or(l.BoltStore.GetLog(i, &entry), checkEntry(&entry)); err != nil {
			return damaged(l.path, err)
		}
	}
	return nil
}

// verify visits every value of a state, which takes too long to do at each start.
func verify(path string, tx *bbolt.Tx, m mark) error {
	return guard(path, func() error {
		return tx.ForEach(func(_ []byte, b *bbolt.Bucket) error {
			return b.ForEach(func(key, stored []byte) error {
				if bytes.HasPrefix(key, []byte(keyMark)) {
					m.checked(key, stored)
				}
				return nil
			})
		})
	})
}

// stopAtDamage is deferred around a view. The panic goes on, since the view's caller would act on half an answer.
func (g *Group) stopAtDamage() {
	cause := recover()
	if err, ok := cause.(error); ok && errors.Is(err, errChecksum) {
		err = damaged(g.store.path, err)
		g.fail(err)
		panic(err)
	} else if cause != nil {
		panic(cause)
	}
}
