package consensus

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// termKey is where raft keeps the current term.
const termKey = "CurrentTerm"

// logStore is raft's log and its record of votes, made to outlast a full disk.
type logStore struct {
	*raftboltdb.BoltStore
	path    string
	log     *slog.Logger
	stop    <-chan struct{}
	fail    func(error)
	failing atomic.Bool
}

func openLog(path string, log *slog.Logger, stop <-chan struct{}, fail func(error)) (*logStore, error) {
	l := &logStore{path: path, log: log, stop: stop, fail: fail}
	return l, guard(path, func() (err error) {
		if err := checkFile(path); err != nil {
			return err
		}
		l.BoltStore, err = raftboltdb.New(raftboltdb.Options{
			Path:                    path,
			BoltOptions:             &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType},
			MsgpackUseNewTimeFormat: true,
		})
		if err != nil {
			return fmt.Errorf("open %s: %w", path, err)
		}
		if err = l.verify(); err != nil {
			l.Close()
		}
		return err
	})
}

// IsMonotonic has raft drop the whole log when it installs a snapshot, and leave no stale entries behind a gap.
func (l *logStore) IsMonotonic() bool { return true }

func (l *logStore) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *logStore) StoreLogs(entries []*raft.Log) error {
	err := l.BoltStore.StoreLogs(withSums(entries))
	l.report(err)
	return err
}

// GetLog stops the group at a damaged entry, which must reach neither the state nor another master.
func (l *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := l.BoltStore.GetLog(index, entry)
	if err == nil && checkEntry(entry) != nil {
		err = damaged(l.path, errChecksum)
		l.fail(err)
	}
	return err
}

// report logs the first of a run of failed writes.
func (l *logStore) report(err error) {
	if failed := err != nil; l.failing.Swap(failed) != failed && failed {
		l.log.Error("cannot store what the cluster decides; this master waits until it can", "error", err)
	}
}

func (l *logStore) Set(key, value []byte) error {
	if old, err := l.Get(key); err != nil || !bytes.Equal(old, value) {
		l.insist(func() error { return l.BoltStore.Set(key, value) })
	}
	return nil
}

func (l *logStore) SetUint64(key []byte, value uint64) error {
	if old, _ := l.GetUint64(key); old != value {
		l.insist(func() error { return l.BoltStore.SetUint64(key, value) })
	}
	return nil
}

// insist repeats the write of a term or a vote until the disk takes it. Raft panics
// on an error here, and must not go on without, so at shutdown its goroutine just ends.
func (l *logStore) insist(write func() error) {
	for err := write(); err != nil; err = write() {
		l.report(err)
		select {
		case <-time.After(tick):
		case <-l.stop:
			runtime.Goexit()
		}
	}
}

func isAbsent(err error) bool { return errors.Is(err, raftboltdb.ErrKeyNotFound) }
