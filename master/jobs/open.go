package jobs

import (
	"sync"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
)

// Limits on what may be open at once. Retention cannot bound that.
const (
	MaxOpenTargets = 1_000_000
	maxOpenBytes   = 4 << 30
)

// openJobs mirrors the open targets in memory, for the leader to steer.
type openJobs struct {
	// orphaned fires when a target is left without an owner, or one without may be next in its queue.
	orphaned wake.Signal

	mu   sync.RWMutex
	jobs map[string]*openJob
	seen Tally
}

type openJob struct {
	jid     string
	expires sitewire.Time
	queue   bool
	waiting bool // for approval
	bytes   int64
	targets map[string]standing
}

func newOpenJob(h header) *openJob {
	return &openJob{jid: h.JID, expires: h.Expires, queue: h.Queue, waiting: h.Approval == client.AwaitingApproval, bytes: h.Bytes, targets: make(map[string]standing, h.Open)}
}

func (o *openJobs) load(tx *consensus.Tx) {
	jobs := map[string]*openJob{}
	for jid := range openIndex.Scan(tx, "", "") {
		h, _ := headers.Get(tx, jid)
		jobs[jid] = newOpenJob(h)
		for key, t := range targets.Scan(tx, jid, "") {
			if t.State.Open() {
				jobs[jid].targets[key[jidLength:]] = t.standing
			}
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.jobs = jobs
}

func (o *openJobs) update(j *edited) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.Queue && j.Open < j.before.Open {
		o.orphaned.Fire()
	}
	if o.seen.add(j); j.Open == 0 {
		delete(o.jobs, j.JID)
		return
	}
	job := o.jobs[j.JID]
	if job == nil {
		job = newOpenJob(j.header)
		o.jobs[j.JID] = job
	}
	job.expires, job.waiting = j.Expires, j.Approval == client.AwaitingApproval
	for i, now := range j.changes {
		if !now.State.Open() {
			delete(job.targets, j.ids[i])
		} else if job.targets[j.ids[i]] = now; now.Owner == "" {
			o.orphaned.Fire()
		}
	}
}

func (o *openJobs) anyQueued() bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, job := range o.jobs {
		if job.queue {
			return true
		}
	}
	return false
}

// admit refuses a job of that many targets if too much is open.
func (o *openJobs) admit(count int) error {
	o.mu.RLock()
	defer o.mu.RUnlock()
	var bytes int64
	for _, job := range o.jobs {
		count, bytes = count+len(job.targets), bytes+job.bytes
	}
	if count > MaxOpenTargets || bytes > maxOpenBytes {
		return apierr.Unavailable("open jobs may have %d targets and take %d GiB in all: wait for some to end, or cancel them",
			MaxOpenTargets, maxOpenBytes>>30)
	}
	return nil
}
