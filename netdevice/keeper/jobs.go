package keeper

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/netfuncs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

// maxJobs is how many jobs a device may have open. Those that manage jobs get some more room.
const maxJobs, spareJobs = 64, 16

// job is open from its delivery until the relay has its result.
type job struct {
	*endpoint.Job
	stop context.CancelCauseFunc
	done chan struct{} // closed when it has run
}

// Deliver implements endpoint.Node.
func (d *device) Deliver(given *endpoint.Job) error {
	if d.ctx.Err() != nil {
		return context.Cause(d.ctx)
	}
	ctx, stop := context.WithCancelCause(d.ctx)
	j := &job{given, stop, make(chan struct{})}
	d.mu.Lock()
	ahead := slices.Clone(d.jobs)
	d.jobs = append(d.jobs, j)
	d.mu.Unlock()
	if !d.spawn(func() { d.finish(j, d.work(ctx, j, ahead)) }) {
		d.forget(j)
		return errStopping
	}
	return nil
}

func (d *device) work(ctx context.Context, j *job, ahead []*job) endpoint.Result {
	defer close(j.done)
	managing := jobrun.Manages(j.Fun)
	if len(ahead) >= maxJobs+spareJobs || len(ahead) >= maxJobs && !managing {
		return jobrun.NotRun(j.Job, fmt.Errorf("%d jobs are waiting for the device already; end some with saltutil.kill_job", maxJobs))
	}
	if !managing {
		for _, other := range ahead {
			select {
			case <-other.done:
			case <-ctx.Done():
				return jobrun.NotRun(j.Job, context.Cause(ctx))
			}
		}
		if err := d.prepare(ctx); err != nil {
			return jobrun.NotRun(j.Job, err)
		}
	}
	d.Site.Started(d.id, j.JID)
	return jobrun.Execute(d.forJob(ctx, change.Author{JID: j.JID, User: j.User}), d.node(), j.Job)
}

// prepare gives a job the device's grains, and a device that is down another chance.
func (d *device) prepare(ctx context.Context) error {
	if err := d.wakeUp(ctx); err != nil {
		return err
	}
	d.mu.Lock()
	trouble, met := d.trouble, d.known.facts != nil
	d.mu.Unlock()
	if trouble == "" || trouble == connecting && met {
		return nil
	}
	_ = d.renewPillar(ctx) // the last one serves
	_ = d.use(ctx, func(*change.Manager) error {
		if trouble != connecting {
			d.line.Urge()
		}
		if !d.gathered.IsZero() {
			return nil
		}
		return d.connect(ctx) // the functions that need the device will tell of its error
	})
	return nil
}

// forJob lets the functions that run under a context reach the device.
func (d *device) forJob(ctx context.Context, by change.Author) context.Context {
	return netfuncs.With(ctx, netfuncs.Device{By: by, Use: d.use})
}

// finish offers a result to the relay until it is taken.
func (d *device) finish(j *job, result endpoint.Result) {
	defer d.poke() // the job may have set a timer
	defer d.forget(j)
	var err error
	if result.Return, err = d.now().secrets.Hide(result.Return); err != nil {
		result = jobrun.Dropped(j.Job, err)
	}
	jobrun.Offer(d.life, d.Site, d.id, result)
}

func (d *device) forget(j *job) {
	j.stop(nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.jobs = slices.DeleteFunc(d.jobs, func(other *job) bool { return other == j })
}

func (d *device) busy() bool { return len(d.open()) > 0 }

func (d *device) open() (jobs []jobrun.Open) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, j := range d.jobs {
		jobs = append(jobs, jobrun.Open{Job: j.Job, Stop: j.stop})
	}
	return jobs
}

// Running implements endpoint.Node.
func (d *device) Running(context.Context) (jids []string, _ error) {
	for _, j := range d.open() {
		jids = append(jids, j.JID)
	}
	return jids, nil
}

// Recover implements endpoint.Node. A job stays open until the relay has its result, so none is left to find.
func (d *device) Recover(context.Context, string) (*endpoint.Result, error) { return nil, nil }
