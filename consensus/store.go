package consensus

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/datadir"
)

const (
	stateVersion = 1
	// The store's own record lies in a bucket that no table is named after.
	markBucket, markKey = "\x00consensus", "mark"

	// The transaction is committed early once it holds this much.
	commitChanges = 4096
	commitBytes   = 4 << 20
	// fillShare is how full a page is made. Most keys arrive in order.
	fillShare = 0.8
	// stateMapSize is address space, not memory. Until the file outgrows it, a
	// commit never has to wait for a snapshot that is being sent.
	stateMapSize = min(16<<30, math.MaxInt/4)
)

// mark says how much of the log a state holds.
type mark struct {
	Version int    `cbor:"1,keyasint"`
	Index   uint64 `cbor:"2,keyasint"`
	Term    uint64 `cbor:"3,keyasint"`
	// Summed is set if each value ends in a checksum. That is decided when the state is founded.
	Summed bool `cbor:"4,keyasint,omitempty"`
}

// change is one write. A nil value deletes.
type change struct {
	bucket     string
	key, value []byte
}

// store is the state file and its open transaction. Its methods need mu held.
type store struct {
	mu   sync.Mutex
	path string
	db   *bbolt.DB
	tx   *bbolt.Tx // nil once closed, when the state reads as empty
	// changes are the writes since the last commit. bbolt can only undo a whole
	// transaction, so they are replayed after a refused command or a failed commit.
	changes        []change
	bytes          int
	applied, saved mark
}

func (s *store) open() error { return guard(s.path, s.openFile) }

func (s *store) openFile() (err error) {
	if err := checkFile(s.path); err != nil {
		return err
	}
	s.db, err = bbolt.Open(s.path, 0o600, &bbolt.Options{
		Timeout: time.Second, InitialMmapSize: stateMapSize, FreelistType: bbolt.FreelistMapType,
	})
	if err != nil {
		return fmt.Errorf("open %s: %w", s.path, err)
	}
	s.db.AllocSize = 1 << 20
	if s.tx, err = s.db.Begin(true); err == nil {
		s.saved, err = readMark(s.tx)
	}
	if err != nil {
		s.close()
		return fmt.Errorf("open %s: %w", s.path, err)
	}
	s.applied, s.changes, s.bytes = s.saved, nil, 0
	return nil
}

func readMark(tx *bbolt.Tx) (m mark, err error) {
	b := tx.Bucket([]byte(markBucket))
	if b == nil {
		return mark{Summed: true}, nil
	}
	err = codec.Unmarshal(b.Get([]byte(markKey)), &m)
	if m.Version > stateVersion {
		return m, fmt.Errorf("the state is of version %d, and this release reads up to %d: upgrade Brine", m.Version, stateVersion)
	}
	return m, err
}

// inspect checks that a file is a sound state that this release can use, and gives its mark.
func inspect(path string) (m mark, err error) {
	if err := checkFile(path); err != nil {
		return m, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return m, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if m, err = readMark(tx); err != nil {
			return err
		}
		return verify(path, tx, m)
	})
	return m, err
}

// close drops what has not been committed.
func (s *store) close() {
	if s.tx != nil {
		_ = s.tx.Rollback()
		s.tx = nil
	}
	s.db.Close()
}

// replace puts another state file in the place of this one.
func (s *store) replace(path string) error {
	s.close()
	return errors.Join(datadir.Rename(path, s.path), s.open())
}

func (s *store) bucket(name string) *bbolt.Bucket {
	if s.tx == nil {
		return nil
	}
	return s.tx.Bucket([]byte(name))
}

func (s *store) write(c change) error {
	s.changes = append(s.changes, c)
	s.bytes += len(c.key) + len(c.value)
	return s.perform(c)
}

func (s *store) perform(c change) (err error) {
	b := s.bucket(c.bucket)
	switch {
	case c.value == nil && b == nil:
		return nil
	case c.value == nil:
		return b.Delete(c.key)
	case b == nil:
		if b, err = s.tx.CreateBucket([]byte(c.bucket)); err != nil {
			return err
		}
		if err := errors.Join(b.Put([]byte(firstGuard), []byte{}), b.Put([]byte(lastGuard), []byte{})); err != nil {
			return err
		}
	}
	b.FillPercent = fillShare
	return b.Put(c.key, c.value)
}

// rewind starts a new transaction that holds only the first n changes. If that fails, the store is closed.
func (s *store) rewind(n int) (err error) {
	_ = s.tx.Rollback() // has ended already, after a commit
	s.changes, s.bytes = s.changes[:n], 0
	s.tx, err = s.db.Begin(true)
	for i := 0; i < n && err == nil; i++ {
		s.bytes += len(s.changes[i].key) + len(s.changes[i].value)
		err = s.perform(s.changes[i])
	}
	if err != nil {
		s.close()
	}
	return err
}

func (s *store) heavy() bool { return len(s.changes) >= commitChanges || s.bytes >= commitBytes }

// commit syncs the state to disk. If the disk refuses, the state in memory stays as it was.
func (s *store) commit() error {
	if s.tx == nil {
		return errStopped
	}
	if s.applied == s.saved {
		return nil
	}
	record, err := codec.Marshal(s.applied)
	if err == nil {
		err = s.perform(change{bucket: markBucket, key: []byte(markKey), value: record})
	}
	if err == nil {
		err = s.tx.Commit()
	}
	if err == nil {
		s.saved, s.changes = s.applied, nil
	}
	if err = errors.Join(err, s.rewind(len(s.changes))); err != nil {
		return fmt.Errorf("write %s: %w", s.path, err)
	}
	return nil
}

// Footprint is about what a row of that many bytes takes of the state file. Rows
// share whole pages, two or more together, and an eighth is added for the pages
// that index them or wait to be used again. It is the same on every machine.
func Footprint(row int) int64 {
	const page = 4096
	together := max(2, int(page*fillShare/float64(row)))
	pages := (together*row + page) / page
	return int64(pages*page/together) * 9 / 8
}
