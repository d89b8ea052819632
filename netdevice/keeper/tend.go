package keeper

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

const (
	// idleLook is the time between looks at an idle device. They send nothing.
	idleLook = 5 * time.Second
	// timerLook is that time while a revert or a commit waits.
	timerLook = time.Second
	// A timer that is due and cannot be carried out is tried again after a pause between these.
	fireSoonest, fireLatest = 2 * time.Second, 30 * time.Second
	// reopenAfter spares a device that ends each session as soon as it has begun.
	reopenAfter = 2 * time.Second
	// renewEvery is how often grains, pillar and mine are renewed.
	renewEvery = time.Hour
)

// chores is when a device was last looked after.
type chores struct {
	connected, checked, mined, fireAt time.Time
	firePause                         time.Duration
	complaint                         string // the last that was logged
}

// tend looks after the device for as long as it is kept.
func (d *device) tend() {
	var c chores
	for d.ctx.Err() == nil {
		wait := idleLook
		err := d.wakeUp(d.ctx)
		if err == nil {
			d.reachAgain()
			_ = d.use(d.ctx, func(*change.Manager) error { wait = d.look(&c); return nil }) // the line reports a fault
			d.feedMine(&c)
		} else {
			d.fail(err)
		}
		select {
		case <-time.After(wait):
		case <-d.poked:
		case <-d.ctx.Done():
		}
	}
	d.turn <- struct{}{}
	d.line.Configure(driver.Driver{}, driver.Options{}, context.Cause(d.ctx))
	<-d.turn
}

// reachAgain makes the next attempt at a device that is down, if that is due.
// The fault may be in its pillar, so that is read again first.
func (d *device) reachAgain() {
	due := false
	_ = d.use(d.ctx, func(*change.Manager) error {
		due = d.line.Failing() && !time.Now().Before(d.line.Retry())
		return nil
	})
	if !due {
		return
	}
	_ = d.renewPillar(d.ctx) // the last one serves
	_ = d.use(d.ctx, func(*change.Manager) error {
		ctx, stop := context.WithCancel(d.ctx)
		defer stop()
		d.setRedialing(stop)
		defer d.setRedialing(nil)
		if !d.gathered.IsZero() {
			return nil // a job has got through meanwhile
		}
		return d.connect(ctx) // which reports its error
	})
}

func (d *device) setRedialing(stop context.CancelFunc) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.redialing = stop
}

// look does what is due, and says how long the next look can wait. It has the turn.
func (d *device) look(c *chores) time.Duration {
	alive, every := d.line.Options().AlwaysAlive, d.applied.checkEvery
	wait := idleLook
	if wanted := time.Since(d.gathered) > renewEvery || alive && !d.line.Open(); wanted && !d.line.Failing() {
		if early := reopenAfter - time.Since(c.connected); early > 0 {
			wait = early
		} else {
			c.connected = time.Now()
			_ = d.connect(d.ctx) // which reports its error
		}
	}
	if d.changes.Due() && !time.Now().Before(c.fireAt) {
		d.complain(c, "a revert or a commit is overdue", d.changes.Fire(d.ctx))
		c.firePause = min(max(2*c.firePause, fireSoonest), fireLatest)
		c.fireAt = time.Now().Add(c.firePause)
	}
	if !d.changes.Due() || d.line.Failing() {
		c.firePause = 0
	}
	if every > 0 && !d.gathered.IsZero() && time.Since(c.checked) >= every {
		d.complain(c, "the configuration was not saved", d.check())
		c.checked = time.Now().Add(-rand.N(every/10 + 1)) // so that devices drift apart
	}
	if !alive && !d.busy() {
		d.line.Close()
	}
	if every > 0 {
		wait = min(wait, every)
	}
	if d.changes.Waiting() {
		wait = min(wait, timerLook)
	}
	if d.line.Failing() {
		wait = min(wait, time.Until(d.line.Retry()))
	}
	return wait
}

// check saves the configuration if it has changed. A device that has none to give is only asked whether it is there.
func (d *device) check() error {
	if _, can := d.applied.driver.Type.(driver.Configurer); can {
		return d.changes.Check(d.ctx)
	}
	_, err := d.facts(d.ctx)
	return err
}

func (d *device) facts(ctx context.Context) (driver.Facts, error) {
	facts, err := line.Read(ctx, &d.line, func(g driver.FactsGetter) (driver.Facts, error) { return g.Facts(ctx) })
	if errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return facts, err
}

// complain logs an error once, unless it is the device being down, which is reported already.
func (d *device) complain(c *chores, what string, err error) {
	if err == nil || d.ctx.Err() != nil || d.line.Failing() {
		c.complaint = ""
	} else if text := d.now().secrets.HideIn(err.Error()); text != c.complaint {
		c.complaint = text
		d.log.Warn(what, "error", text)
	}
}

// feedMine runs mine.update once the device is up, and then now and again.
func (d *device) feedMine(c *chores) {
	d.mu.Lock()
	due := d.trouble == "" && time.Since(c.mined) > renewEvery && d.known.pillar.Has("mine_functions")
	d.mu.Unlock()
	if !due {
		return
	}
	c.mined = time.Now()
	if _, err := jobrun.Run(d.forJob(d.ctx, change.Author{}), d.node(), funcs.Job{Function: "mine.update"}); err != nil && d.ctx.Err() == nil {
		d.log.Warn("the mine was not updated in full", "error", d.now().secrets.HideIn(err.Error()))
	}
}
