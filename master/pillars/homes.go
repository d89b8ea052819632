package pillars

import (
	"context"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/policy/pillar"
)

const (
	maxEnvName = 255
	// knownProcesses bounds the memory of which processes have asked before.
	knownProcesses = 100_000
	// learnPatience is the longest that a pillar waits for raft, which it can do without.
	learnPatience = 2 * time.Second
)

// envs are the environments that a request names.
type envs struct {
	Saltenv   string `cbor:"1,keyasint,omitempty"`
	Pillarenv string `cbor:"2,keyasint,omitempty"`
}

func envsOf(request pillar.Request) envs { return envs{request.Saltenv, request.Pillarenv} }

// homeTable has a row for each node whose own config names an environment.
const homeTable consensus.Table[envs] = "pillar-homes"

type newHome struct {
	ID   string `cbor:"1,keyasint"`
	Envs envs   `cbor:"2,keyasint"`
}

// homes knows the environments that nodes are configured with, so that a target
// is matched against the pillar that the node itself holds.
//
// No request says whether its pillarenv is from the config or from one call's
// arguments. But each of Salt's processes begins by fetching its own pillar, and
// its grains give its pid.
type homes struct {
	group *consensus.Group
	set   consensus.Command[newHome, struct{}]
	asked *lru.Cache[process, struct{}]
}

type process struct {
	id  string
	pid int64
}

func newHomes(group *consensus.Group) *homes {
	return &homes{group, consensus.Define(group, "pillars/home", applyHome), lru.New[process, struct{}](knownProcesses)}
}

func applyHome(tx *consensus.Tx, in newHome) (none struct{}, _ error) {
	if in.Envs == (envs{}) {
		homeTable.Delete(tx, in.ID)
	} else {
		homeTable.Put(tx, in.ID, in.Envs)
	}
	return none, nil
}

// Forget drops what is recorded and cached about a node.
func (s *Service) Forget(tx *consensus.Tx, id string) {
	homeTable.Delete(tx, id)
	tx.After(func() { s.Drop(id) })
}

func (h *homes) of(id string) (home envs) {
	h.group.View(func(tx *consensus.Tx) { home, _ = homeTable.Get(tx, id) })
	return home
}

// learn records the environments of a process's first request outside any job.
func (h *homes) learn(ctx context.Context, ask sitewire.PillarRequest, request pillar.Request) error {
	pid, _ := request.Grains.Get("pid").(int64)
	asker := process{request.ID, pid}
	// A node always gives pillar_override, if only an empty one. A relay that asks on its behalf does not.
	byNode := len(ask.Request.Override) > 0
	if _, again := h.asked.Get(asker); again || !byNode || ask.Revision != "" || request.Override.Len() > 0 {
		return nil
	}
	if named := envsOf(request); named != h.of(request.ID) {
		ctx, cancel := context.WithTimeout(ctx, learnPatience)
		defer cancel()
		if _, err := h.set.Submit(ctx, newHome{request.ID, named}); err != nil {
			return err
		}
	}
	h.asked.Put(asker, struct{}{}, 1)
	return nil
}
