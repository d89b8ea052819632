package remote

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

// A stream of events that breaks is tried again this often, this many times in a row.
const (
	retryEvery = 250 * time.Millisecond
	maxRetries = 120
)

// FollowEvents yields the events after a cursor until ctx ends. If the stream
// breaks, as when a master restarts, it carries on after the last event.
func FollowEvents(ctx context.Context, c *client.Client, after int64) iter.Seq2[client.Event, error] {
	return func(yield func(client.Event, error) bool) {
		if _, err := c.Status(ctx); err != nil { // a master that was never there is reported at once
			yield(client.Event{}, err)
			return
		}
		for retries := 0; ctx.Err() == nil; retries++ {
			began, problem := time.Now(), errors.New("the master keeps ending the stream of events")
			for event, err := range c.Events(ctx, after, true) {
				if err != nil {
					problem = err
				} else if after, retries = int64(event.Cursor), 0; !yield(event, nil) {
					return
				}
			}
			if time.Since(began) > maxRetries*retryEvery {
				retries = 0
			}
			refused := errors.As(problem, new(*client.Error)) && !client.HasCode(problem, client.CodeUnavailable)
			if refused || retries >= maxRetries {
				yield(client.Event{}, problem)
				return
			}
			wake.Sleep(ctx, retryEvery)
		}
	}
}

// Word makes a node's or a user's text safe to print as one field of a line.
func Word(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, text)
}
