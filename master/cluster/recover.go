package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
)

// probeTimeout is how long a master has to show that it is not lost.
const probeTimeout = 3 * time.Second

// Recover makes the master in a folder the only one of its cluster, for when a majority
// is lost for good. The others are shut out, and what only they had stored is lost.
// It refuses while enough of them answer to make a quorum.
func Recover(ctx context.Context, path string) (name string, err error) {
	if !exists(filepath.Join(path, identity.File)) {
		return "", fmt.Errorf("%s holds no master: give the data folder of one that survived", path)
	}
	dir, err := datadir.Open(path, identity.RoleMaster)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	if _, err := checkFolder(dir); err != nil {
		return "", err
	}
	id, err := identity.Load(path)
	if err != nil {
		return "", err
	}
	k, err := loadKeys(id)
	if err != nil {
		return "", err
	}
	group, err := consensus.Open(consensus.Config{Dir: dir.Join(raftFolder), Name: id.Name})
	if err != nil {
		return "", err
	}
	defer group.Close()
	if err := checkRecovery(ctx, id, group); err != nil {
		return "", err
	}
	// The identity goes first. Under the old one, this master could impose its log on the others.
	if id, err = k.ca.Succeed(id); err == nil {
		err = id.Save(path)
	}
	if err != nil {
		return "", err
	}
	return id.Name, group.StandAlone()
}

func checkRecovery(ctx context.Context, id *identity.Identity, group *consensus.Group) error {
	members := newRegistry(group, id.Generation)
	group.View(members.load)
	switch self, _ := members.get(id.Name); {
	case group.Empty():
		return fmt.Errorf("%s never caught up with its cluster: recover another master, or restore a backup", id.Name)
	case self.removed():
		return self.refusal()
	}
	others := slices.DeleteFunc(members.list(identity.RoleMaster), func(m Member) bool { return m.Name == id.Name })
	alive := probe(ctx, id, others)
	if len(alive) > 0 && 2*(len(alive)+1) > len(others)+1 {
		return fmt.Errorf("quorum is not lost: %d of the other %d masters answered (%s), so start this one as usual",
			len(alive), len(others), strings.Join(alive, ", "))
	}
	return ctx.Err()
}

// probe names the masters that answer.
func probe(ctx context.Context, id *identity.Identity, masters []Member) []string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	alive := make([]string, len(masters))
	var probes sync.WaitGroup
	for i, m := range masters {
		probes.Go(func() {
			if conn, err := link.DialAny(ctx, m.Addresses, id.MasterTLS(m.Name), link.Options{}); err == nil {
				alive[i] = m.Name
				conn.Close()
			}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(alive, func(name string) bool { return name == "" })
}
