package agentserver

import (
	"context"
	"sync"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
)

// Visit runs a job on an agent that the relay has started for it, and serves that
// agent meanwhile as it would any other of that id. It closes conn.
func Visit(ctx context.Context, site endpoint.Site, conn link.Conn, visit agentwire.Visit) (result endpoint.Result, err error) {
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &session{server: &Server{site: site}, conn: conn, cancel: cancel, id: visit.ID, visited: true}
	a.takingJobs.Store(true)                                     // so that it cannot attach itself
	serving.Go(func() { _ = link.Serve(ctx, conn, a.dispatch) }) // the call fails for the same reason
	if err := link.Call(ctx, conn, agentwire.VisitCall, visit, &result); err != nil {
		return result, err
	}
	result.JID, result.Fun, result.Args, result.Schedule = visit.Job.JID, "", nil, ""
	return result, checkResult(result)
}
