package sites

import (
	"fmt"
	"testing"
	"time"
)

func TestOnlyACrowdOfRelaysWaitsAndThenTogether(t *testing.T) {
	var p pace
	now := time.Now()
	want := func(relay string, after, pause time.Duration) {
		t.Helper()
		now = now.Add(after)
		if got := p.pause(relay, now); got != pause {
			t.Errorf("%s waits %v, want %v", relay, got, pause)
		}
	}
	want("a", 0, 0)
	want("a", 0, 0)
	for i := range 100 {
		want(fmt.Sprint(i), 0, pausePerRelay)
	}
	want("a", pausePerRelay, maxPause)
	want("b", maxPause/5, maxPause*4/5)
	want("a", 2*busyFor, 0)
}
