// Package spool is a relay's disk: tables of small records, and the outbox of
// reports that the masters have yet to acknowledge.
//
// Collect writes in a [Change] and hand it to [Spool.Commit]. Changes reach the
// disk whole and in order, and those that arrive together share one sync. A
// change is never dropped: on a full disk it waits, and [Spool.Admit] turns new
// work away meanwhile.
package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/boltfile"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

// DefaultMaxBytes bounds a spool unless it is configured otherwise.
const DefaultMaxBytes = 1 << 30

const (
	formatVersion = 1
	fileName      = "spool.db"
	outbox        = "outbox"
	headTable     = Table[head]("head")
)

// head is the spool's own record, written with every commit.
type head struct {
	Version     int    `cbor:"1,keyasint"`
	Incarnation string `cbor:"2,keyasint"`
	Order       uint64 `cbor:"3,keyasint"`
	Report      uint64 `cbor:"4,keyasint"`
	Shed        int64  `cbor:"5,keyasint"`
}

// Spool is an open spool.
type Spool struct {
	// Grown fires when reports have been added to the outbox.
	Grown wake.Signal

	path     string
	db       *bbolt.DB
	maxBytes int64
	log      *slog.Logger
	work     chan struct{}

	mu       sync.Mutex
	head     head  // as on disk
	usage    usage // as on disk
	shed     int64
	lastShed time.Time
	pending  *group
	queued   int64 // bytes on their way to the disk
	acked    []span
	trimming bool  // a nudge to trim acked is on its way
	stalled  error // why the last commit failed
}

type usage struct {
	bytes   int64
	reports int
}

// Open opens or creates the spool in dir, and checks every record.
func Open(dir string, maxBytes int64, log *slog.Logger) (*Spool, error) {
	if err := Check(dir); err != nil {
		return nil, err
	}
	s := &Spool{path: filepath.Join(dir, fileName), maxBytes: maxBytes, log: log, work: make(chan struct{}, 1), pending: newGroup()}
	if s.maxBytes == 0 {
		s.maxBytes = DefaultMaxBytes
	}
	if err := s.guard(s.load); err != nil {
		if s.db != nil {
			s.db.Close()
		}
		return nil, err
	}
	s.keepReserve()
	return s, nil
}

func (s *Spool) load() (err error) {
	options := &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType}
	if err = s.inspect(*options); err == nil {
		s.db, err = bbolt.Open(s.path, 0o600, options)
	}
	if errors.As(err, new(*os.PathError)) {
		return fmt.Errorf("open the spool: %w", err)
	} else if err != nil {
		return s.damaged(err)
	}
	s.db.AllocSize = 1 << 20
	s.releasePages()
	var found bool
	switch s.head, found = headTable.Get(s, "head"); {
	case !found && s.usage.bytes > 0:
		return s.damaged(errors.New("its head record is missing"))
	case !found:
		s.head = head{Version: formatVersion, Incarnation: rand.Text()}
		return s.write(newGroup(), nil)
	}
	s.shed = s.head.Shed
	return nil
}

// inspect reads the whole file before it is opened for writing. bbolt then walks
// it on a goroutine of its own, where no guard could catch a fault.
func (s *Spool) inspect(options bbolt.Options) error {
	if info, err := os.Stat(s.path); err != nil || info.Size() == 0 {
		return nil // bbolt makes it, or says why it cannot
	}
	if err := boltfile.Check(s.path); err != nil {
		return err
	}
	options.ReadOnly = true
	db, err := bbolt.Open(s.path, 0o600, &options)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(s.survey)
}

func (s *Spool) survey(tx *bbolt.Tx) error {
	return tx.ForEach(func(table []byte, b *bbolt.Bucket) error {
		return b.ForEach(func(key, record []byte) error {
			s.usage.bytes += int64(len(key) + len(record))
			if string(table) == outbox {
				s.usage.reports++
			}
			_, err := unwrap(key, record)
			if err == nil && b.Get(key) == nil {
				err = fmt.Errorf("record %.60q cannot be found by its key", key)
			}
			return err
		})
	})
}

// guard turns the faults that a damaged file causes in bbolt into an error.
func (s *Spool) guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = s.damaged(fmt.Errorf("%v", cause))
		}
	}()
	return f()
}

// ErrDamaged marks a spool that cannot be trusted.
var ErrDamaged = errors.New("the spool is damaged")

func (s *Spool) damaged(cause error) error {
	return fmt.Errorf("%w: %s: %w; move the file away and start again, and the targets that were open here become unknown", ErrDamaged, s.path, cause)
}

// Close closes the file, after [Spool.Run] has returned.
func (s *Spool) Close() error { return s.db.Close() }

// Class is a kind of new work, valued at the percentage of the spool that may
// be in use when it is admitted.
type Class int64

// A filling spool turns these away in order, which keeps room for results.
const (
	Beacons Class = 50
	Work    Class = 75 // jobs, other events, and runs that nodes begin
	Results Class = 100
)

// Admit returns an error if the spool has no room for work of that class.
func (s *Spool) Admit(class Class) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch used := s.usage.bytes + s.queued; {
	case s.stalled != nil:
		return fmt.Errorf("the relay cannot write its spool (%w): free some disk space there", s.stalled)
	case used*100 >= s.maxBytes*int64(class):
		return fmt.Errorf("the relay's spool is %d%% full: restore its link to the masters, or give it a larger limit", used*100/s.maxBytes)
	}
	return nil
}

// Shed counts an event that was dropped for want of room.
func (s *Spool) Shed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shed, s.lastShed = s.shed+1, time.Now()
}

// Health fills in the spool's part of a relay's health.
func (s *Spool) Health() (h sitewire.Health) {
	if err := s.Admit(Work); err != nil {
		h.Trouble = err.Error()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h.Backlog, h.SpoolBytes, h.Shed = s.usage.reports, s.usage.bytes, s.shed
	if h.SpoolLimit = s.maxBytes; !s.lastShed.IsZero() {
		h.SinceShed = max(time.Since(s.lastShed), 1)
	}
	return h
}
