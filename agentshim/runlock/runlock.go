// Package runlock keeps a host to one state run at a time, among the agent's
// jobs and every salt-call that shares its cache folder.
//
// Each run that is under way or waiting has a ticket: an empty file that its
// process keeps locked, so that one which was killed holds nobody up. [Take]
// draws a ticket and waits until it is the oldest.
package runlock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	// MaxQueue is how many runs may wait.
	MaxQueue = 1000
	// counter is locked while tickets are drawn or read.
	counter = "counter"
	// ticketName is a ticket's format version, number, pid, job id and function.
	ticketName = "v1 %d %d %s %s"
	poll       = 50 * time.Millisecond
)

// Run is the holder of a ticket. Its texts are single words.
type Run struct {
	Function, JID string
	PID           int

	number int
}

// BusyError reports that others were running, and the queue was too long to join.
type BusyError struct{ Ahead []Run }

func (e *BusyError) Error() string {
	return fmt.Sprintf("%d state runs are under way or waiting", len(e.Ahead))
}

// Take waits for a run's turn, unless queue or more others are ahead of it. With
// no other run it succeeds whatever queue is.
func Take(ctx context.Context, dir string, run Run, queue int) (release func(), err error) {
	var ticket *os.File
	ahead, err := survey(ctx, dir, func(ahead []Run) (err error) {
		if len(ahead) >= min(max(queue, 1), MaxQueue+1) {
			return &BusyError{ahead}
		}
		if len(ahead) > 0 {
			run.number = ahead[len(ahead)-1].number + 1
		}
		ticket, err = openLocked(filepath.Join(dir, fmt.Sprintf(ticketName, run.number, run.PID, run.JID, run.Function)))
		return err
	})
	if err != nil {
		return nil, err
	}
	release = func() { ticket.Close() } // the next survey removes it
	for len(ahead) > 0 && ahead[0].number < run.number {
		wake.Sleep(ctx, poll*time.Duration(len(ahead)))
		if ahead, err = List(ctx, dir); err != nil {
			release()
			return nil, err
		}
		ahead = slices.DeleteFunc(ahead, func(other Run) bool { return other.number >= run.number })
	}
	return release, nil
}

// List returns the run that is under way, and then those that wait.
func List(ctx context.Context, dir string) ([]Run, error) {
	return survey(ctx, dir, func([]Run) error { return nil })
}

// survey reads the tickets, removes those that nobody holds, and calls then
// before another can be drawn.
func survey(ctx context.Context, dir string, then func([]Run) error) (runs []Run, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := awaitCounter(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var run Run
		if _, err := fmt.Sscanf(entry.Name(), ticketName, &run.number, &run.PID, &run.JID, &run.Function); err != nil {
			continue
		}
		if spent, err := openLocked(filepath.Join(dir, entry.Name())); errors.Is(err, datadir.ErrLocked) {
			runs = append(runs, run)
		} else if err != nil {
			return nil, err
		} else if err := errors.Join(spent.Close(), os.Remove(spent.Name())); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return a.number - b.number })
	return runs, then(runs)
}

func awaitCounter(ctx context.Context, dir string) (*os.File, error) {
	for ctx.Err() == nil {
		if lock, err := openLocked(filepath.Join(dir, counter)); !errors.Is(err, datadir.ErrLocked) {
			return lock, err
		}
		wake.Sleep(ctx, time.Millisecond)
	}
	return nil, context.Cause(ctx)
}

func openLocked(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := datadir.TryLock(f); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
