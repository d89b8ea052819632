package fleet

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTrend(t *testing.T) {
	for _, c := range []struct {
		backlogs []int
		rising   time.Duration
	}{
		{[]int{0, 10, 200}, 0},
		{[]int{0, 300, 900, 800, 2000}, 4 * time.Second},
		{[]int{9000, 8000, 7000}, 0},
		{[]int{0, 9000, 4000, 4100}, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			v := &Visit{told: "new"}
			for _, v.state.Health.Backlog = range c.backlogs {
				time.Sleep(time.Second)
				v.follow()
			}
			behind := time.Duration(len(c.backlogs)-1) * time.Second
			if trend := v.state.Trend; time.Since(trend.Rising) != c.rising || time.Since(trend.Behind) != behind {
				t.Errorf("%v: got %+v at %v", c.backlogs, trend, time.Now())
			}
			v.state.Health.Holding = "new"
			if v.follow(); !v.state.Trend.Behind.IsZero() {
				t.Error("it is behind the revision that it holds")
			}
		})
	}
}
