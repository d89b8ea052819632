package client

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"strconv"
	"time"
)

// JobProgress is one line of a job's stream.
type JobProgress struct {
	Targets []Target `json:"targets,omitempty"`
	Done    bool     `json:"done,omitempty"`
}

// resumeFor is how long a watch tries to get a broken stream back.
const resumeFor = 20 * time.Second

// WatchJob yields each target of a job as it stands, and again whenever it
// changes, until none is open. It carries on through a change of leader, and
// yields a result once.
//
// With a patience above zero it also ends when every open target has been
// silent for too long: away for that long, or neither begun nor away for that
// long and ten seconds more. A job that is running is always waited for, and so
// is one whose results keep coming.
func (c *Client) WatchJob(ctx context.Context, jid string, patience time.Duration) iter.Seq2[Target, error] {
	path := "/jobs/" + url.PathEscape(jid) + "/watch?patience=" + strconv.FormatFloat(patience.Seconds(), 'f', -1, 64)
	return func(yield func(Target, error) bool) {
		w := watch{yield: yield, seen: map[string]standing{}}
		if err := resume(ctx, func(heard func()) error { return w.follow(stream[JobProgress](ctx, c, path), heard) }); err != nil {
			yield(Target{}, err)
		}
	}
}

// resume calls follow until it succeeds, is refused, or has not heard from a master for long.
func resume(ctx context.Context, follow func(heard func()) error) error {
	for last := time.Now(); ; {
		err := follow(func() { last = time.Now() })
		refused := errors.As(err, new(*Error)) && !HasCode(err, CodeUnavailable) && !HasCode(err, CodeUncertain)
		if err == nil || refused || ctx.Err() != nil || time.Since(last) > resumeFor {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(200 * time.Millisecond):
		}
	}
}

type standing struct {
	state State
	away  bool
}

type watch struct {
	yield func(Target, error) bool
	seen  map[string]standing
}

// follow returns nil when the job or the caller is done.
func (w *watch) follow(lines iter.Seq2[JobProgress, error], heard func()) error {
	for line, err := range lines {
		if err != nil {
			return err
		}
		heard()
		for _, t := range line.Targets {
			if now := (standing{t.State, t.Away}); w.seen[t.ID] != now {
				w.seen[t.ID] = now
				if !w.yield(t, nil) {
					return nil
				}
			}
		}
		if line.Done {
			return nil
		}
	}
	return errors.New("the master stopped reporting on the job")
}
