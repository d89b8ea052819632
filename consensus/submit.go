package consensus

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/link"
)

// submitTimeout bounds the wait for an entry that a working leader has taken.
const submitTimeout = 30 * time.Second

// errSuperseded says that an entry has not taken effect and cannot, so it may be sent again.
var errSuperseded = errors.New("the leader has changed")

// verdict is the leader's answer to a proposal. The zero value says that it was committed.
type verdict struct {
	// Again, NoSpace and Refusal each say that the entry is in no log.
	Again   bool   `cbor:"1,keyasint,omitempty"`
	NoSpace string `cbor:"2,keyasint,omitempty"`
	Refusal string `cbor:"3,keyasint,omitempty"`
	// Doubt says that it may be.
	Doubt string `cbor:"4,keyasint,omitempty"`
}

// relayed is an error that another master put in words.
type relayed struct {
	text string
	kind error
}

func (e relayed) Error() string { return e.text }
func (e relayed) Unwrap() error { return e.kind }

func (g *Group) submit(ctx context.Context, e entry) (result outcome) {
	e.Version = entryVersion
	tenure, fenced := ctx.Value(tenureKey{g}).(uint64)
	err := g.withLeader(ctx, func(conn link.Conn, term uint64) (bool, error) {
		if fenced && (term != tenure || conn != nil) {
			return false, fmt.Errorf("%w: this master has stopped leading; try again", ErrNoLeader)
		}
		e.Term = term
		_, _ = rand.Read(e.ID[:]) // never fails
		result = g.attempt(ctx, conn, e)
		return errors.Is(result.err, errSuperseded), result.err
	})
	result.err = err
	return result
}

// attempt sends an entry to the leader once, and waits to see it applied here.
func (g *Group) attempt(ctx context.Context, leader link.Conn, e entry) outcome {
	applied := g.waiters.add(e.ID, e.Term)
	defer g.waiters.remove(e.ID)
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	verdicts := make(chan verdict, 1)
	go func() {
		var v verdict
		if leader == nil {
			v = g.propose(e)
		} else if err := link.Call(ctx, leader, proposeStream, e, &v); err != nil {
			v = verdict{Doubt: err.Error()}
		}
		verdicts <- v
	}()

	var giveUp <-chan time.Time
	for {
		changed := g.changed.Next()
		if giveUp == nil && g.leaderName() == "" {
			giveUp = time.After(g.patience())
		}
		select {
		case result := <-applied:
			return result
		case v := <-verdicts:
			if err := v.refusal(); err != nil {
				return outcome{err: err}
			}
			if v.Doubt != "" {
				g.log.Debug("a command is in doubt", "command", e.Name, "cause", v.Doubt)
				giveUp = time.After(g.patience()) // the next leader will settle it
			}
		case <-changed:
		case <-giveUp:
			return g.uncertain(errors.New("the leader was lost before it answered"))
		case <-ctx.Done():
			return outcome{err: fmt.Errorf("%w: %w", ErrUncertain, ctx.Err())}
		case <-g.life.Done():
			return outcome{err: fmt.Errorf("%w: %w", ErrUncertain, context.Cause(g.life))}
		}
	}
}

func (g *Group) uncertain(cause error) outcome {
	if g.leaderName() == "" {
		return outcome{err: fmt.Errorf("%w: %w, and there is no leader now: %s", ErrUncertain, cause, g.diagnose())}
	}
	return outcome{err: fmt.Errorf("%w: %w", ErrUncertain, cause)}
}

func (v verdict) refusal() error {
	switch {
	case v.Again:
		return errSuperseded
	case v.NoSpace != "":
		return relayed{v.NoSpace, ErrNoSpace}
	case v.Refusal != "":
		return relayed{v.Refusal, ErrRefused}
	}
	return nil
}

// propose appends an entry to the log of this master, if it leads in the entry's term.
func (g *Group) propose(e entry) verdict {
	if !g.leadsIn(e.Term) {
		return verdict{Again: true}
	}
	data, err := codec.Marshal(e)
	if err = errors.Join(err, g.understands(e)); err != nil {
		return verdict{Refusal: err.Error()}
	}
	if e.Name != "" {
		if err := g.checkDisk(len(data)); err != nil {
			return verdict{NoSpace: err.Error()}
		}
	}
	return judge(g.raft.Load().Apply(data, submitTimeout).Error())
}

func judge(err error) verdict {
	switch {
	case err == nil:
		return verdict{}
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress), errors.Is(err, raft.ErrEnqueueTimeout):
		return verdict{Again: true}
	case errors.Is(err, syscall.ENOSPC):
		return verdict{NoSpace: fmt.Sprintf("%v: %v", ErrNoSpace, err)}
	}
	return verdict{Doubt: err.Error()}
}

func (g *Group) serveProposal(ctx context.Context, _ *x509.Certificate, e entry) (verdict, error) {
	verdicts := make(chan verdict, 1)
	go func() {
		v := g.propose(e)
		if v == (verdict{}) {
			// A follower hears of a commit with the next entry, or some 50 ms later. This one is waiting.
			if r := g.raft.Load(); r.LastIndex() == r.CommitIndex() {
				r.Barrier(g.timeout)
			}
		}
		verdicts <- v
	}()
	select {
	case v := <-verdicts:
		return v, nil
	case <-ctx.Done():
		return verdict{}, ctx.Err()
	}
}

// waiters holds the entries that this master has submitted and not yet seen applied.
type waiters struct {
	mu      sync.Mutex
	term    uint64 // of the last entry applied
	waiting map[entryID]waiter
}

type waiter struct {
	term   uint64
	result chan outcome
}

func (w *waiters) add(id entryID, term uint64) <-chan outcome {
	w.mu.Lock()
	defer w.mu.Unlock()
	result := make(chan outcome, 1)
	if term < w.term {
		result <- outcome{err: errSuperseded}
		return result
	}
	if w.waiting == nil {
		w.waiting = map[entryID]waiter{}
	}
	w.waiting[id] = waiter{term: term, result: result}
	return result
}

func (w *waiters) remove(id entryID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.waiting, id)
}

// settle reports an entry's outcome, and that all who wait on earlier terms wait in vain.
func (w *waiters) settle(id entryID, term uint64, result outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer(id, result)
	if term > w.term {
		w.term = term
		for id, waiter := range w.waiting {
			if waiter.term < term {
				w.answer(id, outcome{err: errSuperseded})
			}
		}
	}
}

func (w *waiters) abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id := range w.waiting {
		w.answer(id, outcome{err: fmt.Errorf("%w: this master fell behind, and caught up from a snapshot", ErrUncertain)})
	}
}

func (w *waiters) answer(id entryID, result outcome) {
	if waiter, ok := w.waiting[id]; ok {
		waiter.result <- result
		delete(w.waiting, id)
	}
}
