package consensus

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/codec"
)

const (
	entryVersion = 1
	// maxUnsaved is how many bytes of changes may wait in memory for a disk that refuses them.
	maxUnsaved = 64 << 20
)

// entry is a command in the log. One without a name does nothing.
type entry struct {
	Version int     `cbor:"1,keyasint"`
	ID      entryID `cbor:"2,keyasint"`
	// Term is the only term in which the entry takes effect.
	Term uint64 `cbor:"3,keyasint"`
	Name string `cbor:"4,keyasint,omitempty"`
	In   []byte `cbor:"5,keyasint,omitempty"`
}

type entryID [16]byte

// outcome is what a command's apply function returned.
type outcome struct {
	out any
	err error
}

// machine is the group as raft's FSM. Raft calls it from one goroutine.
type machine struct{ *Group }

func (m machine) Apply(log *raft.Log) any {
	if m.failure() != nil {
		return nil
	}
	m.compactor.note(log.Index, len(log.Data))
	if err := m.apply(log); err != nil {
		m.fail(fmt.Errorf("cannot apply log entry %d: %w", log.Index, err))
	}
	return nil
}

func (m machine) apply(log *raft.Log) error {
	if log.Index <= m.applied().Index {
		return nil // the state held it at start, or came with it in a snapshot
	}
	var e entry
	if err := codec.Unmarshal(log.Data, &e); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if e.Term != log.Term {
		e = entry{}
	}
	if err := m.understands(e); err != nil {
		return err
	}
	tx := &Tx{store: &m.store, index: log.Index, writable: true}
	result, err := m.execute(tx, e, log.Term)
	if err != nil {
		return err
	}
	for _, fn := range tx.after {
		fn()
	}
	m.waiters.settle(e.ID, log.Term, result)
	return nil
}

func (g *Group) understands(e entry) error {
	if _, known := g.commands[e.Name]; !known || e.Version > entryVersion {
		return fmt.Errorf("%s does not know the command %q: upgrade it to the release that the other masters run", g.name, e.Name)
	}
	return nil
}

// execute runs a command, wholly or not at all. An error is the store's, not the command's.
func (m machine) execute(tx *Tx, e entry, term uint64) (outcome, error) {
	s := &m.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tx == nil {
		return outcome{}, errors.New("the state file is closed")
	}
	before := len(s.changes)
	result, err := m.call(tx, e)
	if err != nil {
		return result, err
	}
	if result.err != nil {
		tx.after = nil
		if len(s.changes) > before {
			if err := s.rewind(before); err != nil {
				return result, err
			}
		}
	}
	s.applied = mark{Version: stateVersion, Index: tx.index, Term: term, Summed: s.saved.Summed}
	if s.bytes > maxUnsaved {
		return result, m.commit()
	}
	if s.heavy() && m.unsaved.Load() == nil {
		_ = m.commit() // recorded, and tried again each second
	}
	return result, nil
}

// call turns a panic into a refusal. Otherwise one bad entry would stop every master at every start.
// But if the cause is damage to this master's file, the others have applied the entry, and this one must stop.
func (m machine) call(tx *Tx, e entry) (result outcome, damage error) {
	defer func() {
		if cause := recover(); cause != nil {
			m.log.Error("command panicked", "command", e.Name, "index", tx.index, "panic", cause, "stack", string(debug.Stack()))
			result = outcome{err: fmt.Errorf("internal error in %s: %v", e.Name, cause)}
			damage = verify(m.store.path, m.store.tx, m.store.saved)
		}
	}()
	result.out, result.err = m.commands[e.Name](tx, e.In)
	return result, nil
}

func (m machine) Snapshot() (raft.FSMSnapshot, error) {
	if err := m.failure(); err != nil {
		return nil, err // raft takes entries for applied that were not
	}
	return committedState{}, m.save()
}

// Restore installs the file that the snapshot store has received.
func (m machine) Restore(io.ReadCloser) error {
	if err := m.failure(); err != nil {
		return err
	}
	defer m.waiters.abandon() // their entries may be in the snapshot
	err := m.snapshots.install(func(path string) error {
		m.store.mu.Lock()
		defer m.store.mu.Unlock()
		if err := m.store.replace(path); err != nil {
			m.fail(fmt.Errorf("cannot install a snapshot: %w", err))
			return err
		}
		m.load()
		return nil
	})
	if err == nil {
		m.log.Info("caught up from a snapshot", "index", m.applied().Index)
	}
	return err
}

// committedState is a snapshot with nothing to write, since the state file is the snapshot.
type committedState struct{}

func (committedState) Persist(raft.SnapshotSink) error { return nil }
func (committedState) Release()                        {}
