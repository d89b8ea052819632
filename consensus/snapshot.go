package consensus

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/datadir"
)

const (
	snapshotKey = "Snapshot"
	// A snapshot is the state file, or a file that has been received and is not yet installed.
	currentID, receivedID = "current", "received"
)

// checkpoint is the stored description of the snapshot. The state file is never older.
type checkpoint struct {
	Version            int                `cbor:"1,keyasint"`
	Index              uint64             `cbor:"2,keyasint"`
	Term               uint64             `cbor:"3,keyasint"`
	Configuration      raft.Configuration `cbor:"4,keyasint"`
	ConfigurationIndex uint64             `cbor:"5,keyasint"`
}

func (c checkpoint) meta(id string, size int64) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: id, Size: size,
		Index: c.Index, Term: c.Term, Configuration: c.Configuration, ConfigurationIndex: c.ConfigurationIndex,
	}
}

// snapshots is raft's SnapshotStore.
type snapshots struct {
	dir   string
	logs  *logStore
	store *store

	mu       sync.Mutex
	received *sink
}

// last gives the zero checkpoint if there is no snapshot.
func (s *snapshots) last() (c checkpoint, err error) {
	data, err := s.logs.Get([]byte(snapshotKey))
	if isAbsent(err) {
		return c, nil
	} else if err == nil {
		err = codec.Unmarshal(data, &c)
	}
	return c, err
}

func (s *snapshots) record(c checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, err := s.last()
	if err != nil || last.Index > c.Index {
		return err // one that was received has overtaken it
	}
	data, err := codec.Marshal(c)
	if err != nil {
		return err
	}
	return s.logs.BoltStore.Set([]byte(snapshotKey), data)
}

func (s *snapshots) List() ([]*raft.SnapshotMeta, error) {
	c, err := s.last()
	if err != nil || c.Index == 0 {
		return nil, err
	}
	return []*raft.SnapshotMeta{c.meta(currentID, 0)}, nil
}

func (s *snapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if id == receivedID {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.received == nil {
			return nil, nil, errors.New("no snapshot has been received")
		}
		return s.received.meta(id, 0), io.NopCloser(bytes.NewReader(nil)), nil
	}
	c, err := s.last()
	if err != nil {
		return nil, nil, err
	}
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	content, size, err := s.store.export()
	return c.meta(id, size), content, err
}

// export streams the state file as last committed, unless it is damaged. The caller must close the reader.
func (s *store) export() (io.ReadCloser, int64, error) {
	tx, err := s.db.Begin(false)
	if err != nil {
		return nil, 0, err
	}
	size, m := tx.Size(), s.saved
	r, w := io.Pipe()
	go func() {
		err := verify(s.path, tx, m)
		if err == nil {
			_, err = tx.WriteTo(w)
		}
		w.CloseWithError(errors.Join(err, tx.Rollback()))
	}()
	return r, size, nil
}

func (s *snapshots) Create(_ raft.SnapshotVersion, index, term uint64, configuration raft.Configuration, configurationIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	return &sink{snapshots: s, checkpoint: checkpoint{
		Version: stateVersion, Index: index, Term: term, Configuration: configuration, ConfigurationIndex: configurationIndex,
	}}, nil
}

// install hands the received file to replace, and then makes it the snapshot.
func (s *snapshots) install(replace func(path string) error) error {
	s.mu.Lock()
	received := s.received
	s.received = nil
	s.mu.Unlock()
	if received == nil {
		return errors.New("no snapshot has been received")
	}
	if err := replace(received.file.Name()); err != nil {
		return err
	}
	return s.record(received.checkpoint)
}

// sink takes a snapshot: the leader's, with content, or this master's own, without.
type sink struct {
	checkpoint
	snapshots *snapshots
	file      *os.File
}

func (s *sink) ID() string {
	if s.file == nil {
		return currentID
	}
	return receivedID
}

func (s *sink) Write(p []byte) (n int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.snapshots.dir, datadir.TempPattern); err != nil {
			return 0, err
		}
	}
	n, err = s.file.Write(p)
	s.snapshots.logs.report(err)
	return n, err
}

func (s *sink) Cancel() error {
	if s.file == nil {
		return nil
	}
	s.file.Close()
	return os.Remove(s.file.Name())
}

func (s *sink) Close() error {
	if s.file == nil {
		return s.snapshots.record(s.checkpoint)
	}
	err := errors.Join(s.file.Sync(), s.file.Close())
	if err == nil {
		_, err = inspect(s.file.Name())
	}
	if err != nil {
		err = fmt.Errorf("cannot use the leader's snapshot: %w", err)
		s.snapshots.logs.report(err)
		return errors.Join(err, s.Cancel())
	}
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	s.snapshots.received = s
	return nil
}
