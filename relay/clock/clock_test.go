package clock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/clock"
)

func TestTheWallClockMattersOnlyAtAStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		skew := -time.Hour
		wall := func() time.Time { return time.Now().Add(skew) }
		c := clock.New(wall, clock.Record{})
		c.Set(sitewire.At(time.Now()), time.Now())
		record, _ := c.Record()

		skew = 24 * time.Hour
		time.Sleep(time.Minute)
		if c.Now() != sitewire.At(time.Now()) {
			t.Errorf("a step moved it to %v", c.Now().Std())
		}

		skew = -time.Hour
		if c = clock.New(wall, record); c.Now() != sitewire.At(time.Now()) || !c.Trusted() {
			t.Errorf("after a restart it is %v, trusted: %v", c.Now().Std(), c.Trusted())
		}

		skew = -2 * time.Hour
		c = clock.New(wall, record)
		if _, keep := c.Record(); c.Trusted() || keep {
			t.Error("a clock behind its own record is trusted")
		}
		if c.Set(sitewire.At(time.Now()), time.Now()); !c.Trusted() {
			t.Error("the masters' time is not")
		}
	})
}

func TestASlowAnswerErrsLateAndIsSoonReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.New(time.Now, clock.Record{})
		answer := func(delay time.Duration) time.Duration {
			asked := time.Now()
			time.Sleep(delay)
			c.Set(sitewire.At(time.Now()), asked)
			return time.Until(c.Now().Std())
		}
		if first, quick, slow := answer(5*time.Second), answer(time.Millisecond), answer(5*time.Second); first != 5*time.Second || quick != time.Millisecond || slow != quick {
			t.Errorf("it was ahead by %v, %v and %v", first, quick, slow)
		}
	})
}
