package throttle_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/master/login/throttle"
)

func TestTheAllowanceDrainsAndRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := throttle.New(3, time.Minute)
		for i, want := range []time.Duration{0, 0, 0, time.Minute, time.Minute} {
			if got := l.Take("a"); got != want {
				t.Errorf("use %d waits %v, want %v", i, got, want)
			}
		}
		time.Sleep(time.Minute)
		if l.Take("b") != 0 || l.Take("a") != 0 || l.Wait("a") != time.Minute {
			t.Error("a minute did not give one use back")
		}
		if l.Forgive("a"); l.Wait("a") != 0 {
			t.Error("it was not forgiven")
		}
	})
}

func TestSource(t *testing.T) {
	for remote, want := range map[string]string{"192.0.2.1:5": "192.0.2.1", "[::ffff:192.0.2.1]:5": "192.0.2.1", "[2001:db8::7]:5": "2001:db8::/64"} {
		if got := throttle.Source(remote); got != want {
			t.Errorf("%s: got %s, want %s", remote, got, want)
		}
	}
}
