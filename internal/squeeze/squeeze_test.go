package squeeze_test

import (
	"bytes"
	"testing"

	"github.com/brinemesh/brine/internal/squeeze"
)

func TestRoundTripStopsAtTheLimit(t *testing.T) {
	for _, size := range []int{0, 1, 200, 70_000, 3 << 20} {
		data := bytes.Repeat([]byte("brine "), size)[:size]
		frame := squeeze.Compress(data)
		if got, err := squeeze.Expand(frame, size); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%d bytes came back as %d: %v", size, len(got), err)
		}
		if _, err := squeeze.Expand(frame, size-1); size > 0 && err == nil {
			t.Errorf("%d bytes passed a limit of one less", size)
		}
		if _, err := squeeze.Expand(frame[:len(frame)-1], size); err == nil {
			t.Errorf("a cut frame of %d bytes was accepted", size)
		}
	}
}
