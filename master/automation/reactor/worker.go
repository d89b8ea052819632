package reactor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

const (
	// A batch is committed once it has this size, or has taken this long to make.
	batchBytes = 1 << 20
	batchTime  = 50 * time.Millisecond
	// restAfter is how long the cursor may lag over events that led to nothing.
	restAfter  = 2 * time.Second
	retryAfter = time.Second
)

func (r *Reactor) keepReacting(ctx context.Context) {
	first := r.config.Events.Last() // events from before there was a reactor are left alone
	for {
		w := &worker{Reactor: r}
		err := w.run(ctx, first)
		if ctx.Err() != nil {
			return
		}
		r.config.Log.Warn("the reactor waits, and will go on from the same event", "error", err)
		wake.Sleep(ctx, retryAfter)
	}
}

// worker is the leader's way through the log. After an error it is thrown away.
type worker struct {
	*Reactor
	rates  rates
	next   batch
	size   int
	stored position
}

func (w *worker) run(ctx context.Context, first uint64) error {
	var known bool
	if w.stored, known = w.position(); !known {
		w.next.To.Cursor = first
		if err := w.commit(ctx); err != nil {
			return err
		}
	}
	w.next.To = w.stored
	_, _ = w.config.Revisions.Refresh(ctx) // so that a restart's new config holds; the store logs a failure
	w.Warnings(ctx)
	var rest <-chan time.Time
	for {
		grown := w.config.Events.Grown()
		if err := w.catchUp(ctx); err != nil {
			return err
		}
		if w.next.To != w.stored && rest == nil {
			rest = time.After(restAfter)
		}
		select {
		case <-grown:
		case <-rest:
			if rest = nil; w.next.To != w.stored {
				if err := w.commit(ctx); err != nil {
					return err
				}
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// catchUp reacts to every event that there is.
func (w *worker) catchUp(ctx context.Context) error {
	for w.next.To.Cursor < w.config.Events.Last() {
		if trimmed := w.config.Events.Trimmed(); w.next.To.Cursor < trimmed {
			w.next.To = position{Cursor: trimmed, Lost: w.next.To.Lost + trimmed - w.next.To.Cursor}
		}
		if err := w.readPage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) readPage(ctx context.Context) error {
	var b *book // opened only when there is an event, so that it has every rule that is older
	var failed error
	page, last, err := w.config.Events.Read(ctx, w.next.To.Cursor, func(tag string) bool {
		if b == nil && failed == nil {
			b, failed = w.openBook(ctx)
		}
		return failed == nil && b.wants(tag)
	})
	if err = cmp.Or(err, failed); err != nil || len(page) == 0 {
		w.next.To.Cursor = last
		return err
	}
	if ctx, err = b.freshen(ctx); err != nil {
		return err
	}
	began := time.Now()
	for _, e := range page {
		if err := w.add(ctx, b, e); err != nil {
			return err
		}
		if w.size < batchBytes && time.Since(began) < batchTime {
			continue
		}
		if err := w.commit(ctx); err != nil {
			return err
		}
		began = time.Now()
	}
	if w.next.To.Cursor = last; len(w.next.Steps) == 0 {
		return nil
	}
	return w.commit(ctx)
}

// add puts the reactions to one event into the next batch.
func (w *worker) add(ctx context.Context, b *book, e client.Event) error {
	steps, err := w.stepsFor(ctx, b, e)
	if err != nil {
		return err
	}
	encoded, err := codec.Marshal(steps)
	if err != nil {
		return err
	}
	if most := consensus.MaxCommand - 2*batchBytes; len(encoded) > most {
		for i := range steps {
			steps[i].Deed = steps[i].Deed.Refused(fmt.Sprintf("the reactions to one event may take %d MiB with their targets", most>>20))
		}
	}
	w.next.Steps, w.next.To.Cursor, w.size = append(w.next.Steps, steps...), e.Cursor, w.size+len(encoded)
	return nil
}

func (w *worker) commit(ctx context.Context) error {
	if _, err := w.react.Submit(ctx, w.next); err != nil {
		return err
	}
	w.stored, w.next.Steps, w.size = w.next.To, nil, 0
	return nil
}
