// Package idempotency lets a caller repeat a request for a job without starting
// it twice. The key is stored in the raft entry that creates the job.
package idempotency

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
)

// Limits on keys.
const (
	MaxKey  = 255 // bytes
	Life    = 24 * time.Hour
	MaxKept = 100_000
)

const (
	uses  consensus.Table[use] = "idempotency"       // by user and key
	order consensus.Table[use] = "idempotency.order" // by job
	count consensus.Table[int] = "idempotency.count"

	sweptAtOnce = 16
)

type use struct {
	Key     string        `cbor:"1,keyasint"`
	Request [32]byte      `cbor:"2,keyasint"` // its hash
	Time    sitewire.Time `cbor:"3,keyasint"`
	JID     string        `cbor:"4,keyasint,omitempty"`
}

var errUsed = errors.New("the key has been used")

// Keys is safe for concurrent use.
type Keys struct {
	group *consensus.Group
	gate  *gate.Gate
	cause func(use) jobs.Cause
}

// Open defines the cause.
func Open(group *consensus.Group, g *gate.Gate) *Keys {
	return &Keys{group: group, gate: g, cause: jobs.DefineCause(g.Jobs, "idempotency", record)}
}

// Submit is [gate.Gate.Submit], but gives the earlier job if the caller has used the key.
func (k *Keys) Submit(ctx context.Context, key string, request client.JobRequest) (client.Job, error) {
	if key == "" {
		return k.gate.Submit(ctx, request)
	}
	if len(key) > MaxKey {
		return client.Job{}, apierr.Invalid("an idempotency key may have %d bytes", MaxKey)
	}
	text, err := json.Marshal(request)
	if err != nil {
		return client.Job{}, err
	}
	now := use{Key: caller.Of(ctx).User + "\n" + key, Request: sha256.Sum256(text), Time: sitewire.At(time.Now())}
	if k.find(now).JID == "" {
		if job, err := k.gate.SubmitFor(ctx, request, k.cause(now)); !errors.Is(err, errUsed) {
			return job, err
		}
	}
	earlier := k.find(now)
	if earlier.Request != now.Request {
		return client.Job{}, apierr.Conflict("that idempotency key was used for another request, job %s: choose a new key", earlier.JID)
	}
	return k.gate.Jobs.Summary(ctx, earlier.JID)
}

func (k *Keys) find(now use) (earlier use) {
	k.group.View(func(tx *consensus.Tx) { earlier = find(tx, now) })
	return earlier
}

func find(tx *consensus.Tx, now use) use {
	if earlier, _ := uses.Get(tx, now.Key); earlier.Time.Add(Life) > now.Time {
		return earlier
	}
	return use{}
}

func record(tx *consensus.Tx, now use, jid string) error {
	if find(tx, now).JID != "" {
		return errUsed
	}
	kept, _ := count.Get(tx, "")
	floor := kept - sweptAtOnce
	for _, old := range order.Scan(tx, "", "") {
		if kept == floor || kept < MaxKept && old.Time.Add(Life) > now.Time {
			break
		}
		if latest, _ := uses.Get(tx, old.Key); latest.JID == old.JID {
			uses.Delete(tx, old.Key)
		}
		order.Delete(tx, old.JID)
		kept--
	}
	now.JID = jid
	uses.Put(tx, now.Key, now)
	order.Put(tx, jid, now)
	count.Put(tx, "", kept+1)
	return nil
}
