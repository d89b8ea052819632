package link

import (
	"io"
	"slices"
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

type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestAShortFrameIsWrittenInOnePiece(t *testing.T) {
	const (
		short = "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x0c"
		long  = "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x01\x00\x00"
		ping  = "\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x03"
	)
	var got writes
	body, frames := strings.Repeat("\x00\x00\x00\x01", 1<<14), joinedFrames{to: &got}
	for _, p := range []string{ping, short, short, long, body, ping} { // a body may look like a header
		if n, err := frames.Write([]byte(p)); n != len(p) || err != nil {
			t.Fatalf("%d of %d bytes: %v", n, len(p), err)
		}
	}
	if !slices.Equal(got, writes{ping, short + short, long, body, ping}) {
		t.Errorf("wrote %.30q", got)
	}
}
