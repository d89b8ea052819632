package agent

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/agentshim/siteclient"
	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
)

const (
	resultsAtOnce = 8
	resendAfter   = time.Second
)

// sendResults offers each waiting result to the relay until it is taken.
func (a *agent) sendResults(ctx context.Context, conn link.Conn) error {
	for {
		finished := a.finished.Next()
		var group errgroup.Group
		group.SetLimit(resultsAtOnce)
		for _, jid := range a.journal.Waiting() {
			group.Go(func() error { return a.sendWaiting(ctx, conn, jid) })
		}
		var retry <-chan time.Time
		if err := group.Wait(); err != nil {
			a.log.Debug("a result has to wait", "error", err)
			retry = time.After(resendAfter)
		}
		select {
		case <-finished:
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (a *agent) sendWaiting(ctx context.Context, conn link.Conn, jid string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result, err := a.journal.Result(jid)
	if err != nil {
		a.log.Warn("a result cannot be sent", "error", err)
	}
	if result == nil {
		return err
	}
	if err = a.send(ctx, conn, *result); err == nil {
		a.journal.Forget(jid)
	}
	return err
}

// send returns nil once the relay has had its last word on a result.
func (a *agent) send(ctx context.Context, conn link.Conn, result endpoint.Result) error {
	if result.Fun != "" {
		result.JID = "" // the agent began this run, and the masters will give it an id of theirs
	}
	_, err := siteclient.Ask(ctx, conn, agentwire.ReturnCall, result)
	if errors.Is(err, endpoint.ErrRefused) {
		a.log.Warn("the relay refused a result", "jid", result.JID, "error", err)
		return nil
	}
	return err
}
