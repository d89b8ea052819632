package sim

import (
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// Request makes the request for a job on the nodes that a glob picks.
func Request(queue time.Duration, glob, fun string, args ...any) client.JobRequest {
	packed, err := value.Pack(value.NewList(args...))
	if err != nil {
		panic(err)
	}
	return client.JobRequest{Selector: client.Selector{Target: glob}, Call: client.Call{Function: fun, PackedArgs: packed}, QueueSeconds: queue.Seconds()}
}

// Submit starts a job through the leader, and gives its id.
func (w *World) Submit(glob, fun string, args ...any) string {
	w.Helper()
	return w.Queue(0, glob, fun, args...)
}

// Queue is Submit for a job that waits for nodes that are away.
func (w *World) Queue(queue time.Duration, glob, fun string, args ...any) string {
	w.Helper()
	job, err := w.Leader().Client.SubmitJob(w.ctx, Request(queue, glob, fun, args...))
	w.Must(err)
	return job.JID
}

// Job reads a job from the leader.
func (w *World) Job(jid string) client.Job {
	w.Helper()
	job, err := w.Leader().Client.Job(w.ctx, jid)
	w.Must(err)
	return job
}

// Await waits until a target is in a state, and returns it.
func (w *World) Await(jid, id string, state client.State) (t client.Target) {
	w.Helper()
	defer func() {
		if t.State != state {
			w.Logf("it is %+v", t)
		}
	}()
	w.Eventually(fmt.Sprintf("%s is %s in job %s", id, state, jid), func() bool {
		job, _ := w.Leader().Client.Job(w.ctx, jid) // the leader may be changing
		t = job.Targets[id]
		return t.State == state
	})
	return t
}
