// Package line keeps the way to one device open: it opens a session when one is
// wanted, opens another when that has broken, and backs off from a device that fails.
package line

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
)

// The pause after a failed attempt doubles between these. A refused login is
// tried again far more rarely, since that may lock the account.
const (
	soonest, latest           = time.Second, time.Minute
	soonestLogin, latestLogin = time.Minute, 15 * time.Minute

	// slowFailure is how long an attempt may take to fail, and still be repeated for a job.
	slowFailure = 2 * time.Second
)

var errUnset = errors.New("its settings have not been read yet")

// Line serves one goroutine at a time.
type Line struct {
	// Guard completes the options of each attempt with the check of host keys.
	Guard func(context.Context, *driver.Options)
	// Changed is told of each attempt's outcome, and of a session that has broken.
	Changed func(trouble error)

	driver  driver.Driver
	options driver.Options
	unfit   error // why there are no options

	session driver.Session
	failure error // of the last attempt
	costly  bool  // that attempt was slow
	opened  time.Time
	pause   time.Duration
	retry   time.Time
}

// Configure says how to reach the device or, with unfit, why that is not known.
// It ends the session, and allows an attempt at once.
func (l *Line) Configure(d driver.Driver, o driver.Options, unfit error) {
	l.Close()
	l.driver, l.options, l.unfit = d, o, unfit
	l.failure, l.pause, l.retry = nil, 0, time.Time{}
}

// Close ends the session, if there is one.
func (l *Line) Close() {
	if l.session != nil {
		l.session.Close()
		l.session = nil
	}
}

// Driver gives the driver, or the reason that there is none.
func (l *Line) Driver() (driver.Driver, error) {
	if l.unfit == nil && l.driver.Name == "" {
		return l.driver, errUnset
	}
	return l.driver, l.unfit
}

// Options gives the last options that were configured.
func (l *Line) Options() driver.Options { return l.options }

// Open reports whether there is a session that is good as far as is known.
func (l *Line) Open() bool {
	if l.session != nil && !l.session.Alive() {
		l.Close()
		l.Changed(errors.New("the session has ended"))
	}
	if s, ok := l.session.(driver.Staler); ok && s.Stale() {
		l.Close() // which is no fault of the device
	}
	return l.session != nil
}

// Failing reports whether the last attempt failed.
func (l *Line) Failing() bool { return l.failure != nil }

// Retry says when the next attempt may be made.
func (l *Line) Retry() time.Time { return l.retry }

// Urge allows one attempt ahead of its time, unless the last one was slow to fail.
func (l *Line) Urge() {
	if !l.costly {
		l.retry = time.Time{}
	}
}

// Session gives the open session, or a new one. While it backs off it gives the last error.
func (l *Line) Session(ctx context.Context) (driver.Session, error) {
	if l.Open() {
		return l.session, nil
	}
	if l.failure != nil && time.Now().Before(l.retry) {
		return nil, l.failure
	}
	began := time.Now()
	session, err := l.dial(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx) // which says nothing of the device
	}
	if l.opened = began; err != nil {
		l.Fail(err)
		return nil, err
	}
	l.session, l.failure = session, nil
	l.Changed(nil)
	return session, nil
}

// Fail counts the last attempt as failed, also if it got as far as a session.
func (l *Line) Fail(err error) {
	l.Close()
	l.failure, l.costly = err, time.Since(l.opened) > slowFailure
	if errors.Is(err, driver.ErrLogin) {
		l.pause = min(max(2*l.pause, soonestLogin), latestLogin)
	} else {
		l.pause = min(max(2*l.pause, soonest), latest)
	}
	l.retry = time.Now().Add(l.pause - rand.N(l.pause/4+1)) // so that devices that fell together do not return together
	l.Changed(err)
}

// Succeed notes that the session has proved good, so that the next failure begins with a short pause.
func (l *Line) Succeed() { l.pause = 0 }

func (l *Line) dial(ctx context.Context) (driver.Session, error) {
	d, err := l.Driver()
	if err != nil {
		return nil, err
	}
	o := l.options
	l.Guard(ctx, &o)
	return d.Open(ctx, o)
}

// As gives the session as one of the driver's optional interfaces. What the
// driver lacks is refused without a connection.
func As[T any](ctx context.Context, l *Line) (t T, err error) {
	d, err := l.Driver()
	if err != nil {
		return t, err
	}
	if _, err = driver.As[T](d, d.Type); err != nil {
		return t, err
	}
	session, err := l.Session(ctx)
	if err != nil {
		return t, err
	}
	return driver.As[T](d, session)
}

// Read asks something that changes nothing. If the session turns out to have been
// dropped while it was idle, as by a reboot, it asks once more through a new one.
func Read[T, Out any](ctx context.Context, l *Line, ask func(T) (Out, error)) (out Out, err error) {
	for again := l.Open(); ; again = false {
		t, err := As[T](ctx, l)
		if err != nil {
			return out, err
		}
		began := time.Now()
		out, err = ask(t)
		if err == nil || l.Open() || !again || ctx.Err() != nil || time.Since(began) > min(slowFailure, l.options.Timeout) {
			return out, err
		}
	}
}
