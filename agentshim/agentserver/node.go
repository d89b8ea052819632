package agentserver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/value"
)

// maxQueued is how many jobs may wait to be written to one agent.
const maxQueued = 256

// node is an agent that takes jobs.
type node struct {
	*session
	ctx       context.Context // ends with the job stream
	jobs      chan *endpoint.Job
	delivered atomic.Uint64
}

// serveJobs keeps the agent attached for as long as its job stream is open.
func (a *session) serveJobs(ctx context.Context, stream *link.Stream) error {
	if a.takingJobs.Swap(true) {
		return errors.New("a connection has one job stream")
	}
	var reader sync.WaitGroup
	defer reader.Wait()
	defer a.cancel()
	defer stream.Close()
	site := a.server.site
	n := &node{session: a, ctx: ctx, jobs: make(chan *endpoint.Job, maxQueued)}
	site.Attach(a.id, n)
	defer site.Detach(a.id, n)
	reader.Go(func() {
		defer a.cancel()
		for started := (agentwire.Started{}); stream.Recv(&started) == nil && a.accepted(); {
			site.Started(a.id, started.JID)
		}
	})
	// The key may have gone before there was a node to close.
	for a.accepted() {
		select {
		case job := <-n.jobs:
			if err := stream.Send(job); err != nil {
				return err
			}
		case <-a.suspect:
			site.Detach(a.id, n)
			if err := link.Call(ctx, n.conn, agentwire.RunningCall, nil, new(agentwire.Running)); err != nil {
				return err
			}
			site.Attach(a.id, n)
		case <-ctx.Done():
			return nil
		}
	}
	return errNotAccepted
}

func (n *node) Deliver(job *endpoint.Job) error {
	if n.ctx.Err() != nil {
		return errors.New("the agent has disconnected")
	}
	select {
	case n.jobs <- new(*job):
		n.delivered.Add(1)
		return nil
	default:
		return fmt.Errorf("%d jobs are waiting to be sent to the agent", maxQueued)
	}
}

func (n *node) Running(ctx context.Context) ([]string, error) {
	delivered, running := n.delivered.Load(), agentwire.Running{}
	if err := link.Call(ctx, n.conn, agentwire.RunningCall, nil, &running); err != nil {
		return nil, err
	}
	if running.Taken < delivered {
		return nil, errors.New("a job is still on its way to the agent")
	}
	return running.JIDs, nil
}

func (n *node) Recover(ctx context.Context, jid string) (result *endpoint.Result, err error) {
	err = link.Call(ctx, n.conn, agentwire.RecoverCall, jid, &result)
	if err == nil && result != nil {
		err = checkResult(*result)
	}
	return result, err
}

func (n *node) Grains(ctx context.Context) (grains value.Packed, err error) {
	err = link.Call(ctx, n.conn, agentwire.GrainsCall, nil, &grains)
	return grains, err
}

func (n *node) Outspoken() {}

func (n *node) Close() { n.cancel() }
