package idle

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestHeapIsTrimmedOnceAfterTheStartAndEachBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		mebibytes, interval := []uint64{1, 50, 100, 101, 102, 110, 111, 200, 200, 200}, -1
		var trims []int
		Server.watch(ctx, func() uint64 {
			if interval++; interval == len(mebibytes)-1 {
				stop()
			}
			return mebibytes[interval] << 20
		}, func() { trims = append(trims, interval) })
		if !slices.Equal(trims, []int{0, 3, 8}) {
			t.Errorf("trimmed in the intervals %v", trims)
		}
	})
}

func TestOnlyASmallHeapInABurstGetsMoreRoom(t *testing.T) {
	for _, c := range []struct {
		mebibytes uint64
		gap       time.Duration
		want      int
	}{{8, time.Second, 300}, {1, time.Second, 600}, {500, time.Second, 100}, {8, time.Minute, 100}} {
		if got := Server.percent(c.mebibytes<<20, c.gap); got != c.want {
			t.Errorf("%d MiB after %v: GOGC is %d, want %d", c.mebibytes, c.gap, got, c.want)
		}
	}
}

func TestCollectionsAreNoticedAgainAndAgain(t *testing.T) {
	noticed := make(chan struct{}, 100)
	afterEachCollection(t.Context(), func() { noticed <- struct{}{} })
	for range 1000 {
		if runtime.GC(); len(noticed) >= 3 {
			return
		}
	}
	t.Errorf("%d of 1000 collections were noticed", len(noticed))
}
