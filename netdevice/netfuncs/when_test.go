package netfuncs

import (
	"testing"
	"time"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestWhen(t *testing.T) {
	for _, c := range []struct {
		in, at any
		want   time.Duration // negative for an error
	}{
		{in: int64(5), want: 5 * time.Minute}, {in: "2m", want: 2 * time.Minute}, {in: "1h", want: time.Hour}, {in: "90s", want: 90 * time.Second},
		{in: "5h30m", want: 330 * time.Minute}, {in: "5h30", want: 330 * time.Minute}, {in: "5:30", want: 330 * time.Minute},
		{at: "13:20", want: 80 * time.Minute}, {at: "13h20", want: 80 * time.Minute}, {at: "1:20 PM", want: 80 * time.Minute},
		{at: "1am", want: 13 * time.Hour}, {at: "12pm", want: 24 * time.Hour}, {at: noon.Unix() + 60, want: time.Minute},
		{in: "soon", want: -1}, {in: int64(-5), want: -1}, {in: "9999h", want: -1}, {in: true, want: -1}, {in: "0m", want: -1},
		{at: int64(800), want: -1}, {at: "25:00", want: -1}, {at: noon.Unix() - 60, want: -1}, {in: "1m", at: "1am", want: -1},
	} {
		got, err := when("revert", c.in, c.at, noon)
		if (err != nil) != (c.want < 0) || err == nil && got.Std().Sub(noon) != c.want {
			t.Errorf("in %v, at %v: got %v, %v; want %v ahead", c.in, c.at, got.Std(), err, c.want)
		}
	}
}

func FuzzWhen(f *testing.F) {
	f.Add("5h30m", "")
	f.Add("", "1:20pm")
	f.Fuzz(func(t *testing.T, in, at string) {
		got, err := when("revert", in, at, noon)
		if ahead := got.Std().Sub(noon); err == nil && in+at != "" && (ahead < time.Second || ahead > maxDelay) {
			t.Errorf("%q, %q is %v ahead", in, at, ahead)
		}
	})
}
