// Package alike stores a result as its difference from a like one. The nodes of
// a state run mostly say the same things, at different times, so one of them
// serves as the others' zstd dictionary. Start at [NewModel].
package alike

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// MaxBytes is the largest result that can be a model, or be stored against one.
const MaxBytes = 1 << 20

// A field is how a key and the type of its value are packed, and that value's length.
// These two differ in every state, and would break each match with the model.
type field struct {
	marker string
	width  int
}

var (
	startTime = field{"\xaastart_time\xaf", len("15:04:05.000000")}
	duration  = field{"\xa8duration\xcb", 8}
)

// countBytes is the length of the count that [field.gather] appends.
const countBytes = 4

// Model is a result that others are stored against. It is safe for concurrent use.
type Model struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

// NewModel prepares a packed result as a model.
func NewModel(result []byte) (*Model, error) {
	const id = 1
	dictionary := arrange(result)
	window := zstd.MinWindowSize
	for window < 2*len(dictionary) {
		window *= 2
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderDictRaw(id, dictionary), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderDictRaw(id, dictionary), zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxMemory(8*MaxBytes))
	return &Model{encoder, decoder}, err
}

// Shrink gives a result of at most [MaxBytes] in the form that [Model.Restore] reads.
func (m *Model) Shrink(result []byte) []byte { return m.encoder.EncodeAll(arrange(result), nil) }

// Restore gives back the very bytes that were shrunk against an equal model.
func (m *Model) Restore(shrunk []byte) ([]byte, error) {
	data, err := m.decoder.DecodeAll(shrunk, nil)
	if err == nil {
		data, err = duration.scatter(data)
	}
	if err == nil {
		data, err = startTime.scatter(data)
	}
	if err != nil {
		return nil, fmt.Errorf("damaged compressed data: %w", err)
	}
	return data, nil
}

func arrange(result []byte) []byte { return duration.gather(startTime.gather(result)) }

// gather moves the field's values to the end of data, and appends their count.
// It goes by bytes alone, so any data can be put back.
func (f field) gather(data []byte) []byte {
	rest, values := make([]byte, 0, len(data)+countBytes), []byte(nil)
	for {
		at := bytes.Index(data, []byte(f.marker))
		end := at + len(f.marker)
		if at < 0 || end+f.width > len(data) {
			return binary.BigEndian.AppendUint32(append(append(rest, data...), values...), uint32(len(values)/f.width))
		}
		rest, values, data = append(rest, data[:end]...), append(values, data[end:end+f.width]...), data[end+f.width:]
	}
}

var errMisfit = errors.New("its times do not fit its states")

// scatter undoes [field.gather].
func (f field) scatter(data []byte) ([]byte, error) {
	size := len(data) - countBytes
	if size < 0 || uint64(binary.BigEndian.Uint32(data[size:])) > uint64(size/f.width) {
		return nil, errMisfit
	}
	split := size - int(binary.BigEndian.Uint32(data[size:]))*f.width
	whole, rest := make([]byte, 0, size), data[:split]
	for values := data[split:size]; len(values) > 0; values = values[f.width:] {
		before, after, found := bytes.Cut(rest, []byte(f.marker))
		if !found {
			return nil, errMisfit
		}
		whole, rest = append(append(append(whole, before...), f.marker...), values[:f.width]...), after
	}
	return append(whole, rest...), nil
}
