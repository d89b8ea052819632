package link

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"
)

func TestFramesSurviveOnlyWholeAndWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 1, 50).Draw(t, "data"), rapid.IntRange(1, 2000).Draw(t, "times"))
		frame, err := encodeFrame(data, DefaultMaxMessage, rapid.Bool().Draw(t, "compress"))
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		if err := decodeFrame(bytes.NewReader(frame), DefaultMaxMessage, &got); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("got %d bytes of %d: %v", len(got), len(data), err)
		}
		if err := decodeFrame(bytes.NewReader(frame), len(data), &got); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("over the limit: %v", err)
		}
		cut := frame[:rapid.IntRange(1, len(frame)-1).Draw(t, "cut")]
		if err := decodeFrame(bytes.NewReader(cut), DefaultMaxMessage, &got); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut short: %v", err)
		}
	})
}

func FuzzDecodeFrame(f *testing.F) {
	packed, _ := encodeFrame(make([]byte, 2000), DefaultMaxMessage, true)
	f.Add(packed)
	f.Add(errorFrame("no luck"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		const limit = 4 << 10
		var got []byte
		if err := decodeFrame(bytes.NewReader(frame), limit, &got); len(got) > limit || (len(frame) > 0 && errors.Is(err, io.EOF)) {
			t.Errorf("got %d bytes: %v", len(got), err)
		}
	})
}
