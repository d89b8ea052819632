package orchestration

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/run"
)

const (
	maxInline  = 32 << 10
	planKey    = "plan"
	retryAfter = time.Second
)

// journal is one run. It implements [run.Journal] and orchestrate.Master.
type journal struct {
	*Service
	jid      string
	ctx      context.Context
	fail     context.CancelCauseFunc
	resumed  bool          // by a new leader
	patience time.Duration // for a silent node, unless a step says

	mu    sync.Mutex
	count map[string]int // of each step's deeds
}

// keyOf is short, and shows nothing of a step's name, which may hold a secret.
func keyOf(step string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(step)))[:32] }

// persist repeats what fails only because the cluster cannot take writes for now.
func persist(ctx context.Context, do func() error) error {
	for {
		err := do()
		passing := errors.Is(err, consensus.ErrNoLeader) || errors.Is(err, consensus.ErrUncertain) || errors.Is(err, consensus.ErrNoSpace) ||
			client.HasCode(err, client.CodeUnavailable)
		if !passing || !wake.Sleep(ctx, retryAfter) {
			return err
		}
	}
}

func (j *journal) put(key string, v any) error {
	data, err := codec.Marshal(v)
	if err != nil {
		return err
	}
	body := sitewire.BodyOf(data)
	body.Data = j.config.Sealer.Seal("orchestration "+j.jid, body.Data)
	return persist(j.ctx, func() (err error) {
		p := page{Body: body}
		if len(body.Data) > maxInline {
			if p.Blob, err = j.config.Blobs.Put(j.ctx, body.Data); err != nil {
				return err
			}
			p.Body.Data = nil
		}
		_, err = j.write.Submit(j.ctx, writing{j.jid, key, p})
		return err
	})
}

func (j *journal) page(key string) (p page, found bool) {
	j.config.Group.View(func(tx *consensus.Tx) { p, found = pages.Get(tx, j.jid+key) })
	return p, found
}

func (j *journal) read(p page, v any) (err error) {
	if p.Blob != "" {
		if p.Body.Data, err = j.config.Blobs.Get(j.ctx, p.Blob); err != nil {
			return err
		}
	}
	if p.Body.Data, err = j.config.Sealer.Unseal("orchestration "+j.jid, p.Body.Data); err != nil {
		return err
	}
	data, err := p.Body.Value()
	if err != nil {
		return err
	}
	return codec.Unmarshal(data, v)
}

func (j *journal) Plan(fresh func() (*compile.Plan, error)) (*compile.Plan, error) {
	var stored []compile.StoredStep
	if p, found := j.page(planKey); found {
		if err := j.read(p, &stored); err != nil {
			return nil, fmt.Errorf("read the orchestration's plan: %w", err)
		}
		return compile.Restore(stored)
	}
	plan, err := fresh()
	if err == nil {
		stored, err = plan.Store()
	}
	if err == nil {
		err = j.put(planKey, stored)
	}
	return plan, err
}

func (j *journal) Ended(step string) (entry run.Entry, ended bool) {
	p, ended := j.page(keyOf(step))
	if !ended {
		j.checkRights()
		return entry, false
	}
	if err := j.read(p, &entry); err != nil {
		j.fail(fmt.Errorf("read a step's result: %w", err))
	}
	return entry, true
}

// checkRights stops a run whose starter could no longer start it. The gate sees only the steps that are jobs.
func (j *journal) checkRights() {
	if _, err := j.config.Gate.Renew(j.ctx, caller.Of(j.ctx)); client.HasCode(err, client.CodeForbidden) {
		j.fail(j.config.Gate.Audit.Refuse(j.ctx, err, "orchestration.step", j.jid))
	}
}

func (j *journal) End(step string, entry run.Entry) {
	if err := j.put(keyOf(step), entry); err != nil {
		j.fail(fmt.Errorf("record a step's result: %w", err))
	}
}

func (j *journal) Begun(step string) bool {
	_, begun := j.deed(deedKey(step, 0))
	return begun
}

func deedKey(step string, number int) string { return fmt.Sprintf("%s/%d", keyOf(step), number) }

func (j *journal) deed(key string) (d deed, begun bool) {
	j.config.Group.View(func(tx *consensus.Tx) { d, begun = deeds.Get(tx, j.jid+key) })
	return d, begun
}

// once gives a step's next deed with its key, and calls begin only if it has not been begun.
func (j *journal) once(ctx context.Context, step string, begin func(beginning) error) (key string, d deed, err error) {
	j.mu.Lock()
	key = deedKey(step, j.count[step])
	j.count[step]++
	j.mu.Unlock()
	err = persist(ctx, func() error {
		if _, begun := j.deed(key); begun {
			return nil
		}
		return begin(beginning{JID: j.jid, Key: key, Deed: deed{Cursor: j.config.Events.Last(), Time: j.config.Jobs.Now()}})
	})
	d, begun := j.deed(key)
	if begun {
		err = nil // an attempt that seemed to fail took effect
	}
	return key, d, err
}
