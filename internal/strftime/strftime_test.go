package strftime

import (
	"testing"
	"time"
)

func TestFollowsPython(t *testing.T) {
	const format = "%a %A %b %B|%c|%-d %e %D %F %H %I %j %-m %p %r %T %y %C %f %G %k %l %u %w %U %W %V %% %Q %"
	const want = "Sun Sunday Jan January|Sun Jan  3 04:05:06 2021|3  3 01/03/21 2021-01-03 04 04 003 1 AM 04:05:06 AM 04:05:06 21 20 007000 2020  4  4 7 0 01 00 53 % %Q %"
	if got := Format(time.Date(2021, 1, 3, 4, 5, 6, 7e6, time.UTC), format); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
