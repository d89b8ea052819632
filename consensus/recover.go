package consensus

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
)

// Empty reports whether the state has yet to see its first entry.
func (g *Group) Empty() bool { return g.applied().Index == 0 }

// StandAlone makes this master the group's only member. On an empty folder that
// founds a group. On a used one it recovers from a lost quorum: all of this master's
// log counts as committed, and the other masters must never reach it again. Call it before Run.
func (g *Group) StandAlone() error {
	snapshot, err := g.snapshots.last()
	if err != nil {
		return err
	}
	last, err := g.logs.LastIndex()
	if err != nil {
		return err
	}
	term, _ := g.logs.GetUint64([]byte(termKey)) // absent in a new log
	applied := g.applied()
	term = max(term, applied.Term) + 1
	if err := g.logs.BoltStore.SetUint64([]byte(termKey), term); err != nil {
		return err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(g.name), Address: raft.ServerAddress(g.name)}}}
	if applied.Index > max(last, snapshot.Index) {
		// The state came from elsewhere, and is ahead of the log.
		snapshot = checkpoint{
			Version: stateVersion, Index: applied.Index, Term: applied.Term, Configuration: alone, ConfigurationIndex: applied.Index,
		}
		if err := errors.Join(g.snapshots.record(snapshot), g.logs.DeleteRange(0, last)); err != nil {
			return err
		}
	}
	return g.logs.StoreLog(&raft.Log{
		Index: max(last, snapshot.Index) + 1, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(alone),
	})
}

// Export streams a copy of the state for [Import], and gives its size. The copy holds
// all that this master has applied. The caller must close it, and soon.
func (g *Group) Export() (io.ReadCloser, int64, error) {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	if err := g.commit(); err != nil {
		return nil, 0, err
	}
	content, size, err := g.store.export()
	if err == nil {
		context.AfterFunc(g.life, func() { content.Close() }) // or the file could not be closed
	}
	return content, size, err
}

// Import founds a group of one in the empty folder config.Dir. It moves there the
// file at path, which holds what [Group.Export] gave and has been synced.
func Import(config Config, path string) error {
	g, err := Open(config)
	if err != nil {
		return err
	}
	defer g.Close()
	if !g.Empty() {
		return fmt.Errorf("%s holds a state already", g.dir)
	}
	if _, err := inspect(path); err != nil {
		return fmt.Errorf("import a state: %w", err)
	}
	if err := g.store.replace(path); err != nil {
		return err
	}
	return g.StandAlone()
}
