// Package journal is an agent's memory of its jobs: which it has begun, so that
// none runs twice, and the results that no relay has taken yet. Start at [Open].
//
// The folder holds a list of the latest job ids and a file for each waiting
// result. Trouble with the disk is reported, but stops nothing: the journal
// then works from memory, so that an operator can still reach a full host.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
)

// Limits on a journal.
const (
	Remembered   = 4096      // at least this many of the latest job ids
	MaxResults   = 4096      // waiting
	MaxBytes     = 256 << 20 // of waiting results
	maxUnwritten = 32 << 20  // of those that only memory holds
)

const (
	begunName    = "begun"
	begunHeader  = "brine-jobs-%d\n"
	begunVersion = 1
)

// The reasons for which [Journal.Begin] refuses a job.
var (
	ErrRepeat = errors.New("the job has been begun before")
	ErrFull   = errors.New("too many results are waiting for a relay to take them")
)

// Journal is an open journal. It is safe for concurrent use.
type Journal struct {
	dir *datadir.Dir

	mu      sync.Mutex
	begun   []string // oldest first
	log     *os.File // of begun; nil when it has to be written anew
	waiting map[string]waiting
}

// Open locks a folder, and reads the journal in it.
func Open(path string) (*Journal, error) {
	if err := Check(path); err != nil {
		return nil, err
	}
	dir, err := datadir.Open(path, folderKind)
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir, waiting: map[string]waiting{}}
	if err := errors.Join(j.readBegun(), j.findResults()); err != nil {
		dir.Close()
		return nil, fmt.Errorf("read the journal in %s: %w", path, err)
	}
	return j, nil
}

// Close releases the folder.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closeLog()
	return j.dir.Close()
}

func (j *Journal) closeLog() {
	if j.log != nil {
		j.log.Close() // every write was synced
		j.log = nil
	}
}

func (j *Journal) readBegun() error {
	text, err := os.ReadFile(j.dir.Join(begunName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// This drops the header, and a line that a crash cut short.
	j.begun = slices.DeleteFunc(strings.Fields(string(text)), func(word string) bool { return !endpoint.ValidJID(word) })
	return nil
}

// Begin notes a job durably. The job must not run if the error is [ErrRepeat]
// or [ErrFull]. Any other means that only memory holds the note.
func (j *Journal) Begin(jid string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ended := j.waiting[jid]; ended || slices.Contains(j.begun, jid) {
		return ErrRepeat
	}
	if j.filled(1) {
		return ErrFull
	}
	if j.begun = append(j.begun, jid); len(j.begun) >= 2*Remembered {
		j.begun = slices.Clone(j.begun[len(j.begun)-Remembered:])
		j.closeLog()
	}
	if j.log == nil {
		return j.rewrite()
	}
	_, err := j.log.WriteString(jid + "\n")
	if err = errors.Join(err, j.log.Sync()); err != nil {
		j.closeLog()
	}
	return err
}

func (j *Journal) rewrite() (err error) {
	name := j.dir.Join(begunName)
	if err := datadir.WriteFile(name, fmt.Appendf(nil, begunHeader+"%s\n", begunVersion, strings.Join(j.begun, "\n")), 0o600); err != nil {
		return err
	}
	j.log, err = os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// HalfFull reports whether results that nobody asked for should give way to the others.
func (j *Journal) HalfFull() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.filled(2)
}

// filled reports whether one part in so many of any limit is taken.
func (j *Journal) filled(parts int64) bool {
	var total, unwritten int64
	for _, w := range j.waiting {
		total += w.size
		unwritten += int64(len(w.unwritten))
	}
	return int64(len(j.waiting)) >= MaxResults/parts || total >= MaxBytes/parts || unwritten >= maxUnwritten/parts
}

// Waiting lists the jobs whose results no relay has taken, oldest first.
func (j *Journal) Waiting() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.waiting))
}
