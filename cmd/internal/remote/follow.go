package remote

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/master/client"
)

const (
	flushAfter = 10 * time.Millisecond // results that arrive together are written together
	countEvery = time.Second
)

// Outcomes yields each target of a job once: as soon as its fate is certain,
// and the rest when the master stops waiting (see [client.Client.WatchJob]).
func Outcomes(ctx context.Context, c *client.Client, jid string, patience time.Duration) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		open, ended := map[string]client.Target{}, map[string]bool{}
		for t, err := range c.WatchJob(ctx, jid, patience) {
			switch {
			case err != nil:
				yield(Outcome{}, fmt.Errorf("%w; look the job up with `brine job show %s`", err, jid))
				return
			case ended[t.ID]:
			case t.State.Open() || t.State == client.Unknown:
				open[t.ID] = t
			default:
				delete(open, t.ID)
				if ended[t.ID] = true; !yield(Outcome{t, jid}, nil) {
					return
				}
			}
		}
		for _, id := range slices.Sorted(maps.Keys(open)) {
			if !yield(Outcome{open[id], jid}, nil) {
				return
			}
		}
	}
}

// Follower gathers the outcomes of jobs for one goroutine to print. While that
// waits in [Follower.Next], its output is flushed and a terminal shows a count.
type Follower struct {
	// Expected is the number of outcomes that the count runs up to.
	Expected int

	client   *client.Client
	patience time.Duration
	out      *output.Printer
	terminal io.Writer // nil if standard error is none

	watching context.Context
	stop     context.CancelFunc
	watchers sync.WaitGroup
	updates  chan update
	jids     []string // of the jobs that are still watched

	flush          <-chan time.Time
	count          <-chan time.Time
	began          time.Time
	ended, failed  int
	countIsShowing bool
}

// update is an outcome, an error, or with neither the end of a job.
type update struct {
	Outcome
	err error
}

// NewFollower returns a follower whose work ends with ctx. Close it when done.
func NewFollower(ctx context.Context, c *client.Client, patience time.Duration, out *output.Printer, stderr io.Writer) *Follower {
	f := &Follower{client: c, patience: patience, out: out, updates: make(chan update, 256), began: time.Now()}
	f.watching, f.stop = context.WithCancel(ctx)
	if output.IsTerminal(stderr) {
		f.terminal, f.count = stderr, time.Tick(countEvery)
	}
	return f
}

// Follow adds a job.
func (f *Follower) Follow(jid string) {
	f.jids = append(f.jids, jid)
	send := func(u update) bool {
		select {
		case f.updates <- u:
			return true
		case <-f.watching.Done():
			return false
		}
	}
	f.watchers.Go(func() {
		for outcome, err := range Outcomes(f.watching, f.client, jid, f.patience) {
			if !send(update{outcome, err}) {
				return
			}
		}
		send(update{Outcome: Outcome{JID: jid}})
	})
}

// Busy reports whether any job has yet to end.
func (f *Follower) Busy() bool { return len(f.jids) > 0 }

// Next waits for an outcome. It returns none when a job ends or alarm, which may be nil, rings.
func (f *Follower) Next(alarm <-chan time.Time) (_ Outcome, ok bool, _ error) {
	defer f.hideCount()
	if f.flush == nil {
		f.flush = time.After(flushAfter)
	}
	for f.watching.Err() == nil {
		select {
		case u := <-f.updates:
			if f.watching.Err() == nil {
				return u.Outcome, f.note(u), u.err
			}
		case <-f.flush:
			f.flush = nil
			if err := f.out.Flush(); err != nil {
				return Outcome{}, false, err
			}
			f.showCount()
		case <-f.count:
			if f.flush == nil {
				f.showCount()
			}
		case <-alarm:
			return Outcome{}, false, nil
		case <-f.watching.Done():
		}
	}
	return Outcome{}, false, f.interrupted()
}

// Each gives every outcome to use, until all jobs have ended or something fails.
func (f *Follower) Each(use func(Outcome) error) error {
	for f.Busy() {
		outcome, ok, err := f.Next(nil)
		if ok {
			err = use(outcome)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// note counts an update, and reports whether it is an outcome.
func (f *Follower) note(u update) bool {
	if u.ID == "" {
		f.jids = slices.DeleteFunc(f.jids, func(jid string) bool { return jid == u.JID })
		return false
	}
	if f.ended++; u.Code() != 0 {
		f.failed++
	}
	return true
}

func (f *Follower) showCount() {
	if waited := time.Since(f.began); f.terminal != nil && waited >= countEvery {
		fmt.Fprintf(f.terminal, "\r\x1b[K%d of %d done, %d failed, %s", f.ended, f.Expected, f.failed, waited.Truncate(time.Second))
		f.countIsShowing = true
	}
}

func (f *Follower) hideCount() {
	if f.countIsShowing {
		fmt.Fprint(f.terminal, "\r\x1b[K")
		f.countIsShowing = false
	}
}

func (f *Follower) interrupted() error {
	var b strings.Builder
	fmt.Fprintf(&b, "\nExiting gracefully on Ctrl-c, with %d of %d minions done.", f.ended, f.Expected)
	for _, jid := range f.jids {
		fmt.Fprintf(&b, "\n\nJob %s goes on. To follow it, or look it up later:\n\nbrine job watch %[1]s\nsalt-run jobs.lookup_jid %[1]s", jid)
	}
	return &optparse.Exit{Code: 1, Message: b.String()}
}

// Close stops watching. The jobs go on.
func (f *Follower) Close() {
	f.stop()
	f.watchers.Wait()
}
