//go:build linux

package failover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/brinemesh/brine/consensus"
)

// bareRaft runs in this process, over TCP, with a synced log and a trivial state.
type bareRaft struct {
	dir     string
	members [size]*raft.Raft
	logs    [size]*raftboltdb.BoltStore
}

// BareRaft starts three members in dir. It uses fixed ports on loopback.
func BareRaft(dir string) (Cluster, error) {
	c := &bareRaft{dir: dir}
	var servers []raft.Server
	for i := range size {
		servers = append(servers, raft.Server{ID: raft.ServerID(raftAddress(i)), Address: raft.ServerAddress(raftAddress(i))})
		if err := c.Start(i); err != nil {
			c.Close()
			return nil, err
		}
	}
	if err := c.members[0].BootstrapCluster(raft.Configuration{Servers: servers}).Error(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func raftAddress(i int) string { return fmt.Sprint("127.0.0.1:", 8300+i) }

func (c *bareRaft) Start(i int) (err error) {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(raftAddress(i)), hclog.NewNullLogger()
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = consensus.DefaultTimeout, consensus.DefaultTimeout, consensus.DefaultTimeout
	if c.logs[i] == nil {
		if c.logs[i], err = raftboltdb.NewBoltStore(filepath.Join(c.dir, fmt.Sprint("raft", i))); err != nil {
			return err
		}
	}
	transport, err := raft.NewTCPTransport(raftAddress(i), nil, 2, 10*time.Second, io.Discard)
	if err != nil {
		return err
	}
	c.members[i], err = raft.NewRaft(config, &raft.MockFSM{}, c.logs[i], c.logs[i], raft.NewDiscardSnapshotStore(), transport)
	return err
}

func (c *bareRaft) Leader(context.Context) (int, error) {
	for i, leader := range c.members {
		if leader.State() != raft.Leader {
			continue
		}
		for _, m := range c.members {
			if m.AppliedIndex() != leader.LastIndex() {
				return 0, errors.New("a member lags")
			}
		}
		return i, nil
	}
	return 0, raft.ErrNotLeader
}

func (c *bareRaft) Kill(i int) {
	if c.members[i] != nil {
		_ = c.members[i].Shutdown().Error() // closes the transport, and never fails
		c.members[i] = nil
	}
}

func (c *bareRaft) Write(context.Context, int) error {
	for _, m := range c.members {
		if m != nil && m.State() == raft.Leader {
			return m.Apply(make([]byte, 256), patience).Error()
		}
	}
	return raft.ErrNotLeader
}

func (c *bareRaft) Close() {
	for i, log := range c.logs {
		if c.Kill(i); log != nil {
			log.Close()
		}
	}
}
