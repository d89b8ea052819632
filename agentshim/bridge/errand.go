package bridge

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// Probes and errands are jobs of the bridge's own, which stay out of the job
// records. Their jids fall in the first century, where no real job's does.
const (
	internalPrefix = "00"
	internalUser   = "brine"
	errandTimeout  = time.Minute
)

func newInternalJID() string {
	var random [8]byte
	rand.Read(random[:])
	return fmt.Sprintf("%s%018d", internalPrefix, binary.BigEndian.Uint64(random[:])%1e18)
}

func isInternal(jid string) bool { return strings.HasPrefix(jid, internalPrefix) }

// errand is a question put to a bound minion.
type errand struct {
	minion *minion
	begun  time.Time
	then   func(endpoint.Result) // must not block
}

// errands holds the errands that await an answer, by jid.
type errands struct {
	mu      sync.Mutex
	waiting map[string]*errand
}

// finish reports whether result answers an errand of m's.
func (e *errands) finish(m *minion, result endpoint.Result) bool {
	e.mu.Lock()
	found := e.waiting[result.JID]
	ok := found != nil && found.minion == m
	if ok {
		delete(e.waiting, result.JID)
	}
	e.mu.Unlock()
	if ok {
		found.then(result)
	}
	return ok
}

func (e *errands) expire() {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.waiting, func(_ string, e *errand) bool { return time.Since(e.begun) > errandTimeout })
}

// start sends an errand. If an answer comes in time, then is called with it.
func (n *node) start(then func(endpoint.Result), function string, args ...any) error {
	packed, err := value.Pack(args)
	if err != nil {
		return err
	}
	e, jid := &n.subscriber.server.errands, newInternalJID()
	e.mu.Lock()
	e.waiting[jid] = &errand{minion: n.minion, begun: time.Now(), then: then}
	e.mu.Unlock()
	return n.send(n.newJob(jid, function, packed, internalUser))
}

// ask runs a function on the minion and waits for what it returns.
func (n *node) ask(ctx context.Context, function string, args ...any) (value.Packed, error) {
	ctx, cancel := context.WithTimeout(ctx, errandTimeout)
	defer cancel()
	answer := make(chan endpoint.Result, 1)
	err := n.start(func(result endpoint.Result) { answer <- result }, function, args...)
	if err == nil {
		select {
		case result := <-answer:
			if result.Success {
				return result.Return, nil
			}
			cause, _ := result.Return.Unpack()
			err = fmt.Errorf("%.200s", value.Str(cause))
		case <-n.unbound:
			err = errAway
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil, fmt.Errorf("ask %s for %s: %w", n.minion.id, function, err)
}

// Grains implements [endpoint.Node].
func (n *node) Grains(ctx context.Context) (value.Packed, error) { return n.ask(ctx, "grains.items") }

// Running implements [endpoint.Node].
func (n *node) Running(ctx context.Context) (jids []string, err error) {
	packed, err := n.ask(ctx, "saltutil.running")
	if err != nil {
		return nil, err
	}
	answer, _ := packed.Unpack()
	jobs, ok := value.Items(answer)
	if !ok {
		return nil, fmt.Errorf("%s answered saltutil.running with %.100s", n.minion.id, value.Repr(answer))
	}
	for _, item := range jobs {
		job, _ := item.(*value.Map)
		if jid := job.Text("jid"); endpoint.ValidJID(jid) && !isInternal(jid) {
			jids = append(jids, jid)
		}
	}
	return jids, nil
}
