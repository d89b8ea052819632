// Package squeeze is zstd for whole buffers, tuned for little memory and shared
// by everything in a process that compresses.
package squeeze

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

var encoder = sync.OnceValue(func() *zstd.Encoder {
	e, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2),
		zstd.WithWindowSize(256<<10), zstd.WithLowerEncoderMem(true), zstd.WithSingleSegment(true), zstd.WithZeroFrames(true))
	if err != nil {
		panic(err) // the options are constants
	}
	return e
})

var decoder = sync.OnceValue(func() *zstd.Decoder {
	d, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderLowmem(true), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		panic(err) // the options are constants
	}
	return d
})

// Compress returns data as one zstd frame that states its size.
func Compress(data []byte) []byte { return encoder().EncodeAll(data, nil) }

// Expand undoes [Compress], and refuses to produce more than limit bytes.
func Expand(frame []byte, limit int) ([]byte, error) {
	var header zstd.Header
	if err := header.Decode(frame); err != nil {
		return nil, fmt.Errorf("damaged compressed data: %w", err)
	}
	if header.FrameContentSize > uint64(limit) {
		return nil, fmt.Errorf("compressed data holds %d bytes, over the limit of %d", header.FrameContentSize, limit)
	}
	data, err := decoder().DecodeAll(frame, make([]byte, 0, header.FrameContentSize))
	if err != nil {
		return nil, fmt.Errorf("damaged compressed data: %w", err)
	}
	return data, nil
}
