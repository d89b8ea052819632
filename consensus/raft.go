package consensus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func (g *Group) startRaft() (*raft.Raft, error) {
	logger := raftLogger(g.log)
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(g.name)
	config.Logger = logger
	config.HeartbeatTimeout = 2 * g.timeout // lowered below
	config.ElectionTimeout = 2 * g.timeout
	config.LeaderLeaseTimeout = g.timeout
	config.MaxAppendEntries = 128
	config.ShutdownOnRemove = false
	config.NoSnapshotRestoreOnStart = true
	config.NoLegacyTelemetry = true
	config.SnapshotThreshold = math.MaxUint64 // the compactor decides

	transport := newTransport(g, logger)
	r, err := raft.NewRaft(config, machine{g}, g.logs, g.logs, g.snapshots, transport)
	if err != nil {
		transport.Close()
		return nil, fmt.Errorf("start raft in %s: %w", g.dir, err)
	}
	g.lastLed.Store(new(time.Now()))
	g.raft.Store(r)
	r.RegisterObserver(raft.NewObserver(nil, false, g.observe))

	// Lowering the timeout makes raft look for a leader at once. A lone master then
	// elects itself without waiting, and pre-vote keeps any other from doing harm.
	tuned := r.ReloadableConfig()
	tuned.HeartbeatTimeout, tuned.ElectionTimeout = g.timeout, g.timeout
	if err := r.ReloadConfig(tuned); err != nil {
		return nil, errors.Join(err, r.Shutdown().Error())
	}
	g.changed.Fire()
	return r, nil
}

// observe is a filter that raft calls on its own goroutine. It passes nothing on.
func (g *Group) observe(o *raft.Observation) bool {
	switch event := o.Data.(type) {
	case raft.LeaderObservation:
		g.lastLed.Store(new(time.Now()))
		if event.LeaderID != "" {
			g.log.Info("the cluster has a leader", "leader", string(event.LeaderID))
			if leader := string(event.LeaderID); leader != g.name {
				g.peers.ensure(leader)
			}
		} else if g.life.Err() == nil {
			g.log.Info("the cluster has no leader")
		}
		g.changed.Fire()
	case raft.RaftState:
		g.changed.Fire()
	}
	return false
}

// raftLogger shows raft's own log at debug level only: it repeats itself many times a second in an outage.
func raftLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Debug, DisableTime: true, Output: debugWriter{log}})
}

type debugWriter struct{ log *slog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.log.Debug(strings.TrimSpace(string(line)))
	return len(line), nil
}

// await waits for one of raft's futures, which know no context.
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// patience is how long an election may take before callers are told that there is no leader.
func (g *Group) patience() time.Duration { return 10 * g.timeout }
