package duration

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
		"": 0, "0": 0, "-1s": 0, "d": 0, "soon": 0, "999999d": 0, "1h2d": 0,
	} {
		if got, err := Parse(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}
