package idle

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

func TestHeapIsTrimmedOnceAfterEachBurst(t *testing.T) {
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
		if !slices.Equal(trims, []int{3, 8}) {
			t.Errorf("trimmed in the intervals %v", trims)
		}
	})
}
