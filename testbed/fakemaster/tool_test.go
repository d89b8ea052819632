package fakemaster

import "testing"

func TestOutputMustFitInFull(t *testing.T) {
	for pattern, want := range map[string]bool{"a\nbc": true, "...": true, "a...c": true, "...b...": true, "": false, "a": false, "a...b": false, "b...": false} {
		if got := fits(pattern, "a\nbc"); got != want {
			t.Errorf("fits(%q) = %v", pattern, got)
		}
	}
}
