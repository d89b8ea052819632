package link

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyWholeFramesAreGiven(t *testing.T) {
	const (
		data = "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x03abc"
		ping = "\x00\x02\x00\x01\x00\x00\x00\x00\xff\xff\xff\xff" // its last field is no length
		huge = "\x00\x00\x00\x00\x00\x00\x00\x01\xff\xff\xff\xff"
	)
	for last, fault := range map[string]string{data[:14]: "unexpected EOF", huge: "the limit is"} {
		got, err := io.ReadAll(iotest.HalfReader(&wholeFrames{from: iotest.OneByteReader(strings.NewReader(data + ping + last))}))
		if string(got) != data+ping || err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("before %q: %q, %v", last, got, err)
		}
	}
}
